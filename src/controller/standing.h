#pragma once

#include <optional>
#include <span>

#include "controller/node.h"

// A node's speed class and its risk of failing, as the API gives them and the scheduler is told.
namespace backstay::fleet {

// When its last real fault ended, or it came back from one; `now` until then.
std::optional<Time> last_fault_of(const Node& node, Time now);
// By the last real fault. An injected one makes it high until an hour after its end, and leaves no trace.
Risk risk_of(const Node& node, Time now);

void note_end_of_faults(Node& node, std::span<const Finding> faults, Time ended);
// Its class falls at once, but rises only once the speed is clear of the boundary.
void note_speed(Node& node, double speed, Time now);

}  // namespace backstay::fleet
