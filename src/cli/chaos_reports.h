#pragma once

#include <span>
#include <vector>

#include "chaos/outcome.h"
#include "cli/command.h"

namespace backstay {

// --json, --junit, --html and --history.
std::vector<Option> chaos_report_options();

// Call it before anything is injected: it fails if a report could not be written, or would replace something
// else. It creates the folders on the way, and an empty history.
[[nodiscard]] Result<void> check_chaos_reports(const Arguments& arguments);

// So that a runner that is killed leaves no earlier pass behind.
[[nodiscard]] Result<void> mark_chaos_reports_unfinished(std::string_view name,
                                                         std::span<const chaos::Experiment> experiments,
                                                         const Arguments& arguments);

// Prints the text or the JSON, and writes each file that was asked for, even if another cannot be written.
[[nodiscard]] Result<void> emit_chaos_reports(const chaos::Outcome& outcome, const Arguments& arguments,
                                              const Console& console);

// Its parts, for a suite. Each does only what was asked for.
[[nodiscard]] Result<void> add_to_chaos_history(const chaos::Outcome& outcome, const Arguments& arguments);
[[nodiscard]] Result<void> write_chaos_files(std::string_view junit, std::string_view html,
                                             const Arguments& arguments, const Console& console);

}  // namespace backstay
