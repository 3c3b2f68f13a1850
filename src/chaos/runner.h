#pragma once

#include <functional>
#include <string_view>

#include "chaos/outcome.h"

namespace backstay::chaos {

// Runs what load_experiment() gave, and tells `say` of each step in a line. Meanwhile it changes this
// process's working folder and takes SIGINT, SIGTERM and SIGHUP, so run one at a time and hold no
// InterruptGuard; a suite should stop at `timeline.was_interrupted`.
Outcome run_experiment(const Experiment& experiment, const std::function<void(std::string_view)>& say);

}  // namespace backstay::chaos
