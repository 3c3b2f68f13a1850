#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// One parser under test. `run` takes any bytes, and aborts if a promise of the parser is broken.
struct FuzzTarget {
  std::string_view name;
  void (*run)(std::string_view bytes);
  // Files or folders of inputs to start from, from the root of the repository, parted by spaces.
  std::string_view seed_paths;
  std::vector<std::string> (*made_seeds)() = nullptr;
};

std::span<const FuzzTarget> fuzz_targets();

inline constexpr std::size_t kMaxFuzzBytes = 8192;
std::vector<std::string> seeds_of(const FuzzTarget& target);

}  // namespace backstay
