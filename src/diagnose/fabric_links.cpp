#include "diagnose/fabric_links.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace backstay {
namespace {

// The counters run from when they were last cleared, through every restart of the host and every cable's
// insertion. Waits and discards tell of congestion, or of a fault elsewhere.
constexpr std::pair<std::string_view, std::int64_t> kCounterLimits[] = {
    {"LinkDownedCounter", 10}, {"SymbolErrorCounter", 100},     {"LinkErrorRecoveryCounter", 10},
    {"PortRcvErrors", 1000},   {"LocalLinkIntegrityErrors", 5}, {"ExcessiveBufferOverrunErrors", 5}};

// Where all hosts have been restarted twenty times, all links have gone down as often.
std::int64_t usual_downs(const FabricMap& map) {
  std::vector<std::int64_t> counts;
  std::set<FabricPort> links;
  for (const FabricLine& line : map.all("ib.port.counters")) {
    const auto downs = line.remark->values.number("LinkDownedCounter");
    if (downs && links.insert(main_end(map, line.port)).second) counts.push_back(*downs);
  }
  if (counts.size() < 5) return 0;
  std::ranges::sort(counts);
  return counts[counts.size() / 2];
}

std::vector<std::string> high_counters(const Values& values, std::int64_t usual) {
  std::vector<std::string> high;
  for (const auto& [name, limit] : kCounterLimits) {
    const auto count = values.number(name).value_or(0);
    if (count >= limit && (name != "LinkDownedCounter" || count / 3 >= usual))
      high.push_back(fmt::format("{} {}", name, with_commas(static_cast<std::uint64_t>(count))));
  }
  return high;
}

double speed_of(const FabricLine& line) {
  return parse_double(line.remark->values.text("speed")).value_or(0);
}

class Widths {
 public:
  explicit Widths(const FabricMap& map) {
    std::vector<double> speeds;
    for (const FabricLine& line : map.all("ib.port.link")) {
      ports_[{line.port.node, line.remark->values.number("width").value_or(0)}].insert(line.port.number);
      if (speed_of(line) > 0) speeds.push_back(speed_of(line));
    }
    std::ranges::sort(speeds);
    if (!speeds.empty()) usual_speed_ = speeds[speeds.size() / 2];
  }

  // Empty if the link is as it should be.
  std::string shortfall(const FabricLine& line) const {
    const Values& values = line.remark->values;
    const auto could_be = values.text("could_be");
    const auto width = values.number("width").value_or(0);
    // A split port runs at 2X, but has a twin.
    const bool is_odd = count(line.port.node, width) == 1 && count(line.port.node, 4) >= 2;
    if ((width == 1 || width == 2) && (contains(could_be, "X") || is_odd))
      return fmt::format("It runs at width {}X.", width);
    if (contains(could_be, "Gbps") && speed_of(line) > 0 && speed_of(line) < usual_speed_)
      return fmt::format("Its lanes run at {} Gbps, and most others at {}.", speed_of(line), usual_speed_);
    return "";
  }

 private:
  std::size_t count(std::size_t node, std::int64_t width) const {
    const auto found = ports_.find({node, width});
    return found != ports_.end() ? found->second.size() : 0;
  }

  std::map<std::pair<std::size_t, std::int64_t>, std::set<std::int64_t>> ports_;  // by node and width
  double usual_speed_ = 0;
};

}  // namespace

FabricPort main_end(const FabricMap& map, FabricPort port) {
  const FarEnd* far = map.far_end(port);
  if (far == nullptr || !map.nodes()[port.node].is_switch) return port;
  return map.nodes()[far->port.node].is_switch ? std::min(port, far->port) : far->port;
}

std::vector<LinkFault> judge_link_quality(const FabricMap& map) {
  std::vector<LinkFault> faults;
  std::set<std::pair<FabricPort, std::string_view>> found;
  const auto add = [&](std::string_view glyph, const FabricLines& lines, std::string detail) {
    const FabricPort port = main_end(map, lines.front().port);
    if (found.emplace(port, lines.front().remark->glyph->name).second)
      faults.push_back({port, glyph, lines, std::move(detail)});
  };
  for (const FabricLine& line : map.all("ib.sm.port_disabled"))
    add("ib.link_errors", {line}, "The subnet manager shut it off for its errors.");
  for (const auto& [port, lines] : map.lines()) {
    const auto traps = map.lines_at(port, "ib.sm.link_errors");
    std::uint64_t count = 0;
    for (const FabricLine& trap : traps) count += trap.remark->count;
    if (count >= 2)
      add("ib.link_errors", traps, fmt::format("It passed its threshold of errors {} times.", count));
  }
  const std::int64_t usual = usual_downs(map);
  for (const FabricLine& line : map.all("ib.port.counters")) {
    if (const auto high = high_counters(line.remark->values, usual); !high.empty())
      add("ib.link_errors", {line}, fmt::format("Its counters read {}.", join(high, ", ")));
  }
  const Widths widths(map);
  for (const FabricLine& line : map.all("ib.port.link")) {
    if (auto shortfall = widths.shortfall(line); !shortfall.empty())
      add("ib.link_degraded", {line}, std::move(shortfall));
  }
  return faults;
}

}  // namespace backstay
