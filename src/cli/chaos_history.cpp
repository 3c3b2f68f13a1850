#include "cli/chaos_history.h"

#include "chaos/history_trend.h"
#include "cli/chaos_reports.h"
#include "cli/html_option.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr std::size_t kMostChaosHistoryBytes = std::size_t{64} << 20;

Result<int> run_chaos_history(const Arguments& arguments, const Console& console) {
  const std::string path = arguments.one("FILE");
  const auto history = read_file(path, kMostChaosHistoryBytes).and_then([&](const std::string& text) {
    return chaos::parse_run_history(text, path);
  });
  if (!history) return fail(history.error());
  if (auto usable = check_chaos_reports(arguments); !usable) return fail(usable.error());
  for (const std::string& warning : history->warnings) console.warn(warning);
  const auto trends = chaos::trends_of(history->runs);
  console.out(arguments.has(kJsonOption.name) ? chaos::trends_json(trends)
                                              : chaos::trends_text(trends, console.out_terminal));
  return write_chaos_files("", chaos::trends_html(trends), arguments, console).map([] { return 0; });
}

}  // namespace

Command chaos_history_command() {
  return {
      .name = "history",
      .summary = "Show verdicts and time to recover across weeks",
      .options = {{"FILE", "", "What --history of 'chaos run' or 'chaos suite' wrote", Option::Count::kOne},
                  kJsonOption,
                  kHtmlOption},
      .examples = "  backstay chaos history drills.jsonl --html drills.html",
      .run = run_chaos_history};
}

}  // namespace backstay
