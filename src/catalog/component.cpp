#include "catalog/component.h"

#include <array>

#include "base/pci.h"
#include "base/text.h"
#include "catalog/pattern.h"

namespace backstay {
namespace {

std::string bus_and_device(const Pattern& pattern, int base, std::string_view text) {
  const auto numbers = pattern.capture(text);
  if (!numbers) return "";
  const auto bus = parse_u64((*numbers)[0].text, base);
  const auto device = parse_u64((*numbers)[1].text, base);
  if (!bus || !device || *bus > 0xFF || *device > 0x1F) return "";
  return to_string(
      PciAddress{.bus = static_cast<std::uint8_t>(*bus), .device = static_cast<std::uint8_t>(*device)});
}

std::string address_in(std::string_view text) {
  static const Pattern address_pattern(
      R"(\b(?:[[:xdigit:]]{4,8}:)?[[:xdigit:]]{2}:[01][[:xdigit:]]\.[0-7]\b)");
  // Dell and OpenBMC's registry write "bus 155 device 0". A "0x", or the short "Dev", means hexadecimal.
  static const Pattern decimal_pattern(R"((?i)\bbus[ =:]+(?P<bus>\d+),? device[ =:]+(?P<device>\d+)\b)");
  static const Pattern hexadecimal_pattern(
      R"((?i)\bbus[ =:]*(?:0x)?(?P<bus>[[:xdigit:]]+)h?[ ,/]+dev(?:ice)?[ =:]*(?:0x)?(?P<device>[[:xdigit:]]+))");
  if (const auto address = address_pattern.find(text)) return canonical_component(*address);
  std::string address = bus_and_device(decimal_pattern, 10, text);
  return address.empty() ? bus_and_device(hexadecimal_pattern, 16, text) : address;
}

struct Part {
  std::string_view label;  // empty: the name is kept as it was written
  Pattern pattern;
};

// What follows the label: "2" of "Power Supply 2", "B1" of "DIMM_B1".
std::string_view number_of(std::string_view name, std::string_view label) {
  std::size_t start = name.size();
  while (start > 0 && is_digit(name[start - 1])) --start;
  if (label == "DIMM" && start > 0 && is_letter(name[start - 1]) &&
      !lower(name.substr(0, start)).ends_with("dimm")) {
    --start;
  }
  return name.substr(start);
}

}  // namespace

std::string canonical_component(std::string_view name) {
  const auto address = parse_pci_address(name);
  if (!address) return std::string(name);
  return *address == PciAddress{.domain = 0} ? "" : to_string(*address);
}

std::string component_in(std::string_view text) {
  // The narrower part comes first: "Processor 2, DIMM 4" is about the DIMM.
  static const std::array parts{
      Part{"", Pattern(R"((?:GPU_SXM|GPU|NVSwitch)_\d+)")},
      Part{"DIMM", Pattern(R"((?i)DIMM[ _=]?[a-z]?\d+)")},
      Part{"PSU", Pattern(R"((?i)\b(?:PSU?|power supply(?: unit)?)[ _]?\d+)")},
      Part{"slot", Pattern(R"((?i)\bslot[ _=]?\d+)")},
      Part{"GPU", Pattern(R"((?i)\bGPU ?\d+)")},
      Part{"fan", Pattern(R"((?i)fan[ _]?\d+)")},
      Part{"CPU", Pattern(R"((?i)\b(?:CPU|processor)[ _]?\d+)")},
  };
  if (!has_digit(text)) return "";
  if (std::string address = address_in(text); !address.empty()) return address;
  for (const Part& part : parts) {
    const auto name = part.pattern.find(text);
    if (!name) continue;
    return part.label.empty() ? std::string(*name)
                              : fmt::format("{} {}", part.label, number_of(*name, part.label));
  }
  return "";
}

}  // namespace backstay
