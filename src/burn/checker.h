#pragma once

#include <functional>
#include <string>

#include "burn/device.h"
#include "health/active_keys.h"
#include "records/readings.h"

namespace backstay::burn {

namespace key = health::active;

// For the modes that `chaos` uses to disturb a job.
struct Disturbance {
  double share = 1;  // of each period, or of the free memory
  Seconds period{1};
  std::size_t block_bytes = 16 << 20;
};

// One test of one device. It measures and counts; src/health/active_judge.cpp judges.
struct Trial {
  Device& device;
  Seconds load_time;  // the other tests take a fixed share of it
  std::size_t most_memory_bytes = 0;
  std::string peer;
  health::Reading& reading;
  std::function<void()> publish;  // prints the reading as it stands
  Disturbance disturbance;

  // Adds to the reading's count. The first is published at once, in case the device then hangs.
  void count(const Mismatch& mismatch, std::string_view where) const;
  // Calls `step` until the time is up, and at least once.
  [[nodiscard]] Result<void> repeat(Seconds time, const std::function<Result<void>()>& step) const;
  void skip(std::string_view why) const;
};

[[nodiscard]] Result<void> test_products(const Trial& trial);
[[nodiscard]] Result<void> test_throughput(const Trial& trial);
[[nodiscard]] Result<void> test_memory(const Trial& trial);
[[nodiscard]] Result<void> test_host_bandwidth(const Trial& trial);
[[nodiscard]] Result<void> test_peer_bandwidth(const Trial& trial);

// These last the whole of the load's time, and keep key::kAmount up to date.
[[nodiscard]] Result<void> make_load(const Trial& trial);
[[nodiscard]] Result<void> hold_memory(const Trial& trial);
[[nodiscard]] Result<void> fragment_memory(const Trial& trial);

}  // namespace backstay::burn
