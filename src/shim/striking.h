#pragma once

#include <algorithm>
#include <ctime>

#include "shim/control.h"

namespace backstay::shim {

// Null until a device has been opened.
inline std::atomic<Control*> own_control = nullptr;

inline std::int64_t microseconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

// Switched off, it does not even read the clock.
inline bool is_on(const Control& control) {
  const std::int64_t until = control.until_us;
  return until != 0 && microseconds_since_boot() < until;
}

// Evenly spaced rather than random, so that a run can be repeated.
inline bool is_chosen(std::uint64_t call, std::uint64_t share) {
  const std::uint64_t place = call % kWholeShare;
  return (place + 1) * share / kWholeShare > place * share / kWholeShare;
}

// In slices, so that no delay outlasts the fault.
inline void wait_out_delay(const Control& control) {
  constexpr std::int64_t kSliceUs = 20'000;
  const std::int64_t end = microseconds_since_boot() + control.delay_us;
  for (std::int64_t left = control.delay_us; left > 0 && is_on(control);
       left = end - microseconds_since_boot()) {
    const timespec slice{.tv_sec = 0, .tv_nsec = std::min(left, kSliceUs) * 1000};
    nanosleep(&slice, nullptr);
  }
}

// Counts one send or completion, and delays it if that is its lot. Returns whether it may succeed.
inline bool lets_pass(Path path) {
  Control* control = own_control;
  if (control == nullptr || !is_on(*control) || control->path != path) return true;
  if (!is_chosen(control->seen++, control->share)) return true;
  ++control->struck;
  if (control->harm == Harm::kFail) return false;
  wait_out_delay(*control);
  return true;
}

}  // namespace backstay::shim
