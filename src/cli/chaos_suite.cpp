#include "cli/chaos_suite.h"

#include "base/unicode.h"
#include "chaos/report.h"
#include "chaos/runner.h"
#include "chaos/suite.h"
#include "cli/chaos_reports.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::size_t kMostSuiteBytes = std::size_t{1} << 20;

Result<chaos::Drill> drill_asked_for(const Arguments& arguments) {
  const auto seed = arguments.number("--seed", chaos::weekly_seed(wall_clock()), 0, UINT64_MAX);
  if (!seed) return fail(seed.error());
  const std::string path = arguments.one("FILE");
  return read_file(path, kMostSuiteBytes)
      .and_then([&](const std::string& text) { return chaos::parse_suite(text, path); })
      .and_then([&](const chaos::SuiteFile& suite) { return chaos::draw_drill(suite, *seed); });
}

Result<int> carry_out_drill(chaos::Drill& drill, const Arguments& arguments, const Console& console) {
  const bool as_json = arguments.has(kJsonOption.name);
  Result<void> recorded;
  console.err(chaos::drill_plan_text(drill, console.err_terminal) + '\n');
  chaos::run_drill(drill, [&](const chaos::Experiment& experiment) {
    auto outcome = chaos::run_experiment(experiment, [&](std::string_view line) {
      console.err(printable(fmt::format("{}: {}", experiment.name, line)) + '\n');
    });
    // At once, so that a drill that is killed later keeps what it learned.
    if (auto added = add_to_chaos_history(outcome, arguments); !added) recorded = added;
    if (!as_json) console.out(chaos::outcome_text(outcome, console.out_terminal) + '\n');
    return outcome;
  });
  const auto written = write_chaos_files(chaos::junit_report(drill.name, drill.outcomes, drill.not_run()),
                                         chaos::drill_html(drill), arguments, console);
  console.out(as_json ? chaos::drill_json(drill) : chaos::drill_summary(drill, console.out_terminal));
  return (written ? recorded : written).map([&] { return drill.exit_status(); });
}

Result<int> run_chaos_suite(const Arguments& arguments, const Console& console) {
  auto drill = drill_asked_for(arguments);
  if (!drill) return fail(drill.error());
  if (arguments.has("--dry-run")) {
    console.out(arguments.has(kJsonOption.name) ? chaos::drill_json(*drill)
                                                : chaos::drill_plan_text(*drill, console.out_terminal));
    return 0;
  }
  return check_chaos_reports(arguments)
      .and_then([&] { return mark_chaos_reports_unfinished(drill->name, drill->not_run(), arguments); })
      .and_then([&] { return carry_out_drill(*drill, arguments, console); });
}

}  // namespace

Command chaos_suite_command() {
  std::vector<Option> options{
      {"FILE", "", "The suite", Option::Count::kOne},
      {"--seed", "N", "Draws experiments and targets (default: the year and week, as 202653)"},
      {"--dry-run", "", "Print what is drawn; run and write nothing"}};
  for (const Option& option : chaos_report_options()) options.push_back(option);
  return {.name = "suite",
          .summary = "Run a list of experiments, on targets drawn anew each week",
          .options = std::move(options),
          .examples =
              "  backstay chaos suite weekly.yaml --dry-run\n"
              "  backstay chaos suite weekly.yaml --junit drill.xml --history drills.jsonl\n\n"
              "A suite is YAML, with a name and a list of files under experiments.",
          .run = run_chaos_suite};
}

}  // namespace backstay
