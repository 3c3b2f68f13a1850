#include <algorithm>
#include <map>

#include "base/text.h"
#include "controller/replay_facts.h"
#include "records/fault_history_trace.h"

namespace backstay::fleet::replay {
namespace {

// An end belongs to the node's oldest fault of its type.
Result<void> follow(const FaultEvent& event, std::uint64_t id, std::vector<Fault>& faults) {
  constexpr std::size_t kMostAtOnce = 32;
  if (event.starts) {
    if (faults.size() == kMostAtOnce) return fail("has more than {} faults at once", kMostAtOnce);
    faults.push_back(
        {.id = id, .finding = {.status = Status::kFailed, .detail = event.type, .name = "trace"}});
    return {};
  }
  const auto open =
      std::ranges::find(faults, event.type, [](const Fault& fault) { return fault.finding.detail; });
  if (open == faults.end()) return fail("ends a fault that has not started");
  faults.erase(open);
  return {};
}

}  // namespace

Result<std::vector<Fact>> parse_trace(std::string_view text, std::size_t nodes) {
  const auto events = parse_fault_trace(text);
  if (!events) return fail(events.error());
  std::map<std::string, Condition> conditions;
  for (const FaultEvent& event : *events) conditions[event.node];
  if (conditions.size() > nodes) {
    return fail("it names {}, but the fleet is said to have {}", counted(conditions.size(), "node"), nodes);
  }
  for (std::size_t i = 1; conditions.size() < nodes; ++i) conditions[fmt::format("unnamed-{}", i)];
  std::vector<Fact> facts;
  for (auto& [name, condition] : conditions) {
    condition = {.seen = SeenNode{.name = name}, .agent = Condition::Agent::kThere};
    facts.push_back({Time(), name, condition});
  }
  for (const FaultEvent& event : *events) {
    Condition& condition = conditions[event.node];
    if (const auto followed = follow(event, facts.size(), condition.faults); !followed) {
      const std::chrono::duration<double, std::chrono::days::period> day = event.time.time_since_epoch();
      return fail("on day {:.4f}, {:.80} {}", day.count(), event.node, followed.error().message);
    }
    facts.push_back({event.time, event.node, condition});
  }
  return facts;
}

}  // namespace backstay::fleet::replay
