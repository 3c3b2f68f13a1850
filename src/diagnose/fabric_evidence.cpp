#include "diagnose/fabric_evidence.h"

#include <algorithm>

namespace backstay {
namespace {

constexpr std::size_t kMaxEvidence = 24;

// Lines too weak to show a fault alone.
void cite_hints(const FabricMap& map, FabricPort port, Incident& incident) {
  for (const auto* glyph : {"ib.port.down", "ib.port.counters", "ib.sm.link_errors", "ib.sm.no_answer",
                            "ib.sm.port_down", "ib.sm.port_removed"}) {
    const auto lines = map.lines_at(port, glyph);
    const auto found = std::ranges::find_if(lines, [&](const FabricLine& line) {
      return !line.remark->has_date() || !incident.start ||
             line.when().is_near({*incident.start, incident.end.value_or(*incident.start)},
                                 std::chrono::hours(1));
    });
    if (found != lines.end()) cite(*found, incident);
  }
}

}  // namespace

void cite(const FabricLine& line, Incident& incident) {
  const Remark& remark = *line.remark;
  const auto is_same = [&](const Evidence& other) {
    return other.line == remark.line && other.file == line.source->origin.name;
  };
  if (incident.evidence.size() >= kMaxEvidence || std::ranges::any_of(incident.evidence, is_same)) return;
  incident.evidence.push_back({.host = incident.host,
                               .file = line.source->origin.name,
                               .line = remark.line,
                               .text = remark.text,
                               .glyph = remark.glyph->name,
                               .time = remark.has_date() ? std::optional(line.when().first) : std::nullopt,
                               .count = remark.count});
}

void say(std::string& text, std::string_view more) {
  if (!text.empty() && !more.empty()) text.push_back(' ');
  text.append(more);
}

std::string ends_of(const FabricMap& map, FabricPort port) {
  const FarEnd* far = map.far_end(port);
  return far != nullptr ? fmt::format("{} and {}", map.name_of(port), map.name_of(far->port))
                        : map.name_of(port);
}

void add_link_findings(const FabricFaults& faults, FabricPort port, Incident& incident) {
  const FabricMap& map = faults.map;
  for (const LinkFault& fault : faults.links) {
    if (fault.port != port) continue;
    say(incident.cause, fault.detail);
    cite(fault.lines.front(), incident);
    cite(fault.lines.back(), incident);
  }
  const auto is_one_port = [&](FabricPort at) { return at.number != 0 || !map.nodes()[at.node].is_switch; };
  if (is_one_port(port)) cite_hints(map, port, incident);
  const FarEnd* far = map.far_end(port);
  if (far == nullptr) return;
  for (const FabricLine& line : far->because) cite(line, incident);
  if (is_one_port(far->port)) cite_hints(map, far->port, incident);
}

}  // namespace backstay
