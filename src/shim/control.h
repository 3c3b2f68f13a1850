#pragma once

#include <atomic>
#include <cstdint>

namespace backstay::shim {

// Each process that opens a device through the shim holds a memfd of this name, with one Control in it. It
// can be reached through /proc whatever the job's mounts are, and leaves nothing behind.
inline constexpr const char* kControlName = "backstay-verbs";
inline constexpr std::uint64_t kControlVersion = 1;

enum class Path : std::uint64_t { kSend, kCompletion };
enum class Harm : std::uint64_t { kDelay, kFail };

inline constexpr std::uint64_t kWholeShare = 1'000'000;

// docs/chaos-rdma.md gives the layout. Any change to it needs a new version.
struct Control {
  std::uint64_t version = kControlVersion;
  std::uint64_t owner = 0;                 // the pid in its own namespace; a forked child inherits the file
  std::atomic<std::int64_t> until_us = 0;  // by CLOCK_BOOTTIME; from then on the shim is idle
  std::atomic<Path> path = Path::kSend;
  std::atomic<Harm> harm = Harm::kDelay;
  std::atomic<std::uint64_t> share = 0;  // of kWholeShare
  std::atomic<std::int64_t> delay_us = 0;
  std::atomic<std::uint64_t> seen = 0;  // on that path, while it was on
  std::atomic<std::uint64_t> struck = 0;
};

}  // namespace backstay::shim
