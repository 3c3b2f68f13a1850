#pragma once

#include "chaos/experiment.h"
#include "os/terminal.h"

namespace backstay::chaos {

// What a run would do. Pure: what only the target knows reads as "<name>".
std::string experiment_plan_text(const Experiment& experiment, Terminal terminal);
// "backstay.chaos-plan/1", in docs/chaos-experiments.md.
std::string experiment_plan_json(const Experiment& experiment);

// The kind's actions, and around them the runner's own: it starts, restarts and ends the job.
std::vector<Action> planned_actions(const Experiment& experiment);

}  // namespace backstay::chaos
