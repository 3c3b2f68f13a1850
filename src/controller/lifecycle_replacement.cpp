#include <algorithm>
#include <utility>

#include "base/hosts.h"
#include "base/text.h"
#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

bool calls_for_replacement(const Turn& turn, const Node& node) {
  const Policy::Replacement& policy = turn.policy.replacement;
  return !policy.command.words.empty() && !node.replacement && node.is_held_for_fault() && node.loss &&
         !node.injected && !node.suspended && turn.may_act() &&
         (policy.when_lost || node.phase == Phase::kNeedsHuman);
}

void order(Turn& turn, Node& node) {
  node.replacement = Ordered{.since = turn.now};
  turn.touch(node);
  turn.launch({.task = Task::kReplacement, .node = node.name, .command = turn.policy.replacement.command},
              "ordering a replacement");
}

// The order stays on record, so that no second one follows.
void end_without_replacement(Turn& turn, Node& node) {
  node.replacement->state = Ordered::State::kEnded;
  node.replacement->name.clear();
  turn.touch(node);
}

void receive(Turn& turn, Node& node, const std::string& old) {
  close_case(turn, node);
  node.cause = Cause::kReplacement;
  node.reason = fmt::format("bootstrap checks of the replacement for {}", old);
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kBootstrap, Step::kLabels, fmt::format("it is the replacement for {}", old));
}

// Some sites put a new machine under the old name.
bool is_new_machine(const Node& node) {
  return node.phase == Phase::kNeedsHuman && node.cause == Cause::kFault &&
         same_host(node.replacement->name, node.name) && node.has_agent() &&
         node.report->boot_id != node.boot_before;
}

void start_afresh(Turn& turn, Node& node) {
  node.repeats = node.next_repair = 0;
  node.repairs.clear();
  node.probation_until.reset();
  node.probe_fault.reset();
  node.speed.reset();
  node.speed_at.reset();
  node.speed_class.reset();
  node.evidence.clear();
  node.fault_ended.reset();
  node.injected_fault_ended.reset();
  end_without_replacement(turn, node);
  receive(turn, node, node.name);
}

// A command may name its node only once that has joined, and been taken for an ordinary one.
Node* overlooked(Turn& turn, const Node& old) {
  Node* fresh = turn.find(old.replacement->name);
  if (fresh == nullptr || fresh == &old || !turn.may_act()) return nullptr;
  const bool is_ordinary = fresh->cause == Cause::kNone || fresh->cause == Cause::kEnrolment;
  return is_ordinary && turn.is_member(*fresh) && !fresh->suspended ? fresh : nullptr;
}

// As the fleet spells it, if it has the node.
std::string known_name(const Turn& turn, const std::string& name) {
  const Nodes& nodes = turn.state().nodes;
  const auto found =
      std::ranges::find_if(nodes, [&](const auto& entry) { return same_host(entry.first, name); });
  return nodes.contains(name) || found == nodes.end() ? name : found->first;
}

bool has_arrived(Turn& turn, const Node& old) {
  const Node* fresh = turn.find(old.replacement->name);
  return fresh != nullptr && fresh != &old && fresh->hold != Hold::kNone;
}

std::vector<std::string> missing_labels(const Policy& policy, const Node& node) {
  std::vector<std::string> missing;
  for (const auto& [key, value] : policy.replacement.labels) {
    if (value.empty() ? node.label(key).empty() : node.label(key) != value)
      missing.push_back(value.empty() ? key : fmt::format("{}={}", key, value));
  }
  return missing;
}

}  // namespace

void watch_replacement(Turn& turn, Node& node) {
  // Not for a replacement that failed: a bad image would have machines ordered without end.
  if (calls_for_replacement(turn, node) && replaced_by(turn, node) == nullptr) return order(turn, node);
  if (!node.replacement) return;
  const Duration limit = turn.policy.replacement.arrival_limit;
  if (node.replacement->state == Ordered::State::kEnded && node.cause == Cause::kNone) {
    node.replacement.reset();
    turn.touch(node);
  } else if (node.replacement->state != Ordered::State::kAwaited) {
    return;
  } else if (is_new_machine(node)) {
    start_afresh(turn, node);
  } else if (Node* fresh = overlooked(turn, node)) {
    receive(turn, *fresh, node.name);
  } else if (turn.now - node.replacement->since >= limit && !has_arrived(turn, node)) {
    end_without_replacement(turn, node);
    turn.record(AuditRecord::Kind::kTask, &node,
                fmt::format("no replacement was admitted within {}", format_duration(limit)));
  }
}

Node* replaced_by(Turn& turn, const Node& node) {
  for (Node* old : turn.nodes(Group::kOrdering)) {
    const Ordered& order = *old->replacement;
    if (order.state != Ordered::State::kEnded && !order.name.empty() && same_host(order.name, node.name) &&
        old != &node)
      return old;
  }
  return nullptr;
}

bool claim_replacement(Turn& turn, Node& node) {
  if (!turn.policy.enforce || turn.census().count(Group::kOrdering) == 0) return false;
  Node* old = replaced_by(turn, node);
  for (Node* other : turn.nodes(Group::kOrdering)) {
    // A command that names no node is answered by the next new one that is idle.
    if (old == nullptr && other != &node && other->replacement->name.empty() &&
        node.since >= other->replacement->since && !node.is_busy())
      old = other;
  }
  if (old == nullptr) return false;
  old->replacement->name = node.name;
  turn.touch(*old);
  receive(turn, node, old->name);
  return true;
}

bool hold_for_labels(Turn& turn, Node& node) {
  if (node.cause != Cause::kReplacement && replaced_by(turn, node) == nullptr) return false;
  const std::vector<std::string> missing = missing_labels(turn.policy, node);
  if (missing.empty()) return false;
  close_case(turn, node);
  node.cause = Cause::kReplacement;
  node.reason = fmt::format("this replacement lacks the labels {}", join(missing, ", "));
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kBootstrap, Step::kLabels, node.reason);
  return true;
}

void await_labels(Turn& turn, Node& node) {
  const std::vector<std::string> missing = missing_labels(turn.policy, node);
  if (missing.empty() && node.has_agent()) {
    node.tries = 0;
    turn.wait_for(node, Step::kEmpty);
  } else if (turn.has_waited(node, turn.policy.replacement.arrival_limit)) {
    call_human(turn, node,
               missing.empty() ? "this replacement has no agent"
                               : fmt::format("this replacement lacks the labels {}", join(missing, ", ")));
  }
}

void end_order_command(Turn& turn, Node& node, const TaskEnded& ended) {
  if (!node.replacement || node.replacement->state != Ordered::State::kRunning) return;
  if (!ended.succeeded) return end_without_replacement(turn, node);
  node.replacement->state = Ordered::State::kAwaited;
  turn.touch(node);
  if (!is_host_name(ended.result)) return;
  // A new node that came meanwhile may have been some other one.
  Node* mistaken = turn.find(std::exchange(node.replacement->name, known_name(turn, ended.result)));
  if (mistaken != nullptr && mistaken->step == Step::kLabels && replaced_by(turn, *mistaken) == nullptr) {
    mistaken->cause = Cause::kEnrolment;
    mistaken->reason = "bootstrap checks of a new node";
    start_test(turn, *mistaken, Phase::kBootstrap,
               fmt::format("it is not the replacement for {}", node.name));
  }
}

}  // namespace backstay::fleet
