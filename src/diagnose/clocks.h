#pragma once

#include <vector>

#include "diagnose/diagnosis.h"
#include "diagnose/story.h"

namespace backstay {

// Sets the shift of each source whose clock is wrong, or counts from boot, by events that it shares with a
// better one; and each story's presence. Returns the corrections. docs/diagnose.md gives the rules.
std::vector<ClockAdjustment> align_clocks(std::vector<Story>& stories);

}  // namespace backstay
