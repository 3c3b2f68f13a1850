#include "diagnose/fabric_traps.h"

#include <algorithm>
#include <set>

#include "diagnose/fabric_guess.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Whether some line says which link of the switch changed.
bool is_explained(const FabricMap& map, const FabricLine& trap) {
  const auto explains = [&](const FabricLine& line) {
    if (!line.when().is_near(trap.when(), kSweepTime)) return false;
    const FarEnd* far = map.far_end(line.port);
    return far == nullptr || far->port.node == trap.port.node || line.port.node == trap.port.node;
  };
  return std::ranges::any_of(
      std::array{"ib.sm.port_removed", "ib.sm.port_found", "ib.sm.port_down"}, [&](const char* glyph) {
        return std::ranges::any_of(map.around(glyph, trap.when(), kSweepTime), explains);
      });
}

// Whether a host that may be on this switch logged the change itself.
bool a_host_logged(const FabricMap& map, const TimesByHost& own_drops, const FabricLine& trap) {
  const auto may_be_here = [&](FabricPort adapter) {
    const FarEnd* far = map.far_end(adapter);
    return far == nullptr || far->port.node == trap.port.node;
  };
  return std::ranges::any_of(own_drops, [&](const auto& entry) {
    if (!is_in(entry.second, trap, kSweepTime)) return false;
    const auto adapters = map.adapters_of(entry.first);
    return adapters.empty() || std::ranges::any_of(adapters, may_be_here);
  });
}

bool keep_time(const FabricLines& ours, const FabricLines& theirs) {
  std::vector<TimeSpan> times;
  for (const FabricLine& line : ours) times.push_back(line.when());
  const auto together =
      std::ranges::count_if(theirs, [&](const FabricLine& line) { return is_in(times, line, 2s); });
  return count_of(theirs) >= 2 && together * 2 > std::ssize(theirs);
}

// How often either end is known to have gone down, or to have come close.
std::int64_t signs_of_trouble(const FabricMap& map, FabricPort port) {
  const FarEnd* far = map.far_end(port);
  std::int64_t signs = 0;
  for (const FabricPort end : {port, far != nullptr ? far->port : port}) {
    if (far != nullptr && !map.lines_at(end, "ib.port.down").empty())
      signs = std::max<std::int64_t>(signs, 2);
    if (!map.lines_at(end, "ib.sm.link_errors").empty()) signs = std::max<std::int64_t>(signs, 2);
    for (const FabricLine& line : map.lines_at(end, "ib.port.counters"))
      signs = std::max(signs, line.remark->values.number("LinkDownedCounter").value_or(0));
  }
  return signs;
}

// Of a switch's links, or of those to `other`, the one that stands out; or else the switch itself.
FabricPort likeliest_link(const FabricMap& map, std::size_t node, std::optional<std::size_t> other) {
  std::vector<std::pair<std::int64_t, FabricPort>> links;
  for (const FabricPort port : map.ports_of(node)) {
    const FarEnd* far = map.far_end(port);
    if (!other || (far != nullptr && far->port.node == *other))
      links.emplace_back(signs_of_trouble(map, port), port);
  }
  std::ranges::sort(links, std::greater());
  if (links.empty()) return {node};
  const bool is_only = other && links.size() == 1;
  const bool stands_out = links[0].first >= 2 && (links.size() == 1 || links[0].first / 2 >= links[1].first);
  return is_only || stands_out ? main_end(map, links[0].second) : FabricPort{node};
}

}  // namespace

std::vector<LinkFault> find_restless_switches(const FabricMap& map, const TimesByHost& own_drops) {
  std::map<std::size_t, FabricLines> traps;
  for (std::size_t node = 0; node < map.nodes().size(); ++node) {
    auto own = in_order_once(traps_of(map, node));
    std::erase_if(own, [&](const FabricLine& trap) { return is_explained(map, trap); });
    if (!own.empty()) traps[node] = std::move(own);
  }
  std::vector<LinkFault> faults;
  std::set<std::size_t> done;
  for (const auto& entry : traps) {
    const FabricLines& own = entry.second;
    if (!comes_often(own, 4, 15min) || !done.insert(entry.first).second ||
        a_host_logged(map, own_drops, own.front()))
      continue;
    LinkFault fault{
        .glyph = "ib.link_flap",
        .lines = own,
        .detail = fmt::format("The switch reported {} changes of a link's state.", count_of(own))};
    const auto twin = std::ranges::find_if(traps, [&](const auto& other) {
      return !done.contains(other.first) && keep_time(own, other.second);
    });
    fault.port =
        likeliest_link(map, entry.first, twin != traps.end() ? std::optional(twin->first) : std::nullopt);
    if (twin != traps.end()) {
      fault.detail += fmt::format(" So did {} at the same times.", map.name_of({twin->first}));
      fault.lines.push_back(twin->second.front());
      done.insert(twin->first);
    }
    faults.push_back(std::move(fault));
  }
  return faults;
}

}  // namespace backstay
