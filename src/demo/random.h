#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace backstay::demo {

// SplitMix64. The standard distributions and std::shuffle differ between libraries, so they are not used.
// Compilers also differ in the order in which they evaluate arguments: never draw in two arguments of one
// call.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }
  bool percent(unsigned chance) { return below(100) < chance; }

  // From `low` up to, but not including, `high`.
  Duration between(Duration low, Duration high) {
    return low + Duration(static_cast<Duration::rep>(below((high - low).count())));
  }

  template <typename Items>
  auto& pick(Items& items) {
    return items[below(items.size())];
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

  // Appends `pattern`, with a fresh value for each of these:
  //   %d a digit   %n a number below 1000   %p a process id   %j a job id   %i an IP address
  //   %x 8 hex digits   %u a UUID   %w a word of random letters
  void fill(std::string& out, std::string_view pattern);
  std::string fill(std::string_view pattern);

 private:
  void append_value(std::string& out, char code);
  void append_number(std::string& out, std::uint64_t low, std::uint64_t high);
  void append_hex(std::string& out, int digits);
  void append_word(std::string& out);

  std::uint64_t state_;
};

}  // namespace backstay::demo
