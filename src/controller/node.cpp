#include "controller/node.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace backstay::fleet {
namespace {

std::string to_the_second(Time time) { return format_time(std::chrono::floor<std::chrono::seconds>(time)); }

std::string waiting_to_be_empty(const Node& node) {
  if (!node.obstacle.empty()) return fmt::format("the scheduler: {}", node.obstacle);
  if (node.seen && node.seen->busy)
    return node.work.empty() ? "its work to end" : fmt::format("{} to end", join(node.work, ", "));
  if (node.is_busy()) return "a process to let go of its GPUs";
  if (node.seen && node.seen->hold != node.hold) return "the scheduler to take it out";
  return "its turn";
}

std::string waiting_in_phase(const Node& node) {
  if (node.phase == Phase::kNeedsHuman) return "an operator to retest or release it";
  if (node.cause == Cause::kOperator) return "an operator to retest or release it";
  if (!node.obstacle.empty()) return fmt::format("the scheduler: {}", node.obstacle);
  if (node.phase == Phase::kProbation && node.probation_until)
    return fmt::format("its probation to end at {}", to_the_second(*node.probation_until));
  if (node.phase == Phase::kNew && !node.has_agent()) return "its agent to report";
  if (node.phase != Phase::kNew && node.phase != Phase::kSuspect) return "";
  if (!node.seen) return "the scheduler to have it";
  return node.seen->up ? "its turn" : "the scheduler to reach it";
}

}  // namespace

bool same_fault(const Finding& a, const Finding& b) {
  return a.name == b.name && a.component == b.component && a.glyph == b.glyph;
}

std::string headline(const std::vector<Finding>& faults) {
  return faults.empty() ? "" : health::Report{.checks = faults}.headline();
}

std::string_view Node::label(std::string_view key) const {
  if (seen) {
    if (const auto found = seen->labels.find(key); found != seen->labels.end()) return found->second;
  }
  if (report) {
    if (const auto found = report->labels.find(key); found != report->labels.end()) return found->second;
  }
  return {};
}

Labels Node::labels() const {
  Labels all = seen ? seen->labels : Labels();
  if (report) all.insert(report->labels.begin(), report->labels.end());
  return all;
}

std::string Node::suspension() const {
  if (seen && !seen->others_hold.empty()) return fmt::format("someone else holds it: {}", seen->others_hold);
  if (maintenance) return maintenance->reason.empty() ? "maintenance" : "maintenance: " + maintenance->reason;
  if (seen && !seen->maintenance.empty()) return fmt::format("maintenance: {}", seen->maintenance);
  return "";
}

std::string Node::waiting_for() const {
  const bool waits_for_operator = cause == Cause::kOperator && step == Step::kNone;
  if (suspended && !waits_for_operator) return fmt::format("the end of its suspension ({})", suspension());
  if (has_old_report && cause != Cause::kNone && !waits_for_operator) return "its agent to report";
  if (blocked) return "the circuit breaker";
  switch (step) {
    case Step::kNone:
      return waiting_in_phase(*this);
    case Step::kEmpty:
      return waiting_to_be_empty(*this);
    case Step::kRelease:
      return "its agent to let go of the GPUs";
    case Step::kCommand:
      return "the repair command to end";
    case Step::kBoot:
      return "it to boot";
    case Step::kReattach:
      return "its agent to find the GPUs again";
    case Step::kLabels:
      return "its labels and its agent";
    case Step::kTest:
      return "its agent's test";
    case Step::kFabric:
      return seen ? "a probe with its peers" : "a probe with its peers, by `backstay probe --controller`";
    case Step::kHold:
      return fmt::format("its hold to end at {}; it has passed its retest",
                         to_the_second(hold_until.value_or(step_since)));
  }
  return "";
}

std::vector<Finding> Node::faults() const {
  std::vector<Finding> found;
  if (report) {
    std::ranges::copy_if(report->faults, std::back_inserter(found), [&](const Finding& fault) {
      return is_fault(fault.status) && !fault.of_job && !is_waived(fault);
    });
  }
  if (probe_fault &&
      std::ranges::none_of(found, [&](const Finding& f) { return same_fault(f, *probe_fault); }))
    found.push_back(*probe_fault);
  std::ranges::stable_sort(found, std::greater(), &Finding::status);
  return found;
}

bool Node::is_waived(const Finding& fault) const {
  return std::ranges::any_of(
      waived, [&](const Finding& old) { return same_fault(old, fault) && old.status >= fault.status; });
}

bool Node::needs_canary() const {
  return std::ranges::any_of(evidence, [](const Finding& fault) {
    return fault.name == kProbeCheck &&
           (fault.glyph.starts_with("node.") || fault.glyph.ends_with(".wrong_result"));
  });
}

bool Node::is_answered_by(const ProbedNode& verdict) const {
  // With one peer and no history, a probe finds the results right and says nothing of speed.
  const auto is_of_speed = [](const Finding& fault) {
    return fault.glyph == "fabric.slow_node" || fault.glyph == "node.slow_training";
  };
  return (verdict.speed || std::ranges::none_of(evidence, is_of_speed)) &&
         (verdict.canary || !needs_canary());
}

void Node::clear_case() {
  cause = Cause::kNone;
  reason.clear();
  evidence.clear();
  work.clear();
  fatal = injected = blocked = in_storm = false;
  failed.reset();
  hold_until.reset();
}

bool Node::is_busy() const { return (seen && seen->busy) || (has_agent() && report->busy); }

bool Node::is_replaced() const {
  return replacement && replacement->state == Ordered::State::kEnded && !replacement->name.empty();
}

}  // namespace backstay::fleet
