#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.h"

namespace backstay {

// A time limit that several steps share. Setting the wall clock does not move it.
class Deadline {
 public:
  explicit Deadline(Duration from_now) : end_(std::chrono::steady_clock::now() + from_now) {}

  Duration left() const {
    return std::max(std::chrono::ceil<Duration>(end_ - std::chrono::steady_clock::now()), Duration(0));
  }
  bool passed() const { return left() == Duration(0); }

 private:
  std::chrono::steady_clock::time_point end_;
};

}  // namespace backstay
