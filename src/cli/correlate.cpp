#include "cli/correlate.h"

#include "correlate/correlation.h"
#include "correlate/views.h"

namespace backstay {
namespace {

Result<int> run_correlate(const Arguments& arguments, const Console& console) {
  const auto correlation = correlate_table({.path = arguments.one("TABLE"),
                                            .failed = arguments.one("--failed"),
                                            .exposure = arguments.one("--exposure"),
                                            .by = arguments.all("--by")});
  if (!correlation) return fail(correlation.error());
  for (const auto& warning : correlation->warnings) console.warn(warning);
  if (arguments.has("--json")) {
    console.out(to_json(*correlation));
    return 0;
  }
  Page page(console.out_terminal);
  write_correlation(page, *correlation);
  console.out(page.text());
  return 0;
}

}  // namespace

Command correlate_command() {
  return {
      .name = "correlate",
      .summary = "Find what the failed units of a table have in common",
      .options = {{.name = "TABLE",
                   .help = "CSV, TSV, xlsx or JSON, one row for each unit; - for standard input",
                   .count = Option::Count::kOne},
                  {.name = "--failed",
                   .value = "COLUMN",
                   .help = "The column that says whether a unit failed: true, yes, failed or a count",
                   .count = Option::Count::kOne},
                  {.name = "--exposure",
                   .value = "COLUMN",
                   .help = "The column that says how long each unit ran; compares rates instead of shares"},
                  {.name = "--by",
                   .value = "A,B",
                   .help = "The columns to search (default: all others)",
                   .count = Option::Count::kAny},
                  kJsonOption},
      .examples =
          "  backstay correlate fleet.csv --failed crashed\n"
          "  backstay correlate gpus.xlsx --failed dead --exposure years --by batch,cage,slot",
      .run = run_correlate};
}

}  // namespace backstay
