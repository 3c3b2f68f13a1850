#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "controller/lifecycle.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kMostEvidence = 32;

void open_case(Turn& turn, Node& node, const std::vector<Finding>& faults) {
  // A spare or a replacement was not in service, so keeping it out costs nothing. The hold for any other
  // test must pass the breaker, or a test that always fails would take the fleet out node by node.
  const bool was_not_serving = node.cause == Cause::kPool || node.cause == Cause::kReplacement;
  const bool stays_out = was_not_serving || node.cause == Cause::kRetest;
  if (was_not_serving && !node.loss) node.loss = Loss{.since = turn.now, .covered = true};
  // The order that brought a machine under the old name stays on record, so that no second one follows.
  if (node.cause != Cause::kReplacement && node.replacement &&
      node.replacement->state == Ordered::State::kEnded)
    node.replacement.reset();
  node.cause = Cause::kFault;
  node.evidence.clear();
  node.bundle.clear();
  node.makes_up_for.reset();
  add_evidence(turn, node, faults);
  turn.hold(node, Hold::kNone);
  look_for_storm(turn, node);
  if (stays_out || (!node.suspended && turn.is_member(node) && breaker_refusal(turn, node).empty())) {
    take_out(turn, node);
  } else {
    turn.move(node, Phase::kSuspect, Step::kNone, node.reason);
  }
}

void count_repeat(const Turn& turn, Node& node, bool is_repeat) {
  if (node.injected) {
    node.next_repair = 0;
    return;
  }
  node.repeats = is_repeat ? node.repeats + 1 : 0;
  // The last repair did not last, so the next is the one after it.
  const std::size_t last = std::max<std::size_t>(turn.policy.repair.steps.size(), 1) - 1;
  node.next_repair = is_repeat ? std::min<std::uint64_t>(node.next_repair, last) : 0;
}

const Finding* beyond_repair(const Policy& policy, const Node& node) {
  const auto found = std::ranges::find_if(node.evidence, [&](const Finding& fault) {
    return !fault.injected && std::ranges::any_of(policy.repair.never, [&](const std::string& start) {
      return fault.glyph.starts_with(start);
    });
  });
  return found == node.evidence.end() ? nullptr : &*found;
}

std::vector<Finding> remaining_faults(const Policy& policy, const Node& node) {
  std::vector<Finding> remaining = node.faults();
  if (const Finding* fault = beyond_repair(policy, node)) remaining.push_back(*fault);
  return remaining;
}

void await_breaker(Turn& turn, Node& node) {
  if (remaining_faults(turn.policy, node).empty()) return serve(turn, node, "the fault has gone");
  if (node.suspended) return;
  const std::string refusal = turn.is_member(node) ? breaker_refusal(turn, node) : "";
  if (turn.is_member(node) && refusal.empty()) {
    review_evidence(turn, node);
    return take_out(turn, node);
  }
  if (node.blocked != refusal.empty()) return;
  node.blocked = !refusal.empty();
  turn.touch(node);
  if (node.blocked)
    turn.record(AuditRecord::Kind::kFault, &node, fmt::format("left in service: {}", refusal)).evidence =
        node.evidence;
}

// A job's word is no reason to keep the next job off, so the test waits for a gap.
void await_gap(Turn& turn, Node& node) {
  if (may_try(turn, node)) {
    start_test(turn, node, Phase::kRetest, "it is idle");
  } else if (turn.now - node.complained.value_or(node.since) >= turn.policy.finish_limit) {
    serve(turn, node, "there was no chance to retest it");
  }
}

void choose_remedy(Turn& turn, Node& node) {
  if (const Finding* fault = beyond_repair(turn.policy, node))
    return call_human(turn, node, fmt::format("no retest can clear {}", fault->glyph));
  if (!node.injected && node.repeats > turn.policy.repeats.most)
    return call_human(
        turn, node,
        fmt::format("it has failed again soon after its return, {} in a row", counted(node.repeats, "time")));
  const bool has_passed_by = !node.fatal && node.faults().empty();
  if (turn.policy.repair.steps.empty() || !node.report || has_passed_by)
    return start_test(turn, node, Phase::kRetest, has_passed_by ? "the fault has gone" : "no repair applies");
  start_repair(turn, node);
}

Duration hold_after(std::uint64_t repeats, const Policy::Repeats& policy) {
  if (repeats == 0) return policy.first_hold;
  const double wanted =
      static_cast<double>(policy.hold.count()) * std::pow(policy.factor, static_cast<double>(repeats - 1));
  return Duration(
      static_cast<Duration::rep>(std::fmin(wanted, static_cast<double>(policy.longest_hold.count()))));
}

void serve_hold(Turn& turn, Node& node) {
  if (!node.faults().empty()) {
    count_repeat(turn, node, true);
    turn.move(node, Phase::kQuarantined, Step::kEmpty, "it failed again during its hold");
  } else if (turn.now >= node.hold_until.value_or(turn.now)) {
    start_probation(turn, node);
    admit(turn, node, "its hold has ended");
  }
}

}  // namespace

bool add_evidence(Turn& turn, Node& node, const std::vector<Finding>& faults) {
  bool grew = false;
  for (const Finding& fault : faults) {
    const auto known =
        std::ranges::find_if(node.evidence, [&](const Finding& old) { return same_fault(old, fault); });
    if (known != node.evidence.end()) {
      if (known->status >= fault.status && (fault.injected || !known->injected)) continue;
      *known = fault;
    } else if (node.evidence.size() < kMostEvidence) {
      node.evidence.push_back(fault);
    } else if (fault.status > node.evidence.back().status) {
      node.evidence.back() = fault;
    } else {
      continue;
    }
    grew = true;
  }
  if (!grew) return false;
  std::ranges::stable_sort(node.evidence, std::greater(), &Finding::status);
  turn.touch(node);
  if (node.cause != Cause::kFault) return true;
  node.reason = headline(node.evidence);
  node.fatal = node.evidence.front().status == Status::kFailed;
  node.injected = std::ranges::all_of(node.evidence, &Finding::injected);
  return true;
}

void review_evidence(Turn& turn, Node& node) {
  const std::vector<Finding> remaining = remaining_faults(turn.policy, node);
  if (node.fatal && !remaining.empty() &&
      std::ranges::count(remaining, Status::kFailed, &Finding::status) == 0)
    node.evidence.clear();
  add_evidence(turn, node, remaining);
}

bool notice_faults(Turn& turn, Node& node) {
  // What an agent sees in the middle of a reset or a boot says nothing.
  if (node.phase == Phase::kRepair) return false;
  const std::vector<Finding> faults = node.faults();
  if (faults.empty()) return false;
  if (node.cause != Cause::kFault && node.cause != Cause::kOperator && node.phase != Phase::kNeedsHuman) {
    open_case(turn, node, faults);
    return true;
  }
  if (!add_evidence(turn, node, faults)) return false;
  if (!turn.is_stopped()) node.in_storm = false;
  turn.record(AuditRecord::Kind::kFault, &node, headline(faults)).evidence = faults;
  return true;
}

void take_out(Turn& turn, Node& node) {
  count_repeat(turn, node, node.probation_until && turn.now < *node.probation_until);
  node.blocked = false;
  node.tries = 0;
  turn.hold(node, Hold::kOut);
  const bool may_finish = !node.fatal && node.is_busy();
  turn.move(node, may_finish ? Phase::kSuspect : Phase::kQuarantined, Step::kEmpty,
            may_finish ? fmt::format("{}; its work may finish", node.reason) : node.reason);
}

void advance_suspect(Turn& turn, Node& node) {
  if (node.cause == Cause::kComplaint) return await_gap(turn, node);
  if (node.hold == Hold::kNone) return await_breaker(turn, node);
  if (node.fatal) {
    turn.move(node, Phase::kQuarantined, Step::kEmpty, node.reason);
  } else if (!node.is_busy()) {
    turn.move(node, Phase::kQuarantined, Step::kEmpty, "its work has finished");
  } else if (!turn.policy.enforce && node.faults().empty()) {
    serve(turn, node, "the fault has gone");
  }
}

void advance_quarantined(Turn& turn, Node& node) {
  if (node.cause != Cause::kFault || node.suspended) return;
  if (!turn.policy.enforce) {
    if (node.faults().empty()) serve(turn, node, "the fault has gone");
  } else if (node.step == Step::kHold) {
    serve_hold(turn, node);
  } else if (turn.may_act() && turn.is_empty(node)) {
    choose_remedy(turn, node);
  }
}

void hold_or_admit(Turn& turn, Node& node) {
  Duration length = node.injected ? Duration::zero() : hold_after(node.repeats, turn.policy.repeats);
  // A retest during the hold does not begin it anew.
  if (node.hold_until) length = std::min(length, *node.hold_until - turn.now);
  if (length <= Duration::zero()) {
    start_probation(turn, node);
    return admit(turn, node, "it passed its retest");
  }
  node.hold_until = turn.now + length;
  turn.hold(node, Hold::kOut);
  turn.move(node, Phase::kQuarantined, Step::kHold,
            fmt::format("it passed its retest, but is held for {}{}", format_duration(length),
                        node.repeats > 0 ? " since it failed again soon after its return" : ""));
}

void start_probation(Turn& turn, Node& node) {
  if (!node.injected) node.probation_until = turn.now + turn.policy.repeats.probation;
  turn.touch(node);
}

}  // namespace backstay::fleet
