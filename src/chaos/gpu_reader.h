#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "records/readings.h"

// Each source is read in a helper process that stays for the next call, since starting the library is the
// slow part. The names are those of gpu/keys.h. Safe to call from any thread.
namespace backstay::chaos {

// A slow reading goes through the second, so that one of heat need not wait for it.
enum class NvmlHelper : std::uint8_t { kFirst, kSecond };
// The GPUs and their processes. An error unless every GPU was asked.
[[nodiscard]] Result<std::vector<health::Reading>> read_nvml(Duration limit,
                                                             NvmlHelper which = NvmlHelper::kFirst);
// One GPU as the engine's cache has it, with its last Xid, or 0, under kXid.
[[nodiscard]] Result<health::Reading> read_dcgm(const std::string& engine, std::string_view uuid,
                                                Duration limit);

// By its index as nvidia-smi gives it, its PCI address or its UUID.
[[nodiscard]] Result<health::Reading> find_gpu(const std::vector<health::Reading>& nvml,
                                               std::string_view name);

// As FaultKind::obstacle.
std::string lacking_nvml();

}  // namespace backstay::chaos
