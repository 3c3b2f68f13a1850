#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "records/report.h"

namespace backstay::fleet {

using health::Finding;
using health::Status;
using Labels = std::map<std::string, std::string, std::less<>>;

// All that a controller can ask of an agent. It carries no argument, so it can never be a command line.
struct Request {
  enum class Kind : std::uint8_t { kBootstrap, kRetest, kReleaseGpu, kReattach };
  static constexpr std::array<std::string_view, 4> kKindNames{"bootstrap", "retest", "release-gpu",
                                                              "reattach"};

  std::string id;  // an agent carries out each id once, however often it is sent
  Kind kind = Kind::kBootstrap;

  bool operator==(const Request&) const = default;
};

struct Answer {
  enum class Outcome : std::uint8_t { kPassed, kFailed, kBusy, kUnknown };
  static constexpr std::array<std::string_view, 4> kOutcomeNames{"passed", "failed", "busy", "unknown"};

  std::string id;  // of the request
  Outcome outcome = Outcome::kUnknown;
  std::string detail;
  std::vector<Finding> faults;  // that a test found

  bool operator==(const Answer&) const = default;
};

// A job's word against its node. Anyone on the node can give it, so it is never evidence.
struct Complaint {
  std::string job;
  std::string text;

  bool operator==(const Complaint&) const = default;
};

// All that an agent has to say, at one moment. It takes the next number when any of it changes, the wording
// of a fault aside; in between, it repeats the last as a sign of life.
struct AgentReport {
  std::string stream;  // random; it changes only when the agent has lost count
  std::uint64_t sequence = 0;
  Time time;
  std::string boot_id;
  Status status = Status::kUnknown;  // the node's: what is a job's fault is left out
  std::vector<Finding> faults;       // the node's, worst first, without those that have only just begun
  std::string hardware;
  Labels labels;      // driver, kernel and the like, and the site's own
  bool busy = false;  // a process holds a GPU
  bool gpu_released = false;
  std::optional<Time> drill_end;  // of the latest injected fault that a probe would feel
  std::optional<Answer> answer;   // in one numbered report; `status` and `faults` are from after the request
  std::optional<Complaint> complaint;  // likewise in one

  bool operator==(const AgentReport&) const = default;
};

// It says that every report sent is durable.
struct Reply {
  std::optional<Request> request;
  Duration report_every = std::chrono::seconds(30);

  bool operator==(const Reply&) const = default;
};

}  // namespace backstay::fleet
