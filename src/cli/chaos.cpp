#include "cli/chaos.h"

#include <cstdlib>

#include "chaos/custody.h"
#include "chaos/holder.h"
#include "cli/chaos_history.h"
#include "cli/chaos_list.h"
#include "cli/chaos_plan.h"
#include "cli/chaos_recover.h"
#include "cli/chaos_run.h"
#include "cli/chaos_suite.h"

namespace backstay {

Command chaos_command() {
  // In the order of the help text.
  std::vector<Command> verbs;
  verbs.push_back(chaos_plan_command());
  verbs.push_back(chaos_run_command());
  verbs.push_back(chaos_suite_command());
  verbs.push_back(chaos_history_command());
  verbs.push_back(chaos_list_command());
  verbs.push_back(chaos_recover_command());
  return {.name = "chaos",
          .summary = "Inject a bounded fault, and judge the whole response to it",
          .examples =
              "  backstay chaos list\n"
              "  backstay chaos plan examples/chaos/workload.yaml\n"
              "  backstay chaos run examples/chaos/workload.yaml\n\n"
              "An experiment is YAML, with name, steady_state, fault, expect, safety and placement. Start "
              "from a copy\n"
              "of one in examples/chaos; 'backstay chaos list KIND' gives a fault's parameters.",
          .verbs = std::move(verbs)};
}

std::optional<int> run_chaos_child(std::span<const std::string> words) {
  if (words.size() < 2 || words[0] != "chaos") return std::nullopt;
  // A thread that takes readings may still run, and must not see statics destroyed.
  if (words[1] == "hold") std::_Exit(chaos::run_holder());
  if (words[1] == "guard") return chaos::run_guardian(words.subspan(2));
  if (words[1] == "op") return chaos::run_background_op();
  return std::nullopt;
}

}  // namespace backstay
