#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace backstay {

struct Attribute {
  std::string name;
  // One value a unit; "" is "not known". Values that differ only in case or surrounding space are one value.
  std::vector<std::string> values;
};

struct Population {
  std::vector<Attribute> attributes;  // of two equivalent causes, the one from the earlier attribute leads
  std::vector<bool> failed;
  std::vector<double> exposure;  // in any unit, none negative; empty: all alike
};

using Where = std::vector<std::pair<std::string, std::string>>;  // (attribute, value), all of which hold

struct CommonCause {
  Where where;
  std::size_t failed = 0;  // among the units that `where` picks out
  std::size_t total = 0;
  std::size_t other_failed = 0;  // among those it was compared with
  std::size_t other_total = 0;
  double exposure = 0;  // of the same two groups; 0 if none was given
  double other_exposure = 0;
  double p_value = 1;  // corrected for the number of hypotheses; at least 1e-300
  std::vector<Where> equivalent;
  std::vector<CommonCause> refinements;  // within this cause: their `where` holds only the added keys
};

// Best first; empty: no common cause. The order of the units does not matter. See docs/common-cause.md.
std::vector<CommonCause> find_common_causes(const Population& population);

}  // namespace backstay
