#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "catalog/glyph.h"
#include "correlate/common_cause.h"
#include "diagnose/html_data.h"
#include "logs/record.h"

namespace backstay {

// The result of diagnose, which the views show. docs/output.md gives the meaning of each field.

enum class Confidence { kLow, kMedium, kHigh };

struct Evidence {
  enum class Kind { kFault, kChapter, kClue, kSilence, kVictim };

  Kind kind = Kind::kFault;
  std::string host;
  std::optional<std::uint32_t> rank;
  std::string file;
  std::uint64_t line = 0;
  std::string text;
  std::string glyph;  // empty for a line that no rule knows
  std::optional<Time> time;
  std::uint64_t count = 1;
  std::string note;              // what the line shows, where that is an absence
  std::vector<RecordLine> more;  // further lines of the same event
};

// Hosts that tell the same story of an incident.
struct Signature {
  std::vector<std::string> glyphs;  // in order; a template for a line that no rule knows
  std::vector<std::string> hosts;
};

// A job that an incident ended.
struct FailedJob {
  std::string id;                           // empty if the logs give none
  std::vector<std::string> hosts;           // that it is known to have run on
  std::vector<std::uint32_t> victim_ranks;  // that only reported the loss of another
  std::string effect;                       // on the job, as a sentence
};

struct Incident {
  Category category = Category::kUnknown;
  std::optional<bool> hardware;
  Confidence confidence = Confidence::kLow;
  Severity severity = Severity::kError;
  bool injected = false;
  std::optional<Time> start;
  std::optional<Time> end;

  std::string glyph;
  std::string component;
  std::string what;   // happened
  std::string cause;  // as far as the logs say more than that; may be empty
  std::string action;
  std::vector<std::string> undetermined;

  std::string host;
  std::optional<std::uint32_t> rank;
  std::vector<FailedJob> jobs;
  std::vector<std::string> affected;
  std::vector<std::string> survivors;
  std::vector<std::string> silent;
  std::vector<std::string> witnesses;
  std::vector<Signature> signatures;
  bool searched_for_common_cause = false;
  std::vector<CommonCause> common_causes;
  std::vector<Evidence> evidence;
  IncidentCharts charts;
};

struct ClockAdjustment {
  std::string host;
  std::string file;
  std::optional<Duration> added;  // nothing for a log that had no dates
  std::string by;
};

// Glyphs that were seen but are part of no incident: corrected errors and the like.
struct Notice {
  std::string glyph;
  std::uint64_t count = 0;
  std::size_t hosts = 0;
};

struct Diagnosis {
  std::size_t hosts = 0;
  std::uint64_t events = 0;
  std::vector<std::string> warnings;
  std::vector<ClockAdjustment> clock_adjustments;
  std::vector<Notice> notices;
  std::vector<Incident> incidents;
  bool synthetic = false;
  bool zone_is_given = false;  // for stamps that name none
  FleetCharts charts;
};

}  // namespace backstay
