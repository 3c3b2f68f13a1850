#include "diagnose/fabric_guess.h"

#include <algorithm>
#include <set>

#include "base/hosts.h"

namespace backstay {
namespace {

using Ports = std::vector<FabricPort>;

// While much of the fabric changes, being at the same time says nothing.
constexpr std::size_t kMaxWitnesses = 256;

// The one place whose lines fall with the most drops, if that is at least half of them.
std::optional<FarEnd> best_witness(const FabricMap& map, std::initializer_list<std::string_view> glyphs,
                                   const std::vector<TimeSpan>& drops) {
  struct Tally {
    std::set<std::size_t> drops;
    FabricLines lines;
  };
  std::map<FabricPort, Tally> tallies;
  for (const auto glyph : glyphs) {
    for (std::size_t i = 0; i < drops.size(); ++i) {
      const auto lines = map.around(glyph, drops[i], kSweepTime);
      if (lines.size() > kMaxWitnesses) continue;
      for (const FabricLine& line : lines) {
        if (!line.when().is_near(drops[i], kSweepTime) || map.far_end(line.port) != nullptr) continue;
        tallies[line.port].drops.insert(i);
        tallies[line.port].lines.push_back(line);
      }
    }
  }
  const auto score = [](const auto& entry) { return entry.second.drops.size(); };
  const auto best = std::ranges::max_element(tallies, {}, score);
  if (best == tallies.end() || score(*best) * 2 < drops.size() ||
      std::ranges::count(tallies, score(*best), score) > 1)
    return std::nullopt;
  return FarEnd{best->first, {best->second.lines.front()}, true};
}

// Hosts are mostly cabled in the order of their names.
bool lies_between_neighbours(const FabricMap& map, FabricPort port, std::string_view host) {
  const auto neighbour = [&](int step) {
    const FarEnd* end = map.far_end({port.node, port.number + step});
    return end != nullptr ? std::string_view(map.nodes()[end->port.node].host) : std::string_view();
  };
  return !neighbour(-1).empty() && natural_less(neighbour(-1), host) && natural_less(host, neighbour(1));
}

bool has_bounced(const FabricMap& map, FabricPort port) {
  return !map.lines_at(port, "ib.sm.link_errors").empty() ||
         std::ranges::any_of(map.lines_at(port, "ib.port.counters"), [](const FabricLine& line) {
           return line.remark->values.number("LinkDownedCounter") > 1;
         });
}

template <typename Predicate>
Ports unlinked_ports(const FabricMap& map, std::optional<std::size_t> node, Predicate accepts) {
  Ports ports;
  const auto& lines = map.lines();
  for (auto at = lines.lower_bound({node.value_or(0)}); at != lines.end(); ++at) {
    const FabricPort port = at->first;
    if (node && port.node != *node) break;
    if (port.number != 0 && map.far_end(port) == nullptr && accepts(port)) ports.push_back(port);
  }
  return ports;
}

std::optional<FabricPort> likeliest_port(const FabricMap& map, std::optional<std::size_t> node,
                                         std::string_view host) {
  const Ports bounced = unlinked_ports(map, node, [&](FabricPort port) { return has_bounced(map, port); });
  if (bounced.size() == 1) return bounced.front();
  Ports down =
      unlinked_ports(map, node, [&](FabricPort port) { return !map.lines_at(port, "ib.port.down").empty(); });
  if (down.size() > 1)
    std::erase_if(down, [&](FabricPort port) { return !lies_between_neighbours(map, port, host); });
  return down.size() == 1 ? std::optional(down.front()) : std::nullopt;
}

}  // namespace

FabricLines traps_of(const FabricMap& map, std::size_t node) {
  auto traps = map.lines_at({node}, "ib.sm.link_change");
  return traps.empty() ? map.lines_at({node}, "ib.sm.notice") : traps;
}

std::optional<FarEnd> guess_switch_port(const FabricMap& map, std::string_view host,
                                        const std::vector<TimeSpan>& drops) {
  if (auto end = best_witness(map, {"ib.sm.port_down"}, drops)) return end;
  auto end = best_witness(map, {"ib.sm.link_change", "ib.sm.notice"}, drops);
  const auto port = likeliest_port(map, end ? std::optional(end->port.node) : std::nullopt, host);
  if (!port) return end;
  FabricLines because = end ? end->because : FabricLines();
  because.push_back(map.lines().at(*port).front());
  return FarEnd{*port, because, true};
}

Ports free_ports(const FabricMap& map, std::size_t node) {
  return unlinked_ports(map, node,
                        [&](FabricPort port) { return !map.lines_at(port, "ib.port.down").empty(); });
}

}  // namespace backstay
