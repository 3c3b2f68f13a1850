#pragma once

#include <vector>

#include "diagnose/source.h"

namespace backstay {

// A switch traps at once, and the subnet manager's sweep follows. One that missed the trap sweeps every 10 s.
inline constexpr Duration kSweepTime = std::chrono::seconds(12);

struct FabricPort {
  std::size_t node = 0;
  std::int64_t number = 0;  // 0 for an adapter, for a switch as a whole, and where it is not known

  auto operator<=>(const FabricPort&) const = default;
};

struct TimeSpan {
  Time first;
  Time last;

  bool is_near(const TimeSpan& other, Duration slack) const {
    return first <= other.last + slack && other.first <= last + slack;
  }
};

// A remark about the fabric, with the port that it is about.
struct FabricLine {
  const Source* source = nullptr;
  const Remark* remark = nullptr;
  FabricPort port;

  bool is(std::string_view glyph) const { return remark->is(glyph); }
  TimeSpan when() const { return {source->aligned(remark->first), source->aligned(remark->last)}; }
};
using FabricLines = std::vector<FabricLine>;

std::uint64_t count_of(const FabricLines& lines);
// By time. Copies of one log, such as a rotated file and a bundle's, must not add up to a flap.
FabricLines in_order_once(FabricLines lines);
// `lines` are in the order of time.
bool comes_often(const FabricLines& lines, std::uint64_t times, Duration within);
bool is_in(const std::vector<TimeSpan>& spans, const FabricLine& line, Duration slack);

}  // namespace backstay
