#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "chaos/outcome.h"
#include "os/terminal.h"

// Experiments that are run one after another, as a drill. See docs/chaos-drills.md.
namespace backstay::chaos {

struct SuiteFile {
  std::string name;
  std::vector<std::string> experiments;  // paths from the working folder
  std::size_t choose = 0;                // from 1 to all
};

// An error starts "file:line:column: ".
[[nodiscard]] Result<SuiteFile> parse_suite(std::string_view text, const std::string& file);

// The year and the week of ISO 8601, in UTC: 202653.
std::uint64_t weekly_seed(Time now);

struct Drill {
  std::string name;
  std::uint64_t seed = 0;
  std::vector<Experiment> experiments;  // that were drawn, in the suite's order
  std::vector<Outcome> outcomes;        // of the first so many
  std::string stopped;                  // why it ended early; it may have been in the last

  std::span<const Experiment> not_run() const { return std::span(experiments).subspan(outcomes.size()); }
  // 2 if it stopped; else 1 if any failed; else 2 if any was inconclusive.
  int exit_status() const;
};

// Loads every experiment, drawn or not, so that a mistake shows in any week. Changes nothing.
[[nodiscard]] Result<Drill> draw_drill(const SuiteFile& suite, std::uint64_t seed);
// Stops after an abort, an interrupt, or a fault that may not have been undone.
void run_drill(Drill& drill, const std::function<Outcome(const Experiment&)>& run);

// In suite_views.cpp.
std::string drill_plan_text(const Drill& drill, Terminal terminal = {});
std::string drill_summary(const Drill& drill, Terminal terminal = {});
std::string drill_json(const Drill& drill);  // before it is run, a plan
std::string drill_html(const Drill& drill);

}  // namespace backstay::chaos
