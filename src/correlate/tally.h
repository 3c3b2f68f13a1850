#pragma once

#include <cstdint>

namespace backstay {

// All that the tests need to know of a group of units. The sums stay 0 where no exposure was given.
struct Tally {
  std::uint32_t total = 0;
  std::uint32_t failed = 0;
  double exposure = 0;
  double failed_exposure = 0;
  double squared_exposure = 0;

  void add(bool has_failed, double time) {
    ++total;
    failed += has_failed ? 1 : 0;
    exposure += time;
    failed_exposure += has_failed ? time : 0;
    squared_exposure += time * time;
  }
  // What failures are counted against.
  double size() const { return exposure > 0 ? exposure : total; }
  double rate() const { return total == 0 ? 0 : failed / size(); }
};

Tally operator+(const Tally& a, const Tally& b);
Tally operator-(const Tally& whole, const Tally& part);

// The logarithm of the exact, uncorrected p-value for "`group` fails more than `others`"; 0 if it does not.
double log_p_of_excess(const Tally& group, const Tally& others);

}  // namespace backstay
