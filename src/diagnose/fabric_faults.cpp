#include "diagnose/fabric_faults.h"

#include <algorithm>

#include "diagnose/fabric_guess.h"
#include "diagnose/fabric_traps.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRemoved = "ib.sm.port_removed";
// Firmware and then the driver each take a link down as a host starts.
constexpr std::uint64_t kMostDropsInRestart = 3;

class Judge {
 public:
  Judge(const std::vector<Story>& stories, FabricFaults& faults) : faults_(faults), map_(faults.map) {
    for (const Story& story : stories) {
      for (const Source& source : story.sources) note_times(story.host, source);
    }
  }

  void run() {
    find_losses();
    place_adapters();
    find_flaps();
    std::ranges::move(find_restless_switches(map_, own_drops_), std::back_inserter(faults_.links));
    std::ranges::move(judge_link_quality(map_), std::back_inserter(faults_.links));
  }

 private:
  void note_times(std::string_view host, const Source& source) {
    for (const Burst& burst : source.bursts) {
      const TimeSpan when{source.aligned(burst.first), source.aligned(burst.last)};
      const auto& name = burst.glyph->name;
      if (name == "ib.sm.cut_off") cut_off_.push_back(when);
      if (name == "ib.link_down") own_drops_[host].push_back(when);
      if (name == kKernelStart) restarts_[host].push_back({when.first - 10min, when.last + 3min});
      if (name == kOsShutdown) restarts_[host].push_back({when.first - 1min, when.last + 5min});
    }
  }

  bool is_switch(FabricPort port) const { return map_.nodes()[port.node].is_switch; }

  // Whether the port is on the lost switches or leads to one, or may.
  bool goes_with(const SwitchLoss& loss, const FabricLine& line) const {
    const FarEnd* far = map_.far_end(line.port);
    const Time time = line.when().first;
    if (!loss.when.is_near({time, time}, far != nullptr || is_switch(line.port) ? kSweepTime : 2s))
      return false;
    return far == nullptr || std::ranges::any_of(loss.switches, [&](const FabricLine& lost) {
             return lost.port.node == far->port.node || lost.port.node == line.port.node;
           });
  }

  void find_losses() {
    auto& losses = faults_.losses;
    for (const FabricLine& line : map_.all(kRemoved)) {
      if (!is_switch(line.port) || is_in(cut_off_, line, kSweepTime)) continue;
      if (losses.empty() || !losses.back().when.is_near(line.when(), kSweepTime))
        losses.push_back({line.when()});
      losses.back().when.last = std::max(losses.back().when.last, line.when().last);
      losses.back().switches.push_back(line);
    }
    for (SwitchLoss& loss : losses) {
      std::ranges::copy_if(
          map_.around(kRemoved, loss.when, kSweepTime), std::back_inserter(loss.adapters),
          [&](const FabricLine& line) { return !is_switch(line.port) && goes_with(loss, line); });
    }
  }

  bool is_restart(FabricPort adapter, const FabricLine& drop) {
    const std::string& host = map_.nodes()[adapter.node].host;
    if (host.empty() || drop.remark->count > kMostDropsInRestart) return false;
    const auto left_too = [&](FabricPort other) {
      return other != adapter &&
             std::ranges::any_of(map_.lines_at(other, kRemoved), [&](const FabricLine& line) {
               return std::chrono::abs(line.when().first - drop.when().first) <= kSweepTime;
             });
    };
    return is_in(restarts_[host], drop, 0s) || std::ranges::any_of(map_.adapters_of(host), left_too);
  }

  // As one end saw them, less those that a lost switch or a restart explains.
  FabricLines drops_at(FabricPort port) {
    auto drops = in_order_once(map_.lines_at(port, is_switch(port) ? "ib.sm.port_down" : kRemoved));
    const FabricPort end = main_end(map_, port);
    std::erase_if(drops, [&](const FabricLine& drop) {
      return is_in(cut_off_, drop, kSweepTime) || (!is_switch(end) && is_restart(end, drop)) ||
             std::ranges::any_of(faults_.losses,
                                 [&](const SwitchLoss& loss) { return goes_with(loss, drop); });
    });
    return drops;
  }

  static bool is_flapping(const FabricLines& drops) {
    return comes_often(drops, 2, 15min) || comes_often(drops, 3, 6h);
  }

  void place_adapters() {
    for (const auto& [port, lines] : map_.lines()) {
      if (is_switch(port) || map_.far_end(port) != nullptr) continue;
      const std::string& host = map_.nodes()[port.node].host;
      const auto drops = in_order_once(map_.lines_at(port, kRemoved));
      if (!is_flapping(drops) && (drops.empty() || !own_drops_.contains(host))) continue;
      std::vector<TimeSpan> times;
      for (const FabricLine& drop : drops) times.push_back(drop.when());
      if (const auto end = guess_switch_port(map_, host, times)) map_.link(port, *end);
    }
  }

  // A link may be back before the sweep that would remove its adapter, so the end that saw more counts.
  void find_flaps() {
    std::map<FabricPort, FabricLines> by_link;
    for (const auto& [port, lines] : map_.lines()) {
      auto drops = drops_at(port);
      if (drops.empty()) continue;
      FabricLines& most = by_link[main_end(map_, port)];
      if (count_of(drops) > count_of(most)) most = std::move(drops);
    }
    for (const auto& [port, drops] : by_link) {
      if (is_flapping(drops)) {
        faults_.links.push_back(
            {port, "ib.link_flap", drops,
             fmt::format("The subnet manager saw it go down {} times.", count_of(drops))});
      } else if (!is_switch(port)) {
        std::ranges::copy(drops, std::back_inserter(faults_.lone_drops));
      }
    }
  }

  FabricFaults& faults_;
  FabricMap& map_;
  std::vector<TimeSpan> cut_off_;  // the subnet manager itself was, and saw everything leave
  TimesByHost restarts_;
  TimesByHost own_drops_;  // in each host's own logs
};

}  // namespace

FabricFaults judge_fabric(const std::vector<Story>& stories) {
  FabricFaults faults{FabricMap(stories)};
  if (!faults.map.empty()) Judge(stories, faults).run();
  return faults;
}

}  // namespace backstay
