#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "demo/machine.h"
#include "demo/random.h"

namespace backstay::demo {

// A column of the inventory whose values are spread evenly over the fleet, whatever the vendor or rack.
struct Attribute {
  std::string_view column;
  std::string Machine::* field;
  std::array<std::string_view, 4> values;
};

// 4.16.1 lies beside 4.16.10 to catch whatever compares versions by prefix.
inline constexpr Attribute kSwitchFirmware{
    "switch_firmware", &Machine::switch_firmware, {"4.14.2", "4.15.0", "4.16.1", "4.16.10"}};
inline constexpr Attribute kNicFirmware{
    "nic_firmware", &Machine::nic_firmware, {"28.39.3004", "28.41.1000", "28.42.1000", "28.43.1014"}};
inline constexpr Attribute kGpuFirmware{
    "gpu_firmware",
    &Machine::gpu_firmware,
    {"96.00.74.00.01", "96.00.89.00.01", "96.00.99.00.01", "96.00.BC.00.01"}};
inline constexpr Attribute kKernel{
    "kernel",
    &Machine::kernel,
    {"5.15.0-119-generic", "5.15.0-122-generic", "6.5.0-44-generic", "6.8.0-45-generic"}};
inline constexpr Attribute kRiser{"riser", &Machine::riser, {"rev-A", "rev-B", "rev-C", "rev-D"}};

// A rack holds one vendor's machines. A CDU cools two racks; a PDU feeds the upper or lower half of four.
inline constexpr std::size_t kHostsPerRack = 8;
inline constexpr std::size_t kHostsPerCdu = 2 * kHostsPerRack;
inline constexpr std::size_t kHostsPerPduPair = 4 * kHostsPerRack;

// In the order of their names, and with no history yet.
std::vector<Machine> build_machines(std::size_t count, Random& random);

std::string inventory_csv(const std::vector<Machine>& machines);

}  // namespace backstay::demo
