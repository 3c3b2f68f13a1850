#include "cli/chaos_reports.h"

#include <filesystem>
#include <map>

#include "base/text.h"
#include "base/unicode.h"
#include "chaos/history.h"
#include "chaos/report.h"
#include "cli/html_option.h"
#include "os/append_line.h"
#include "os/durable_file.h"
#include "os/file_identity.h"
#include "os/file_status.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr std::string_view kChaosJunit = "--junit";
constexpr std::string_view kChaosHistory = "--history";

// Whether it is a file with something in it, and without `sign` near its start.
bool holds_other_than(const std::string& path, std::string_view sign) {
  const auto identity = identity_of(path);
  if (!identity || identity->size_bytes == 0) return false;
  auto file = InputFile::open(path);
  std::string start(256, '\0');
  return !file || !file->read(start) || !contains(start, sign);
}

Result<void> check_report_names(const Arguments& arguments) {
  std::map<std::string, std::string_view> users{{real_path(arguments.one("FILE")), "the input"}};
  for (const std::string_view option : {kChaosJunit, kHtmlOption.name, kChaosHistory}) {
    if (!arguments.has(option)) continue;
    const std::string path = arguments.one(option);
    if (path.empty() || path.starts_with('-'))
      return fail("{} needs the name of a file, not \"{}\"", option, path);
    if (path.ends_with('/') || is_folder(path))
      return fail("{}: is a folder; give {} the name of a file", path, option);
    const std::string whole = (std::filesystem::path(real_path(".")) / real_path(path)).lexically_normal();
    const auto [user, is_new] = users.emplace(whole, option);
    if (!is_new) return fail("{}: is also {}; give {} a file of its own", path, user->second, option);
  }
  return {};
}

Result<void> check_nothing_is_lost(const Arguments& arguments) {
  if (const auto path = arguments.one(kChaosJunit); holds_other_than(path, "<testsuite"))
    return fail("{}: exists and is not a JUnit report, so it is left as it is; give --junit another file",
                path);
  if (const auto path = arguments.one(kChaosHistory); holds_other_than(path, chaos::kHistorySchemaStem))
    return fail("{}: exists and is not a history, so it is left as it is; give --history another file", path);
  return check_html_file(arguments);
}

// To open and close a pipe would end its reader.
bool is_pipe_or_device(const std::string& path) { return modified_time(path) && !identity_of(path); }

Result<void> try_writing_reports(const Arguments& arguments) {
  for (const std::string_view option : {kChaosJunit, kHtmlOption.name}) {
    const std::string path = arguments.one(option);
    if (path.empty() || is_pipe_or_device(path)) continue;
    if (const auto trial = DurableFile::create(path); !trial) return fail(trial.error());
  }
  return arguments.has(kChaosHistory) ? append_line_durably(arguments.one(kChaosHistory), "")
                                      : Result<void>();
}

Result<void> write_chaos_file(const std::string& path, std::string_view text, const Console& console) {
  if (path.empty()) return {};
  return write_durably(path, text).map([&] { console.err(fmt::format("Wrote {}\n", printable(path))); });
}

Result<void> both_written(const Result<void>& first, const Result<void>& second) {
  if (!first && !second) return fail("{}; {}", first.error().message, second.error().message);
  return first ? second : first;
}

}  // namespace

std::vector<Option> chaos_report_options() {
  return {kJsonOption,
          {kChaosJunit, "FILE", "Also write a JUnit report"},
          kHtmlOption,
          {kChaosHistory, "FILE", "Add a line for each run to this file, for 'chaos history'"}};
}

Result<void> check_chaos_reports(const Arguments& arguments) {
  return check_report_names(arguments)
      .and_then([&] { return check_nothing_is_lost(arguments); })
      .and_then([&] { return try_writing_reports(arguments); });
}

Result<void> mark_chaos_reports_unfinished(std::string_view name,
                                           std::span<const chaos::Experiment> experiments,
                                           const Arguments& arguments) {
  const auto write = [&](std::string_view option, const std::string& text) {
    const std::string path = arguments.one(option);
    return path.empty() || is_pipe_or_device(path) ? Result<void>() : write_durably(path, text);
  };
  const std::string title = fmt::format("{} has not finished", name);
  return write(kChaosJunit, chaos::junit_report(name, {}, experiments)).and_then([&] {
    return write(kHtmlOption.name,
                 chaos::report_page(title, Tag("p")("It is still under way, or its runner was killed.")));
  });
}

Result<void> add_to_chaos_history(const chaos::Outcome& outcome, const Arguments& arguments) {
  if (!arguments.has(kChaosHistory)) return {};
  return append_line_durably(arguments.one(kChaosHistory), chaos::history_line(chaos::past_run_of(outcome)));
}

Result<void> write_chaos_files(std::string_view junit, std::string_view html, const Arguments& arguments,
                               const Console& console) {
  const auto first = write_chaos_file(arguments.one(kChaosJunit), junit, console);
  return both_written(first, write_chaos_file(arguments.one(kHtmlOption.name), html, console));
}

Result<void> emit_chaos_reports(const chaos::Outcome& outcome, const Arguments& arguments,
                                const Console& console) {
  // The files come first: a closed pipe on standard output ends the program.
  const auto added = add_to_chaos_history(outcome, arguments);
  const auto written = write_chaos_files(chaos::junit_report(outcome.experiment.name, {&outcome, 1}),
                                         chaos::outcome_html(outcome), arguments, console);
  console.out(arguments.has(kJsonOption.name) ? chaos::outcome_json(outcome)
                                              : chaos::outcome_text(outcome, console.out_terminal));
  return both_written(added, written);
}

}  // namespace backstay
