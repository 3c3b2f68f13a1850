#include <algorithm>

#include "controller/lifecycle.h"
#include "controller/standing.h"

namespace backstay::fleet {
namespace {

void quarantine(Turn& turn, Node& node, const Order& order) {
  // A command that runs cannot be called back, and no release may come before its end.
  const Step step = node.step == Step::kCommand ? Step::kCommand : Step::kNone;
  const bool had_let_go = node.phase == Phase::kRepair && step != Step::kCommand;
  // A node that is out for a fault keeps losing its work; one that is not loses it only on request.
  node.fatal = order.evict || (node.fatal && node.hold != Hold::kNone);
  node.cause = Cause::kOperator;
  node.reason = fmt::format("quarantined by {}{}{}", order.by.empty() ? "an operator" : order.by,
                            order.reason.empty() ? "" : ": ", order.reason);
  node.blocked = node.injected = false;
  node.hold_until.reset();
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kQuarantined, step, node.reason);
  if (had_let_go) turn.ask(node, Request::Kind::kReattach);
}

void waive(Node& node) {
  std::vector<Finding> waived = node.report ? node.report->faults : std::vector<Finding>();
  std::ranges::copy_if(node.evidence, std::back_inserter(waived), is_of_probe);
  std::ranges::copy_if(node.waived, std::back_inserter(waived),
                       [&](const Finding& old) { return is_of_probe(old) && !is_among(node.evidence, old); });
  node.waived = std::move(waived);
  node.probe_fault.reset();
}

void release(Turn& turn, Node& node) {
  const bool had_let_go = node.phase == Phase::kRepair || (node.report && node.report->gpu_released);
  const std::vector<Finding> present = node.faults();
  waive(node);
  // The scheduler would not be told before it ended.
  node.maintenance.reset();
  if (node.is_held_for_fault() && turn.policy.enforce) start_probation(turn, node);
  node.gave_up = turn.now;
  count_return(turn, node);
  serve(turn, node, present.empty() ? "released" : fmt::format("released in spite of {}", headline(present)));
  if (had_let_go) turn.ask(node, Request::Kind::kReattach);
}

void clear_risk(Turn& turn, Node& node) {
  if (risk_of(node, turn.now) == Risk::kLow) return;
  node.fault_ended.reset();
  node.injected_fault_ended.reset();
  turn.record(AuditRecord::Kind::kNote, &node, "its past faults no longer count towards its risk");
}

void retest(Turn& turn, Node& node, const Order& order) {
  // Someone is working on it, so no repair may start if it fails.
  if (node.phase == Phase::kNeedsHuman) node.next_repair = turn.policy.repair.steps.size();
  if (node.cause == Cause::kFault && node.hold == Hold::kNone) take_out(turn, node);
  if (node.cause != Cause::kFault && node.cause != Cause::kOperator && node.cause != Cause::kReplacement) {
    node.cause = Cause::kRetest;
    node.reason = fmt::format("a retest ordered by {}", order.by.empty() ? "an operator" : order.by);
  }
  const auto hold_until =
      node.step == Step::kHold || node.phase == Phase::kRetest ? node.hold_until : std::nullopt;
  start_test(turn, node, node.cause == Cause::kReplacement ? Phase::kBootstrap : Phase::kRetest,
             "an operator asked for it");
  node.hold_until = hold_until;
}

Result<void> vet_retest(const Node& node, const Policy& policy) {
  if (!policy.enforce)
    return fail("the controller only advises, so it cannot retest {}; start it with --enforce", node.name);
  if (node.suspended)
    return fail("{} cannot be retested now; {}{}", node.name, node.suspension(),
                node.maintenance ? "; `backstay node maintenance --end` ends that" : "");
  if (!node.report && node.cause != Cause::kFault) return fail("{} has no agent to retest it", node.name);
  return {};
}

}  // namespace

Result<void> vet_order(const Node& node, const Order& order, const Policy& policy) {
  using enum Order::Verb;
  const bool ends_hold = order.verb == kRelease || order.verb == kRetest || order.verb == kForget;
  if (ends_hold && node.step == Step::kCommand)
    return fail("a repair command is running for {}; try again when it has ended", node.name);
  if (order.verb == kRetest) return vet_retest(node, policy);
  if (order.verb == kRelease && node.cause == Cause::kNone && node.seen && !node.seen->others_hold.empty())
    return fail("{} is held by someone else ({}); undo that in the scheduler", node.name,
                node.seen->others_hold);
  if (order.verb == kForget && node.seen && node.seen->hold != Hold::kNone)
    return fail("{} is still held; release it, or remove it from the scheduler first", node.name);
  if (order.verb == kMaintain && order.length <= Duration::zero()) return fail("maintenance needs a length");
  return {};
}

void take_in(Turn& turn, Node& node, const Order& order) {
  if (!vet_order(node, order, turn.policy)) return;
  std::string text(Order::kVerbNames.at(static_cast<std::size_t>(order.verb)));
  if (order.verb == Order::Verb::kMaintain) text += fmt::format(" for {}", format_duration(order.length));
  turn.record(AuditRecord::Kind::kOrder, &node,
              order.reason.empty() ? text : fmt::format("{}: {}", text, order.reason))
      .by = order.by;
  turn.touch(node);
  switch (order.verb) {
    case Order::Verb::kQuarantine:
      return quarantine(turn, node, order);
    case Order::Verb::kRelease:
      return node.cause == Cause::kNone ? clear_risk(turn, node) : release(turn, node);
    case Order::Verb::kRetest:
      return retest(turn, node, order);
    case Order::Verb::kMaintain:
      node.maintenance = {.reason = order.reason, .until = turn.now + order.length};
      return;
    case Order::Verb::kEndMaintenance:
      return node.maintenance.reset();
    case Order::Verb::kForget:
      return turn.forget(node);
    case Order::Verb::kResume:
      return;
  }
}

}  // namespace backstay::fleet
