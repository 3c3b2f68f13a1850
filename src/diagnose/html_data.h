#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "correlate/common_cause.h"

namespace backstay {

// The parts of a diagnosis that only the HTML report shows.

// When one kind of line was logged during an incident.
struct Track {
  enum class Kind { kFault, kChapter, kSilence, kVictim };

  Kind kind = Kind::kFault;
  std::string name;  // a glyph, or a template; empty for silence
  std::size_t hosts = 0;
  std::vector<Time> times;  // the first of each episode of each host, where it has a date
};

struct Rate {
  std::string value;
  std::size_t failed = 0;
  std::size_t total = 0;
};

// How many hosts failed, by the values of one attribute.
struct AttributeRates {
  std::string name;
  std::vector<Rate> rates;  // the few with the most failures
  std::size_t other_values = 0;
  Rate others;   // all of those together
  Rate unknown;  // hosts with no value
};

// What a vendor asks about a host: its model, serial and versions.
struct Profile {
  std::string host;
  Where attributes;
};

struct IncidentCharts {
  std::vector<Track> tracks;
  std::vector<AttributeRates> rates;
  std::vector<Profile> profiles;     // of the one host to look at, or else of the first survivors
  std::vector<std::string> at_risk;  // hosts that have a common cause's values, and did not fail
};

struct FleetHost {
  std::string name;
  std::string rack;  // empty if not known
  bool has_logs = true;
};

struct FleetCharts {
  std::vector<FleetHost> hosts;
  std::map<std::string, std::string, std::less<>> meanings;  // of glyphs
  bool wanted = false;  // otherwise these, the rates and the profiles stay empty
};

}  // namespace backstay
