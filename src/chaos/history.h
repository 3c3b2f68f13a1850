#pragma once

#include <map>
#include <string>
#include <vector>

#include "chaos/outcome.h"
#include "formats/json_writer.h"

// A file with a line of JSON for each run. See docs/chaos-reports.md.
namespace backstay::chaos {

inline constexpr std::string_view kHistorySchemaStem = "backstay.chaos-history/";

struct PastRun {
  Time started;
  std::string name;
  std::string id;
  std::string kind;
  std::string node;
  Outcome::Verdict verdict = Outcome::Verdict::kInconclusive;
  std::string reason;
  std::optional<Duration> time_to_recover;  // none unless the verdict is passed or failed
  std::map<Link, Duration> links;           // likewise; when the last response of each came, if all came
  bool has_blind_spot = false;

  bool is_conclusive() const {
    return verdict == Outcome::Verdict::kPassed || verdict == Outcome::Verdict::kFailed;
  }
  bool operator==(const PastRun&) const = default;
};

PastRun past_run_of(const Outcome& outcome);
void write_past_run(JsonWriter& json, const PastRun& run);
std::string history_line(const PastRun& run);

struct RunHistory {
  std::vector<PastRun> runs;  // the oldest first
  std::vector<std::string> warnings;
};

// Passes over lines that are damaged or of a later version, with a warning; fails if there are no others.
[[nodiscard]] Result<RunHistory> parse_run_history(std::string_view text, std::string_view file);

}  // namespace backstay::chaos
