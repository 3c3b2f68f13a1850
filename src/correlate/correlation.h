#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "correlate/common_cause.h"

namespace backstay {

// Columns are named in any letter case.
struct CorrelationRequest {
  std::string path;
  std::string failed;
  std::string exposure;         // empty: none
  std::vector<std::string> by;  // each a column, or several between commas; empty: all others
};

struct Correlation {
  std::size_t units = 0;
  std::size_t failed = 0;
  std::vector<std::string> attributes;  // the columns that were searched
  std::vector<CommonCause> causes;
  std::vector<std::string> warnings;
};

// Finds what the failed rows of a table have in common.
[[nodiscard]] Result<Correlation> correlate_table(const CorrelationRequest& request);

}  // namespace backstay
