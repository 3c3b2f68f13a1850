#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/pci.h"
#include "catalog/glyph.h"
#include "logs/input.h"
#include "logs/record.h"

namespace backstay {

inline constexpr std::string_view kKernelStart = "host.kernel_start";
inline constexpr std::string_view kOsShutdown = "host.os_shutdown";

// Repeats of one glyph on one component, close together in time.
struct Burst {
  const Glyph* glyph = nullptr;
  std::string component;
  std::string code;  // "Xid 79"
  JobContext job;
  bool injected = false;    // by an experiment
  std::uint64_t count = 0;  // 0 if it holds only follow-up lines of another event

  Time first;  // by the source's own clock
  Time last;
  std::optional<Time> true_time;    // of the first record
  std::optional<Duration> uptime;   // of the first record
  std::optional<Time> quiet_since;  // the source's last word before this
  bool sparse = false;              // several bursts made one, to bound memory

  std::uint64_t line = 0;  // of the first record
  std::string text;
  std::vector<RecordLine> more;  // the next few lines of a fault that say something else
  std::string note;              // what the line shows, where that is an absence

  bool is_fault() const { return glyph->severity >= Severity::kError && count > 0; }
};

// Repeats of a line about a job or the fabric. It is not judged as its host's fault: the host is often a
// victim.
struct Remark {
  const Glyph* glyph = nullptr;
  std::string component;
  JobContext job;
  Values values;
  std::uint64_t count = 1;

  // A job's output mixes clocks, so each remark has its own. complete_dates() gives it a year and a zone.
  Clock clock = Clock::kNone;
  bool stamped = false;  // otherwise `first` is the time of a line before it
  Time first;
  Time last;

  std::uint64_t line = 0;  // of the first record
  std::uint64_t last_line = 0;
  std::string text;
  std::vector<RecordLine> more;

  bool is(std::string_view name) const { return glyph->name == name; }
  bool has_date() const { return clock >= Clock::kNoYear; }
};

// The start of a burst of a line that no rule knows.
struct Sighting {
  Time time;
  std::uint64_t line = 0;
  std::string text;
  bool is_housekeeping = false;  // from cron, sudo or the like
};

// Lines that no rule knows, all of one shape.
struct UnknownLine {
  // With more bursts than this a line is routine for its host, and only the number is kept.
  static constexpr std::uint64_t kMaxBursts = 4;

  std::uint64_t shape_hash = 0;
  std::uint32_t shape_offset = 0;  // in Source::shapes
  std::uint32_t shape_size = 0;
  std::uint64_t bursts = 0;
  std::vector<Sighting> sightings;
  std::uint32_t template_id = 0;  // set once the shapes of all sources are mined together

  bool is_routine() const { return bursts > kMaxBursts; }
};

// What a log told of its host, such as the kernel's version, from when on.
struct Fact {
  std::string name;
  std::string value;
  Time time;
};

struct PciBridge {
  PciAddress address;
  BusRange buses;
};

// What is kept of one host's records in one file, all by one clock. Its size does not follow the number of
// lines, and it depends on nothing but those records.
struct Source {
  Origin origin;
  std::string host;
  Channel channel = Channel::kSystem;
  Clock clock = Clock::kNone;
  std::uint32_t section = 0;

  std::uint64_t records = 0;
  Time first;
  Time last;
  RecordLine last_line;
  Duration longest_gap{};
  std::vector<Time> boots;              // from records with both a time and an uptime
  std::optional<Duration> known_error;  // from the last record that quoted a better clock

  std::vector<Burst> bursts;    // in the order of their first lines
  std::vector<Remark> remarks;  // likewise
  std::vector<UnknownLine> unknown;
  std::string shapes;  // of those, end to end
  std::vector<Fact> facts;
  std::vector<PciBridge> bridges;
  std::bitset<256> other_buses;  // in lspci, those that hold something other than a GPU

  // Set by alignment. A source with no shift has no place in time: only its own order is known.
  std::optional<Duration> shift;

  std::string_view shape_of(const UnknownLine& line) const {
    return std::string_view(shapes).substr(line.shape_offset, line.shape_size);
  }
  bool has_dates() const { return clock >= Clock::kNoYear; }
  Time aligned(Time time) const { return time + shift.value_or(Duration(0)); }
  Time start_of(const Burst& burst) const { return burst.true_time.value_or(aligned(burst.first)); }
};

}  // namespace backstay
