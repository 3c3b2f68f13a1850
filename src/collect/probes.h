#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"

namespace backstay {

// One command that only reads.
struct Probe {
  std::string_view name;
  std::string_view file;       // for its output; empty if that goes into the note
  std::string_view command;    // shell text
  std::string_view condition;  // shell text; where it fails the probe does not apply
  int highest_good_status = 0;
};

// The most telling first, since a deadline may cut the rest off.
std::span<const Probe> host_probes();
std::span<const Probe> fabric_probes();

// PyTorch's older default for a flight-recorder dump is this and the rank, in /tmp.
inline constexpr std::string_view kDumpPrefix = "nccl_trace_rank_";

struct ProbeOptions {
  std::string host;
  Time since;
  std::optional<Time> until;
  Duration probe_limit{};
  bool sudo = false;
  std::optional<std::uint32_t> dumps_of;  // a user, whose dumps of that time are fetched
};

// A script for any POSIX shell, which writes no file. It prints lines that start with `mark`, for Transcript,
// around each probe's output. Only numbers, a checked host name and our own text go into it.
std::string probe_script(std::span<const Probe> probes, const ProbeOptions& options, std::string_view mark);

}  // namespace backstay
