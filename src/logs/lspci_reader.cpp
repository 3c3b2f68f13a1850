#include "logs/lspci_reader.h"

#include <algorithm>
#include <array>

#include "logs/scanner.h"

namespace backstay {
namespace {

// The BMC's own display adapter is also a VGA controller, so the vendor counts too.
bool is_gpu(std::string_view text) {
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return contains(text, part); });
  };
  return has_any({"3D controller", "VGA compatible", "Display controller", "Processing accelerators",
                  " 0300: ", " 0302: ", " 0380: ", " 1200: "}) &&
         has_any({"NVIDIA", "AMD", "10de:", "1002:"});
}

// "Bus: primary=00, secondary=01, subordinate=03"
std::optional<BusRange> parse_buses(std::string_view detail) {
  Scanner s{detail};
  if (!s.skip("Bus: primary=") || s.take(2).empty() || !s.skip(", secondary=")) return std::nullopt;
  const auto first = parse_u64(s.take(2), 16);
  const auto last = s.skip(", subordinate=") ? parse_u64(s.take(2), 16) : std::nullopt;
  if (!first || !last) return std::nullopt;
  return BusRange{static_cast<std::uint8_t>(*first), static_cast<std::uint8_t>(*last)};
}

}  // namespace

bool LspciReader::is_device_line(std::string_view text) {
  if (text.empty() || !is_hex(text.front())) return false;
  Scanner s{text};
  const auto address = s.word();
  return address.size() >= 7 && address[address.size() - 2] == '.' && parse_pci_address(address) &&
         (contains(s.rest, ": ") || s.rest.starts_with(" \""));
}

bool LspciReader::claim(const Line& line) {
  if (is_device_line(line.text)) {
    finish();
    text_ = line.text;
    line_number_ = line.number;
    // A device that no longer answers reads as all ones.
    dead_ = contains(text_, "(rev ff)") || contains(text_, " -rff");
    return true;
  }
  if (text_.empty() || line.text.empty() || !is_space(line.text.front())) {
    finish();
    return false;
  }
  const auto detail = trim(line.text);
  dead_ |= detail.starts_with("!!! Unknown header type 7f");
  if (const auto buses = parse_buses(detail)) buses_ = buses;
  return true;
}

void LspciReader::finish() {
  if (text_.empty()) return;
  Record record{
      .line = {text_, line_number_}, .message = text_, .buses = buses_, .channel = Channel::kPciTree};
  if (is_gpu(text_)) {
    record.id = dead_ ? kLspciDeadGpu : kLspciGpu;
  } else if (dead_) {
    record.id = kLspciDeadDevice;
  }
  context().emit(record);
  text_.clear();
  buses_.reset();
}

}  // namespace backstay
