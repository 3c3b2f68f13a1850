#include "diagnose/timeline.h"

#include <set>

namespace backstay {

std::span<const Tick> densest(std::span<const Tick> ticks, Duration width) {
  std::span<const Tick> best;
  for (std::size_t first = 0, last = 0; last < ticks.size(); ++last) {
    while (ticks[last].time - ticks[first].time > width) ++first;
    if (last + 1 - first > best.size()) best = ticks.subspan(first, last + 1 - first);
  }
  return best;
}

std::vector<Tick> take_densest(std::vector<Tick>& ticks, Duration width) {
  const auto run = densest(ticks, width);
  std::vector<Tick> taken(run.begin(), run.end());
  if (taken.empty()) return taken;
  std::erase_if(ticks, [&](const Tick& tick) {
    return tick.time >= taken.front().time && tick.time <= taken.back().time + width;
  });
  return taken;
}

std::vector<Time> times_of(std::span<const Tick> ticks) {
  std::vector<Time> times;
  times.reserve(ticks.size());
  for (const Tick& tick : ticks) times.push_back(tick.time);
  return times;
}

std::size_t count_hosts(std::span<const Tick> ticks) {
  std::set<std::size_t> hosts;
  for (const Tick& tick : ticks) hosts.insert(tick.host);
  return hosts.size();
}

}  // namespace backstay
