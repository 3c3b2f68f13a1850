#include "cli/chaos_run.h"

#include "base/unicode.h"
#include "chaos/runner.h"
#include "cli/chaos_plan.h"
#include "cli/chaos_reports.h"

namespace backstay {
namespace {

Result<int> run_chaos_run(const Arguments& arguments, const Console& console) {
  const auto seed = draw_seed_of(arguments);
  if (!seed) return fail(seed.error());
  const auto experiment = chaos::load_experiment(arguments.one(kExperimentOption.name), *seed);
  if (!experiment) return fail(experiment.error());
  if (const auto writable = check_chaos_reports(arguments); !writable) return fail(writable.error());
  if (const auto marked = mark_chaos_reports_unfinished(experiment->name, {&*experiment, 1}, arguments);
      !marked)
    return fail(marked.error());
  const chaos::Outcome outcome = chaos::run_experiment(*experiment, [&](std::string_view line) {
    console.err(fmt::format("backstay: {}\n", printable(line)));
  });
  return emit_chaos_reports(outcome, arguments, console).map([&] { return outcome.exit_status(); });
}

}  // namespace

Command chaos_run_command() {
  std::vector<Option> options = chaos_report_options();
  options.insert(options.begin(), {kExperimentOption, kDrawSeedOption});
  return {.name = "run",
          .summary = "Inject an experiment's fault, undo it, and judge each response",
          .options = std::move(options),
          .examples =
              "  backstay chaos run kill-a-rank.yaml\n"
              "  backstay chaos run drill.yaml --seed 7 --junit drill.xml --history drills.jsonl\n\n"
              "Exit 0: passed; 1: a response was late or missed; 2: inconclusive or aborted.",
          .run = run_chaos_run};
}

}  // namespace backstay
