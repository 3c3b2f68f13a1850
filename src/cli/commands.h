#pragma once

#include <vector>

#include "cli/agent.h"
#include "cli/chaos.h"
#include "cli/check.h"
#include "cli/checkpoint.h"
#include "cli/collect.h"
#include "cli/controller.h"
#include "cli/correlate.h"
#include "cli/demo.h"
#include "cli/diagnose.h"
#include "cli/digest.h"
#include "cli/explain.h"
#include "cli/glyphs.h"
#include "cli/node.h"
#include "cli/place.h"
#include "cli/plan.h"
#include "cli/probe.h"
#include "cli/redact.h"
#include "cli/run.h"
#include "cli/topology.h"

namespace backstay {

// Every command, in the order of the help text.
inline std::vector<Command> all_commands() {
  return {diagnose_command(), collect_command(),    digest_command(), redact_command(),   check_command(),
          agent_command(),    controller_command(), node_command(),   probe_command(),    run_command(),
          topology_command(), checkpoint_command(), place_command(),  plan_command(),     chaos_command(),
          demo_command(),     explain_command(),    glyphs_command(), correlate_command()};
}

}  // namespace backstay
