#pragma once

#include <functional>

#include "chaos/experiment.h"
#include "cluster/slurm_tools.h"
#include "formats/json.h"

namespace backstay::chaos {

struct Glimpse {
  bool holds = false;
  std::string detail;  // what was seen
};

// Looks once, and fails if it could not. In a log it sees only the lines since the look before. For one
// thread at a time.
using ResponseCheck = std::function<Result<Glimpse>()>;

// For any but By::kSteadyState.
ResponseCheck make_response_check(const Expectation& expected, const PrometheusAccess& prometheus);

// In expect_cluster.cpp.
ResponseCheck make_slurm_check(const Expectation& expected, SlurmTools tools);
ResponseCheck make_kubernetes_check(const Expectation& expected);
Glimpse glimpse_of_node(const Expectation& expected, const Json& node);

// In expect_placement.cpp. The hosts, sorted, that a placement's command names.
[[nodiscard]] Result<std::vector<std::string>> ask_placement(const std::vector<std::string>& command);
[[nodiscard]] Result<std::vector<std::string>> hosts_placed(std::string_view output, std::string_view errors);

}  // namespace backstay::chaos
