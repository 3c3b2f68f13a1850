#include <algorithm>
#include <utility>

#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

constexpr std::chrono::hours kRestAfterGivingUp{1};

// Spares that serve in a lost node's place still count: were the pool filled again from the fleet, releasing
// one would gain nothing.
std::size_t pool_size(const Turn& turn) {
  return turn.census().count(Group::kPool) + turn.census().count(Group::kCovered);
}

bool may_be_spare(const Turn& turn, const Node& node) {
  const std::vector<std::string>& allowed = turn.policy.spares.nodes;
  return turn.policy.enforce && node.has_agent() && node.waived.empty() &&
         (allowed.empty() || std::ranges::find(allowed, node.name) != allowed.end());
}

void cover(Turn& turn, Node& lost, Node& by) {
  lost.loss->covered = true;
  by.makes_up_for = lost.loss->since;
  turn.touch(lost);
  turn.touch(by);
}

// One of the same hardware if there is any, and then one of the same rack.
Node* best_spare(Turn& turn, const Node& lost) {
  const std::string& rack = turn.policy.breaker.rack_label;
  const auto merit = [&](const Node* spare) {
    return std::pair(lost.report && spare->report->hardware == lost.report->hardware,
                     spare->label(rack) == lost.label(rack));
  };
  std::vector<Node*> spares = turn.nodes(Group::kPool);
  std::erase_if(spares, [](const Node* spare) {
    return spare->phase != Phase::kSpare || spare->suspended || !spare->has_agent() ||
           !spare->faults().empty() || (spare->seen && !spare->seen->up);
  });
  return spares.empty() ? nullptr : *std::ranges::max_element(spares, {}, merit);
}

// Neither the scheduler nor we hear from it. That drains nothing, but a spare may stand in.
bool is_dead(const Node& node) {
  return node.hold == Hold::kNone && node.agent_lost && node.seen && !node.seen->up && !node.maintenance &&
         node.seen->maintenance.empty();
}

bool is_lost(const Node& node) {
  return (node.is_held_for_fault() && node.phase != Phase::kSuspect && !node.is_replaced()) || is_dead(node);
}

void end_loss(Turn& turn, Node& node) {
  if (node.loss && !node.loss->covered) node.makes_up_for = node.loss->since;
  node.loss.reset();
  turn.touch(node);
}

}  // namespace

bool count_return(Turn& turn, Node& node) {
  bool is_extra = node.cause == Cause::kPool || node.is_replaced() || (node.loss && node.loss->covered);
  if (Node* old = replaced_by(turn, node)) {
    old->replacement->state = Ordered::State::kEnded;
    turn.record(AuditRecord::Kind::kTask, old, fmt::format("it is replaced by {}", node.name));
    is_extra = true;
    if (old->loss && !old->loss->covered) cover(turn, *old, node);
    old->loss.reset();
    turn.touch(*old);
  }
  end_loss(turn, node);
  node.cause = Cause::kNone;
  turn.recount();
  const std::vector<Node*> uncovered = turn.nodes(Group::kUncovered);
  if (is_extra && !node.makes_up_for && !uncovered.empty())
    cover(turn, **std::ranges::min_element(uncovered, {}, [](const Node* lost) { return lost->loss->since; }),
          node);
  return !node.makes_up_for && uncovered.empty();
}

void admit(Turn& turn, Node& node, std::string why) {
  if (hold_for_labels(turn, node)) return;
  const bool is_full_without = count_return(turn, node);
  if (!is_full_without || pool_size(turn) >= turn.policy.spares.count || !may_be_spare(turn, node))
    return serve(turn, node, std::move(why));
  turn.move(node, Phase::kSpare, Step::kNone, fmt::format("{}, and is kept as a spare", why));
  turn.hold(node, Hold::kOut);
  close_case(turn, node);
  node.cause = Cause::kPool;
  node.reason = "a tested spare";
}

void watch_loss(Turn& turn, Node& node) {
  const bool is_back = node.hold == Hold::kNone && (node.seen ? node.seen->up : !turn.has_scheduler);
  if (node.makes_up_for && is_back && turn.is_in_place(node)) {
    const Duration took = turn.now - *std::exchange(node.makes_up_for, std::nullopt);
    turn.touch(node);
    turn.record(AuditRecord::Kind::kCapacity, &node,
                fmt::format("it is in service, and makes up for a node lost {} ago", format_duration(took)))
        .took = took;
  }
  if (!node.loss && turn.policy.enforce && turn.is_member(node) && is_lost(node)) {
    node.loss = Loss{.since = turn.now};
    turn.touch(node);
  } else if (node.loss && is_back) {
    end_loss(turn, node);
  }
  if (!node.loss || node.loss->covered || !turn.may_act()) return;
  if (Node* spare = best_spare(turn, node)) {
    cover(turn, node, *spare);
    serve(turn, *spare, fmt::format("released in place of {}", node.name));
  }
}

void advance_spare(Turn& turn, Node& node) {
  const bool is_due = turn.now - node.tested.value_or(Time()) >= turn.policy.spares.retest_every;
  if (turn.census().count(Group::kPool) > turn.policy.spares.count) {
    serve(turn, node, "the pool has more spares than the policy asks for");
  } else if (is_due && node.agent_lost && !node.suspended && turn.may_act()) {
    serve(turn, node, "it is no longer a tested spare, since its agent is lost");
  } else if (is_due && may_try(turn, node)) {
    start_test(turn, node, Phase::kRetest, "a spare is tested from time to time");
  }
}

void fill_pool(Turn& turn) {
  if (pool_size(turn) >= turn.policy.spares.count || turn.census().count(Group::kUncovered) > 0) return;
  for (Node* node : turn.nodes(Group::kMembers)) {
    const bool rests = node->gave_up && turn.now - *node->gave_up < kRestAfterGivingUp;
    if (node->phase != Phase::kHealthy || rests || !may_try(turn, *node) || !may_be_spare(turn, *node))
      continue;
    node->cause = Cause::kPool;
    node->reason = "a test before it becomes a spare";
    start_test(turn, *node, Phase::kRetest, "it is idle, and the pool needs a spare");
    turn.recount();
    if (pool_size(turn) >= turn.policy.spares.count) return;
  }
}

}  // namespace backstay::fleet
