#include "controller/lifecycle.h"

#include <algorithm>

namespace backstay::fleet {
namespace {

// Sets or resets the time since which something has been so.
void track(Turn& turn, Node& node, std::optional<Time>& since, bool is_so) {
  if (since.has_value() == is_so) return;
  since = is_so ? std::optional(turn.now) : std::nullopt;
  turn.touch(node);
}

void watch_suspension(Turn& turn, Node& node) {
  if (node.maintenance && turn.now >= node.maintenance->until) {
    node.maintenance.reset();
    turn.touch(node);
  }
  const std::string why = node.suspension();
  if (node.suspended != why.empty()) return;
  node.suspended = !why.empty();
  node.blocked = false;
  node.step_since = turn.now;
  turn.touch(node);
  turn.record(AuditRecord::Kind::kSuspension, &node,
              node.suspended ? fmt::format("action is suspended; {}", why) : "action goes on");
}

// What keeps it from being as we want, other than work that may finish.
std::string hindrance(const Turn& turn, const Node& node) {
  if (!turn.policy.enforce || node.suspended || !turn.is_member(node)) return "";
  const bool in_place = turn.is_in_place(node);
  if (!node.obstacle.empty() && (!in_place || node.hold != Hold::kNone)) return node.obstacle;
  if (!in_place)
    return node.hold == Hold::kNone ? "the scheduler still has it out" : "the scheduler has not taken it out";
  const bool has_job = !turn.has_scheduler || node.seen->busy;
  if (node.hold != Hold::kNone && node.step == Step::kEmpty && node.is_busy() && !has_job)
    return "a process that is no job's holds a GPU";
  return "";
}

// What a person runs on a node that has long been out is no work that stayed.
bool has_overdue_work(const Turn& turn, const Node& node) {
  const bool has_work = (node.seen && node.seen->busy) || (node.step == Step::kEmpty && node.is_busy());
  return turn.policy.enforce && !node.suspended && node.hold != Hold::kNone && has_work &&
         turn.now - node.held_since >= turn.policy.finish_limit;
}

// A cloud may take a faulty machine away. It would wait for ever to be empty, with nobody told and nothing
// ordered.
void watch_absence(Turn& turn, Node& node) {
  track(turn, node, node.absent_since, !turn.is_member(node) && !node.has_agent());
  const bool waits = node.is_held_for_fault() && node.step == Step::kEmpty && !node.suspended;
  if (waits && turn.may_act() && node.absent_since &&
      turn.now - std::max(*node.absent_since, node.step_since) >= turn.policy.repair.boot_limit)
    call_human(turn, node, "it has left the scheduler, and its agent is lost");
}

void watch_drain(Turn& turn, Node& node) {
  std::string why = hindrance(turn, node);
  track(turn, node, node.stuck_since, !why.empty());
  if (node.stuck_since && turn.now - *node.stuck_since < turn.policy.stuck_after) why.clear();
  if (why.empty() && has_overdue_work(turn, node))
    why = fmt::format("its work has not ended in {}", format_duration(turn.policy.finish_limit));
  const Incident* open = find_incident(turn.state(), Incident::Kind::kStuckDrain, node.name);
  if (open != nullptr && why.empty() && !node.stuck_since) turn.close(*open, "it is no longer stuck");
  if (open != nullptr || why.empty() || turn.is_stopped()) return;
  turn.open({.kind = Incident::Kind::kStuckDrain,
             .summary = fmt::format("the drain of {} is stuck: {}", node.name, why),
             .action = fmt::format(
                 "See what is in the way with 'backstay node show {}', and remove it. Nothing is forced.",
                 node.name),
             .nodes = {node.name}});
}

void watch_call_for_human(Turn& turn, const Node& node) {
  if (node.phase == Phase::kNeedsHuman && !node.is_replaced()) return;
  if (const Incident* open = find_incident(turn.state(), Incident::Kind::kNeedsHuman, node.name))
    turn.close(*open, node.is_replaced() ? "it has been replaced" : "it has been seen to");
}

void advance_new(Turn& turn, Node& node) {
  if (!turn.is_member(node) || claim_replacement(turn, node) || !node.has_agent()) return;
  if (!turn.policy.enforce || !turn.policy.tests.bootstrap) {
    serve(turn, node, "enrolled");
  } else if (node.is_busy()) {
    serve(turn, node, "enrolled without a test, since it is busy");
  } else if (may_try(turn, node)) {
    node.cause = Cause::kEnrolment;
    node.reason = "bootstrap checks of a new node";
    start_test(turn, node, Phase::kBootstrap, "it is new and idle");
  }
}

void advance_phase(Turn& turn, Node& node) {
  switch (node.phase) {
    case Phase::kNew:
      return advance_new(turn, node);
    case Phase::kBootstrap:
    case Phase::kRetest:
      return advance_test(turn, node);
    case Phase::kSuspect:
      return advance_suspect(turn, node);
    case Phase::kQuarantined:
      return advance_quarantined(turn, node);
    case Phase::kRepair:
      return advance_repair(turn, node);
    case Phase::kSpare:
      return advance_spare(turn, node);
    case Phase::kProbation:
      if (turn.now >= node.probation_until.value_or(turn.now)) serve(turn, node, "its probation has ended");
      return;
    case Phase::kHealthy:
    case Phase::kNeedsHuman:
      return;
  }
}

// An advisor cannot give back what an enforcer took, so it keeps the state for the next one.
bool is_frozen(const Turn& turn, const Node& node) {
  return !turn.policy.enforce && node.hold != Hold::kNone && turn.has_scheduler && node.seen &&
         node.seen->hold != Hold::kNone;
}

}  // namespace

void advance(Turn& turn, Node& node) {
  watch_suspension(turn, node);
  watch_absence(turn, node);
  watch_drain(turn, node);
  watch_call_for_human(turn, node);
  watch_loss(turn, node);
  watch_replacement(turn, node);
  if (node.has_old_report) return;
  if (!notice_faults(turn, node) && !is_frozen(turn, node)) advance_phase(turn, node);
}

void serve(Turn& turn, Node& node, std::string why) {
  if (node.probation_until && turn.now >= *node.probation_until) node.probation_until.reset();
  if (!node.probation_until) node.repeats = node.next_repair = 0;
  turn.move(node, node.probation_until ? Phase::kProbation : Phase::kHealthy, Step::kNone, std::move(why));
  turn.hold(node, Hold::kNone);
  close_case(turn, node);
}

void close_case(const Turn& turn, Node& node) {
  // What strikes a whole fleet and goes by itself says nothing of one node.
  if (!node.in_storm) note_end_of_faults(node, node.evidence, turn.now);
  node.clear_case();
}

void call_human(Turn& turn, Node& node, const std::string& why) {
  if (node.evidence.empty()) node.reason = why;
  node.in_storm = false;
  node.boot_before = node.report ? node.report->boot_id : "";
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kNeedsHuman, Step::kNone, why);
  turn.launch({.task = Task::kBundle, .node = node.name}, "gathering the evidence for the vendor");
  if (node.is_replaced() || find_incident(turn.state(), Incident::Kind::kNeedsHuman, node.name) != nullptr)
    return;
  turn.open(
      {.kind = Incident::Kind::kNeedsHuman,
       .summary = fmt::format("{} needs a human: {}{}", node.name, why,
                              node.evidence.empty() ? "" : fmt::format(" ({})", node.reason)),
       .action = fmt::format("'backstay node show {0}' gives the evidence and the bundle for the vendor. "
                             "Once it is mended, run 'backstay node retest {0}'.",
                             node.name),
       .nodes = {node.name}});
}

}  // namespace backstay::fleet
