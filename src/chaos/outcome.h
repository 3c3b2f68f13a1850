#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/experiment.h"

namespace backstay::chaos {

struct MeasureReading {
  Time at;
  std::optional<double> value;
  std::string why;  // there is none
  // The source could not be asked. Otherwise it was, and had no number: as when the job is gone.
  bool is_unanswered = false;
  bool is_hopeless = false;  // asking again cannot help, as with a query that does not parse
};

// What the looks for one response came to.
struct Sighting {
  std::optional<Time> at;         // when it was first seen
  std::string detail;             // what was seen then, or else at the last look
  std::optional<Time> absent_at;  // the start of the last look that did not find it
  std::string trouble;            // why a look since then failed
};

// All that was observed.
struct Timeline {
  Time started;
  std::optional<Time> steady_since;  // the start of the baseline
  std::optional<Time> injected;      // just before the first action; deadlines count from here
  std::optional<Time> undone;
  Time finished;

  std::vector<MeasureReading> readings;  // of the steady state's measure, in order
  std::optional<double> baseline;
  std::string refusal;  // why nothing was injected
  std::string abort;    // why the runner cut it short
  bool was_interrupted = false;

  Prepared prepared;
  FaultStatus fault;
  std::vector<Sighting> sightings;  // one for each expectation
  Sighting placement;
  std::vector<std::string> placed_before;  // hosts
  std::vector<std::string> placed_after;
  std::string job_output;  // the last lines of a job that the experiment started
};

struct LinkResult {
  // kUnknown: it could not be looked for, or the run ended before its deadline.
  enum class State : std::uint8_t { kMet, kLate, kMissed, kUnknown };

  Link link = Link::kDetected;
  std::string what;  // "the alert GpuLost fires"
  std::optional<Duration> within;
  State state = State::kUnknown;
  std::optional<Duration> after;  // the fault's start
  std::string detail;
};
inline constexpr std::array<std::string_view, 4> kLinkStateNames{"met", "late", "missed", "unknown"};

// What the fault did to the steady state's measure.
struct Impact {
  // kStopped: it fell to a twentieth of the baseline, or was gone.
  enum class Harm : std::uint8_t { kUnknown, kNone, kDegraded, kStopped };

  Harm harm = Harm::kUnknown;
  std::optional<double> worst;
  std::optional<double> depth;  // how far that is from the baseline, as a share of it
  Duration length{};            // of the dips together
  Duration stopped{};           // the part of that in which the job made no progress
  std::optional<double> last;   // the last reading, if the dip had not ended
  // The work that they cost, as time at the baseline's pace. None where less of the measure is better.
  std::optional<Duration> lost;
  // From the fault's start until the steady state was back for good: zero if it never left, and none if it
  // was not seen to come back.
  std::optional<Duration> time_to_recover;
};
inline constexpr std::array<std::string_view, 4> kHarmNames{"unknown", "none", "degraded", "stopped"};

struct BlindSpot {
  std::string says;  // sentences: what went unnoticed, and what to add
  std::string rule;  // a whole Prometheus rule file
};

struct Outcome {
  enum class Verdict : std::uint8_t { kPassed, kFailed, kInconclusive, kAborted };

  Experiment experiment;
  Timeline timeline;

  Verdict verdict = Verdict::kInconclusive;
  std::string reason;  // in lower case and without a full stop, to follow "failed: "
  std::optional<Link> failed_link;
  // One for each expectation, and then the placement's if it is checked. Empty if nothing was injected.
  std::vector<LinkResult> links;
  Impact impact;
  std::optional<BlindSpot> blind_spot;

  int exit_status() const { return std::min(static_cast<int>(verdict), 2); }
};
inline constexpr std::array<std::string_view, 4> kVerdictNames{"passed", "failed", "inconclusive", "aborted"};

}  // namespace backstay::chaos
