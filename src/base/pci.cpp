#include "base/pci.h"

#include <fmt/format.h>

#include "base/text.h"

namespace backstay {

std::optional<PciAddress> parse_pci_address(std::string_view text) {
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  if (text.size() > 2 && text[text.size() - 2] == '.' && is_digit(text.back())) text.remove_suffix(2);
  // What is left is "bb:dd", after a domain of four to eight digits if there is one.
  if (text.size() < 5 || text[text.size() - 3] != ':') return std::nullopt;
  const auto bus = parse_u64(text.substr(text.size() - 5, 2), 16);
  const auto device = parse_u64(text.substr(text.size() - 2), 16);
  if (!bus || !device || *device > 0x1F) return std::nullopt;
  PciAddress address{.bus = static_cast<std::uint8_t>(*bus), .device = static_cast<std::uint8_t>(*device)};
  text.remove_suffix(5);
  if (text.empty()) return address;
  const auto domain = parse_u64(text.substr(0, text.size() - 1), 16);
  if (!domain || text.size() < 5 || text.size() > 9 || text.back() != ':') return std::nullopt;
  address.domain = static_cast<std::uint32_t>(*domain);
  return address;
}

std::string to_string(const PciAddress& address) {
  return fmt::format("{}{:02x}:{:02x}", address.domain ? fmt::format("{:04x}:", *address.domain) : "",
                     address.bus, address.device);
}

bool same_device(const PciAddress& a, const PciAddress& b) {
  return a.bus == b.bus && a.device == b.device && (!a.domain || !b.domain || a.domain == b.domain);
}

}  // namespace backstay
