#include "probe/figures.h"

#include <fmt/format.h>

#include <array>

#include "base/hosts.h"
#include "base/sizes.h"
#include "base/text.h"

namespace backstay::fleet {
namespace {

template <std::size_t Count>
std::string scaled(double value, const std::array<std::string_view, Count>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < Count; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : (value < 99.95 ? 1 : 0), units.at(unit));
}

}  // namespace

std::string format_payload(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  for (; bytes > 0 && bytes % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", bytes, kUnits.at(unit));
}

std::optional<std::uint64_t> parse_payload(std::string_view text) {
  const auto bytes = parse_size_or_bytes(text);
  return bytes > 0U && bytes <= 1ULL << 40 ? bytes : std::nullopt;
}

std::string format_bandwidth(double bytes_s) {
  return scaled<5>(bytes_s, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"});
}

std::string format_seconds(double seconds) { return scaled<3>(seconds * 1e6, {"us", "ms", "s"}); }

std::string format_nodes(const std::vector<std::string>& nodes) {
  constexpr std::size_t kMostItems = 6;
  auto items = compress_host_list(nodes);
  if (items.size() <= kMostItems) return join(items, ",");
  items.resize(kMostItems);
  const std::string shown = join(items, ",");
  const auto named = expand_host_list(shown).value_or(items).size();
  return fmt::format("{} and {} more", shown, nodes.size() - named);
}

}  // namespace backstay::fleet
