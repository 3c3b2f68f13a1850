#include "diagnose/fabric_line.h"

#include <algorithm>

namespace backstay {

using namespace std::chrono_literals;

std::uint64_t count_of(const FabricLines& lines) {
  std::uint64_t count = 0;
  for (const FabricLine& line : lines) count += line.remark->count;
  return count;
}

bool comes_often(const FabricLines& lines, std::uint64_t times, Duration within) {
  for (auto first = lines.begin(); first != lines.end(); ++first) {
    const auto is_later = [&](const FabricLine& line) {
      return line.when().first > first->when().first + within;
    };
    if (count_of({first, std::find_if(first, lines.end(), is_later)}) >= times) return true;
  }
  return false;
}

FabricLines in_order_once(FabricLines lines) {
  std::ranges::stable_sort(lines, {}, [](const FabricLine& line) { return line.when().first; });
  const auto copies = std::ranges::unique(lines, [](const FabricLine& a, const FabricLine& b) {
    return a.source != b.source && a.when().is_near(b.when(), 1s);
  });
  lines.erase(copies.begin(), copies.end());
  return lines;
}

bool is_in(const std::vector<TimeSpan>& spans, const FabricLine& line, Duration slack) {
  return std::ranges::any_of(spans, [&](const TimeSpan& span) { return span.is_near(line.when(), slack); });
}

}  // namespace backstay
