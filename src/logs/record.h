#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/pci.h"
#include "base/time.h"
#include "base/values.h"

namespace backstay {

// Which part of a host is speaking.
enum class Channel : std::uint8_t {
  kSystem,
  kBmc,
  kPciTree,
  kJob,   // a job's own output, or its scheduler's word on it
  kTool,  // a capture by a tool, such as nvidia-smi or iblinkinfo, or the subnet manager's log
};

// How much a record's time says, from least to most.
enum class Clock : std::uint8_t {
  kNone,
  kUptime,  // counts from a boot, which stands at 1970
  kNoYear,  // local time in a guessed year
  kNoZone,  // local time, read as if it were UTC
  kExact,
};

struct Line {
  std::string_view text;
  std::uint64_t number = 0;  // from 1
};

// One line of a record that has several.
struct RecordLine {
  std::uint64_t number = 0;
  std::string message;
};

// The work that an event belongs to, as far as its line says. Folding never crosses it.
struct JobContext {
  std::string job;
  std::optional<std::uint32_t> attempt;
  std::optional<std::uint32_t> task;  // the launcher's label: a rank or a node, by how the job was started
  std::optional<std::uint32_t> rank;
  std::optional<std::uint32_t> local_rank;
  std::optional<std::uint32_t> pid;

  bool operator==(const JobContext&) const = default;
};

// What a reader knows of a record beyond its text.
struct Reading {
  std::string_view glyph;      // if set, the rules are not asked
  std::string_view otherwise;  // the glyph if no rule knows the message
  std::string component;
  JobContext job;
  Values values;        // before those that a rule finds
  Values facts;         // of the host, such as its driver's version
  bool stamped = true;  // otherwise the record's time is that of a line before it
};

// One log entry, whatever its format. The views last only for the call that delivers it.
struct Record {
  Line line;                          // the first, as evidence shows it
  std::string_view host;              // empty if neither the record nor a pdsh prefix names one
  std::string_view program;           // may be followed by its pid and a colon
  std::string_view message;           // without header or stamp; several lines are joined by spaces
  std::string_view id;                // the vendor's message id
  std::string_view sensor;            // an event log's sensor type and name
  std::span<const RecordLine> lines;  // empty for a record of one line

  const Reading* reading = nullptr;
  std::optional<BusRange> buses;  // behind a bridge in lspci

  Time time;
  std::optional<Duration> uptime;  // the kernel's stamp, beside any other
  std::optional<Time> true_time;   // from a better clock, where the message quotes one
  Clock clock = Clock::kNone;
  Channel channel = Channel::kSystem;
  // Parts of a file that must not be folded together: the boots in a dmesg, the copies in a bug report.
  std::uint32_t section = 0;

  std::uint64_t count = 1;
  bool repeats_previous = false;  // only says that the record before came `count` more times
  bool cleared = false;           // the condition ended
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void add(const Record& record) = 0;
  // About the file being read, which the message need not name.
  virtual void warn(std::string message) = 0;
};

}  // namespace backstay
