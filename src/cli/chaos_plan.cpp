#include "cli/chaos_plan.h"

#include "chaos/experiment_plan.h"

namespace backstay {
namespace {

Result<int> run_chaos_plan(const Arguments& arguments, const Console& console) {
  const auto seed = draw_seed_of(arguments);
  if (!seed) return fail(seed.error());
  // With a fixed id, one seed gives one plan.
  const auto experiment =
      chaos::load_experiment(arguments.one(kExperimentOption.name), *seed, "XXXXXXXXXXXX");
  if (!experiment) return fail(experiment.error());
  console.out(arguments.has("--json") ? chaos::experiment_plan_json(*experiment)
                                      : chaos::experiment_plan_text(*experiment, console.out_terminal));
  return 0;
}

}  // namespace

Result<std::uint64_t> draw_seed_of(const Arguments& arguments) {
  return arguments.number(kDrawSeedOption.name, chaos::random_seed(), 0, UINT64_MAX);
}

Command chaos_plan_command() {
  return {.name = "plan",
          .summary = "Print every action of an experiment and its undo; change nothing",
          .options = {kExperimentOption, kDrawSeedOption, kJsonOption},
          .examples = "  backstay chaos plan kill-a-rank.yaml",
          .run = run_chaos_plan};
}

}  // namespace backstay
