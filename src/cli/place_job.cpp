#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cli/place_request.h"
#include "placement/health_columns.h"

namespace backstay {
namespace {

using placement::FleetHealth;
using placement::Job;

constexpr std::uint64_t kMostGpus = 256;
constexpr double kMostLevelCost = 1000;

void add_warnings(FleetHealth& health, const std::vector<std::string>& warnings) {
  health.warnings.insert(health.warnings.end(), warnings.begin(), warnings.end());
}

Result<void> add_size(const Arguments& arguments, FleetHealth& health, Job& job) {
  const auto nodes = arguments.number("--nodes", 1, 1, 100'000'000);
  if (!nodes) return fail(nodes.error());
  job.nodes = *nodes;
  if (!arguments.has("--gpus-per-node")) {
    if (arguments.has("--layout")) return fail("--layout needs --gpus-per-node");
    return {};
  }
  const auto gpus = arguments.number("--gpus-per-node", 1, 1, kMostGpus);
  if (!gpus) return fail(gpus.error());
  job.gpus_per_node = *gpus;
  if (!arguments.has("--layout")) return {};
  auto layout = topology::read_node_layout(arguments.one("--layout"));
  if (!layout) return fail(layout.error());
  if (layout->gpus.empty()) return fail("{}: it shows no GPU", arguments.one("--layout"));
  add_warnings(health, layout->warnings);
  job.layout = std::move(*layout);
  return {};
}

Result<void> add_limits(const Arguments& arguments, Job& job) {
  const std::string speed = arguments.one("--min-speed", "0");
  const auto least_speed = placement::parse_speed(speed, false);
  if (!least_speed)
    return fail("--min-speed: expected a share of nominal, such as 0.9 or 90%, found \"{}\"", speed);
  job.least_speed = *least_speed;
  if (!arguments.has("--level-cost")) return {};
  const std::string cost = arguments.one("--level-cost");
  job.level_cost =
      placement::parse_amount(cost.substr(0, cost.size() - (cost.ends_with('%') ? 1 : 0))).value_or(HUGE_VAL);
  if (job.level_cost > kMostLevelCost)
    return fail("--level-cost: expected a number from 0 to {}, found \"{}\"", kMostLevelCost, cost);
  return {};
}

Result<void> add_allowed_states(const Arguments& arguments, const FleetHealth& health, Job& job) {
  const std::string lists = join(arguments.all("--allow"), ",");
  for (const std::string_view spelled : split(lists, ',')) {
    const std::string& state = job.allowed_states.emplace_back(placement::state_word(spelled));
    if (state == placement::kQuarantined)
      return fail("--allow: a quarantined node is never taken; release it with \"backstay node release\"");
    const auto has_it = [&](const auto& node) { return std::ranges::count(node.states, state) > 0; };
    if (!placement::is_known_state(state) && std::ranges::none_of(health.nodes, has_it))
      return fail("--allow: expected states such as suspect or busy, found \"{}\"", spelled);
  }
  return {};
}

Result<void> add_sensitivity(const Arguments& arguments, const topology::Topology& topology,
                             FleetHealth& health, Job& job) {
  if (arguments.has("--tolerant")) {
    if (arguments.has("--learn-from")) return fail("give --tolerant or --learn-from, not both");
    job.sensitivity = {.is_tolerant = true, .basis = "as given"};
  }
  if (!arguments.has("--learn-from")) return {};
  std::vector<RunLog::Attempt> attempts;
  for (const std::string& path : arguments.all("--learn-from")) {
    const auto log = read_run_log(path);
    if (!log) return fail(log.error());
    add_warnings(health, log->warnings);
    attempts.insert(attempts.end(), log->attempts.begin(), log->attempts.end());
  }
  job.sensitivity = learn_sensitivity(attempts, topology, health);
  return {};
}

}  // namespace

Result<Job> job_from(const Arguments& arguments, const topology::Topology& topology, FleetHealth& health) {
  Job job{.is_low_priority = arguments.has("--low-priority")};
  return add_size(arguments, health, job)
      .and_then([&] { return add_limits(arguments, job); })
      .and_then([&] { return add_allowed_states(arguments, health, job); })
      .and_then([&] { return add_sensitivity(arguments, topology, health, job); })
      .map([&] { return std::move(job); });
}

}  // namespace backstay
