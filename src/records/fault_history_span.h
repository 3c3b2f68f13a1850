#pragma once

#include "records/fault_history.h"

// For a history that does not say how long it was watched.
namespace backstay {

// Repairs go on after the watch has ended, so a long tail without a fault is cut off, with a warning.
void cut_tail_of_repairs(FaultHistory& history);
// The rate rests on the span, which a few faults give badly, and which one mistyped year stretches.
void doubt_span(FaultHistory& history);

}  // namespace backstay
