#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace backstay::chaos::gpu_burn {

struct Progress {
  std::uint64_t amount = 0;  // products done, or MiB held
  std::string detail;        // a sentence, or empty
  std::string fault;         // what the GPU really did wrong, if anything
};

// From all that backstay-burn-cuda or gpu_burn has printed so far. Other lines are skipped.
Progress progress_in(std::string_view output);

}  // namespace backstay::chaos::gpu_burn
