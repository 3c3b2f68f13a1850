#pragma once

#include <vector>

#include "diagnose/diagnosis.h"
#include "diagnose/story.h"

namespace backstay {

// Sets `injected` on each burst that a marker of its host explains. The clocks must be aligned.
void mark_injected_bursts(Story& story);
// The same for a job's failure on a marked host, where no fault of that host accounts for it.
void mark_injected_job(const std::vector<Story>& stories, Incident& incident);

}  // namespace backstay
