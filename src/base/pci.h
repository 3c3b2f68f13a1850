#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace backstay {

// One PCI device. The function is left out: an Xid omits it, and a GPU's functions fail together.
struct PciAddress {
  std::optional<std::uint32_t> domain;  // BMCs and plain lspci do not give one
  std::uint8_t bus = 0;
  std::uint8_t device = 0;

  auto operator<=>(const PciAddress&) const = default;
};

// The buses behind a bridge.
struct BusRange {
  std::uint8_t first = 0;
  std::uint8_t last = 0;
};

// Accepts "0000:9b:00.0", "PCI:0000:9b:00", "00000000:9B:00.0", "9b:00.0" and "9b:00".
std::optional<PciAddress> parse_pci_address(std::string_view text);
// "0000:9b:00", or "9b:00" where the domain is not known.
std::string to_string(const PciAddress& address);
// An unknown domain matches any.
bool same_device(const PciAddress& a, const PciAddress& b);

}  // namespace backstay
