#include <fmt/format.h>

#include <algorithm>

#include "demo/log_files.h"

namespace backstay::demo {
namespace {

constexpr std::string_view kChipset =
    "00:00.0 System peripheral [0880]: Intel Corporation Ice Lake Memory Map/VT-d [8086:09a2] (rev 20)\n"
    "00:1c.0 PCI bridge [0604]: Intel Corporation Device [8086:1bb8] (rev 11)\n"
    "03:00.0 VGA compatible controller [0300]: ASPEED Technology, Inc. ASPEED Graphics Family [1a03:2000] "
    "(rev 52)\n";
constexpr std::string_view kSwitch =
    "PCI bridge [0604]: Broadcom / LSI PEX890xx PCIe Gen 5 Switch [1000:c030] (rev b0)";
constexpr std::string_view kGpu =
    "3D controller [0302]: NVIDIA Corporation GH100 [H100 SXM5 80GB] [10de:2330]";
constexpr std::string_view kNic =
    "Infiniband controller [0207]: Mellanox Technologies MT2910 Family [ConnectX-7] [15b3:1021]";

}  // namespace

// Boards number their buses differently, so a host has to be compared with its own kind.
std::array<unsigned, 8> gpu_buses(Vendor vendor) {
  if (vendor == Vendor::kDell) return {0x19, 0x3b, 0x4c, 0x5d, 0x9b, 0xbb, 0xcb, 0xdb};
  return {0x18, 0x2a, 0x3a, 0x5d, 0x9a, 0xab, 0xba, 0xdb};
}

LogFile lspci_file(const Machine& machine) {
  std::string text(kChipset);
  for (const unsigned bus : gpu_buses(machine.vendor)) {
    text += fmt::format("{:02x}:00.0 {}\n", bus - 1, kSwitch);
    if (bus != machine.removed_gpu_bus) {
      text += fmt::format("{:02x}:00.0 {} (rev {})\n", bus, kGpu, bus == machine.dead_gpu_bus ? "ff" : "a1");
    }
    text += fmt::format("{:02x}:00.0 {}\n", bus + 1, kNic);
  }
  const auto lines = static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
  return {"lspci.txt", std::move(text), lines};
}

}  // namespace backstay::demo
