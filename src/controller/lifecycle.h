#pragma once

#include <algorithm>
#include <string>

#include "controller/standing.h"
#include "controller/turn.h"

// The rules behind Fleet, which docs/lifecycle.md describes. Inputs only note facts on a node. advance() then
// takes whatever step those facts call for, so it matters little in which order they came.
namespace backstay::fleet {

inline constexpr std::uint64_t kMostTries = 3;  // of a request that led nowhere

inline bool is_of_probe(const Finding& fault) { return fault.name == kProbeCheck; }

inline bool is_among(const std::vector<Finding>& faults, const Finding& fault) {
  return std::ranges::any_of(faults, [&](const Finding& other) { return same_fault(other, fault); });
}

// lifecycle.cpp
// One step at most. It touches the node if it took one.
void advance(Turn& turn, Node& node);
// Healthy, or on probation if that has not run out.
void serve(Turn& turn, Node& node, std::string why);
// Drops why it is out, and notes that its faults have ended.
void close_case(const Turn& turn, Node& node);
void call_human(Turn& turn, Node& node, const std::string& why);

// lifecycle_inputs.cpp
void take_in(Turn& turn, Node& node, const Reported& reported);
void take_in(Turn& turn, Node& node, const AgentLost& lost);
void take_in(Turn& turn, Node& node, const Seen& seen);
void take_in(Turn& turn, Node& node, const Acted& acted);
void take_in(Turn& turn, Node& node, const TaskEnded& ended);
void take_in(Turn& turn, Node& node, const Probed& probed);
void take_in(Turn& turn, Node& node, const Started& started);

// lifecycle_orders.cpp
[[nodiscard]] Result<void> vet_order(const Node& node, const Order& order, const Policy& policy);
void take_in(Turn& turn, Node& node, const Order& order);

// lifecycle_faults.cpp
// True if it took a step.
bool notice_faults(Turn& turn, Node& node);
// True if any of them is new or worse.
bool add_evidence(Turn& turn, Node& node, const std::vector<Finding>& faults);
// Before a hold that was put off, so that no job is evicted for a fault that has gone meanwhile.
void review_evidence(Turn& turn, Node& node);
void take_out(Turn& turn, Node& node);
void advance_suspect(Turn& turn, Node& node);
void advance_quarantined(Turn& turn, Node& node);
// After a passed retest: into service, or first into a repeat offender's hold.
void hold_or_admit(Turn& turn, Node& node);
void start_probation(Turn& turn, Node& node);

// lifecycle_repair.cpp
void start_repair(Turn& turn, Node& node);
void advance_repair(Turn& turn, Node& node);
void take_repair_answer(Turn& turn, Node& node, const Answer& answer);
void end_repair_command(Turn& turn, Node& node);
// It never began.
void miss_repair_command(Turn& turn, Node& node);

// lifecycle_tests.cpp
// Whether it may be held now for a test that no fault and no operator calls for.
bool may_try(const Turn& turn, const Node& node);
void start_test(Turn& turn, Node& node, Phase phase, std::string why);
void advance_test(Turn& turn, Node& node);
void take_test_answer(Turn& turn, Node& node, const Answer& answer);
void take_fabric_verdict(Turn& turn, Node& node, const ProbedNode& verdict);

// lifecycle_restore.cpp
void doubt_backup(Turn& turn, Node& node);
// `present` is what its agent reports now; nothing if that is lost.
void end_doubt(Node& node, const std::vector<Finding>& present);
void keep_earlier_hold(Turn& turn, Node& node);

// lifecycle_spares.cpp
// A node that has passed its test: into service, or into the pool.
void admit(Turn& turn, Node& node, std::string why);
// Settles what its return means for losses and orders. True if the fleet would be back to size without it.
bool count_return(Turn& turn, Node& node);
void watch_loss(Turn& turn, Node& node);
void advance_spare(Turn& turn, Node& node);
void fill_pool(Turn& turn);

// lifecycle_replacement.cpp
void watch_replacement(Turn& turn, Node& node);
// The node that this one was ordered for, if any.
Node* replaced_by(Turn& turn, const Node& node);
// True if this new node is taken for a replacement.
bool claim_replacement(Turn& turn, Node& node);
// True if it is a replacement that lacks its labels, for which it then waits.
bool hold_for_labels(Turn& turn, Node& node);
void await_labels(Turn& turn, Node& node);
void end_order_command(Turn& turn, Node& node, const TaskEnded& ended);

// breaker.cpp
// Why it may not be taken out now; empty if it may.
std::string breaker_refusal(const Turn& turn, const Node& node);
// Opens the incident if this node's new fault makes a storm.
void look_for_storm(Turn& turn, Node& node);
void end_storm(Turn& turn, std::string_view why);
void review_storm(Turn& turn);
void review_limit(Turn& turn);
// At a start. What was only advised, perhaps under other limits, must pass the breaker as it is now, and its
// hold begins now.
void review_advice(Turn& turn);
// The order in which nodes get the breaker's room: the worst fault, and then the oldest.
bool is_more_urgent(const Node* a, const Node* b);

}  // namespace backstay::fleet
