#include "planning/assumptions.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace backstay::planning {
namespace {

Result<double> value_of(const AssumptionSpec& spec, std::string_view text) {
  const auto value = spec.parse(text);
  if (!value) return fail("{}: {}", spec.key, value.error().message);
  if (!spec.least.empty() && *value < *spec.parse(spec.least))
    return fail("{}: must be at least {}, not {}", spec.key, spec.least, text);
  if (!spec.most.empty() && *value > *spec.parse(spec.most))
    return fail("{}: must be at most {}, not {}", spec.key, spec.most, text);
  return *value;
}

Result<void> restate(std::vector<Assumptions::Stated>& stated, std::string_view change) {
  const auto equals = change.find('=');
  if (equals == std::string_view::npos) return fail("expected KEY=VALUE, found \"{}\"", change);
  const auto key = trim(change.substr(0, equals));
  std::vector<std::string> keys;
  keys.reserve(kAssumptions.size());
  for (const AssumptionSpec& spec : kAssumptions) keys.emplace_back(spec.key);
  const auto found = std::ranges::find(keys, key);
  if (found == keys.end()) return fail("unknown key \"{}\"; the keys are {}", key, join(keys, ", "));
  stated[found - keys.begin()] = {std::string(trim(change.substr(equals + 1))), true};
  return {};
}

}  // namespace

Result<Assumptions> assumptions_with(const std::vector<std::string>& changes) {
  Assumptions assumed;
  for (const AssumptionSpec& spec : kAssumptions) assumed.stated.push_back({std::string(spec.usual)});
  for (const std::string& change : changes) {
    if (auto known = restate(assumed.stated, change); !known) return fail(known.error());
  }
  for (std::size_t i = 0; i < kAssumptions.size(); ++i) {
    const auto value = value_of(kAssumptions[i], assumed.stated[i].text);
    if (!value) return fail(value.error());
    assumed.*kAssumptions[i].field = *value;
  }
  if (assumed.shrink_step != std::floor(assumed.shrink_step))
    return fail("shrink_step: must be a whole number of nodes, not {}", assumed.shrink_step);
  return assumed;
}

}  // namespace backstay::planning
