// The entry points for libFuzzer; tests/fuzz/run drives them. BACKSTAY_FUZZ_TARGET chooses the target, whose
// seeds are first written to BACKSTAY_FUZZ_SEEDS if that is set. Without a target, their names are printed.
#include <cstdint>
#include <cstdlib>

#include "fuzz/parts.h"
#include "fuzz/targets.h"
#include "os/files.h"

namespace {

const backstay::FuzzTarget& chosen_target() {
  const char* name = std::getenv("BACKSTAY_FUZZ_TARGET");
  for (const auto& target : backstay::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  for (const auto& target : backstay::fuzz_targets()) fmt::print("{}\n", target.name);
  std::exit(name == nullptr ? 0 : 2);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto& target = chosen_target();
  const char* folder = std::getenv("BACKSTAY_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  int number = 0;
  for (const auto& seed : backstay::seeds_of(target)) {
    const auto written = backstay::write_file(fmt::format("{}/seed-{}", folder, ++number), seed);
    backstay::require(written.has_value(), "the seeds can be written");
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
