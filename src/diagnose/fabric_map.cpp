#include "diagnose/fabric_map.h"

#include <algorithm>

#include "base/hosts.h"

namespace backstay {
namespace {

struct Told {
  const Story* story = nullptr;
  FabricLine line;
  std::optional<std::size_t> node;
  std::optional<std::size_t> peer;
};

std::vector<Told> fabric_remarks(const std::vector<Story>& stories) {
  std::vector<Told> all;
  for (const Story& story : stories) {
    for (const Source& source : story.sources) {
      for (const Remark& remark : source.remarks) {
        if (remark.glyph->subject == Subject::kFabric) all.push_back({&story, {&source, &remark}});
      }
    }
  }
  return all;
}

bool is_about_switch(const Remark& remark) {
  // An adapter has at most two ports.
  return remark.is("ib.sm.link_change") || remark.is("ib.sm.notice") || remark.is("ib.sm.port_down") ||
         remark.values.number("port") > 2;
}

void identify(std::vector<Told>& all, FabricNodes& nodes) {
  for (const bool with_guid : {true, false}) {
    for (Told& told : all) {
      const Values& values = told.line.remark->values;
      FabricNode node = FabricNodes::told_by(values);
      node.is_switch |= is_about_switch(*told.line.remark);
      if ((node.guid != 0) == with_guid) told.node = nodes.add(node);
      FabricNode peer = FabricNodes::told_by(values, "peer_");
      peer.is_switch |= values.number("peer_port") > 2 || values.text("kind") == "adapter";
      if ((peer.guid != 0) == with_guid) told.peer = nodes.add(peer);
    }
  }
}

}  // namespace

FabricMap::FabricMap(const std::vector<Story>& stories) {
  auto all = fabric_remarks(stories);
  if (all.empty()) return;
  identify(all, nodes_);
  for (const Told& told : all) {
    if (!told.node || !told.line.is("ib.adapter")) continue;
    nodes_[*told.node].host = told.story->host;
    nodes_[*told.node].device = told.line.remark->component;
  }
  nodes_.read_descriptions();
  name_hosts(stories);
  for (Told& told : all) {
    const Values& values = told.line.remark->values;
    if (told.node) {
      told.line.port = port_of(*told.node, values.number("port"));
      lines_[told.line.port].push_back(told.line);
    }
    by_glyph_[told.line.remark->glyph->name].push_back(told.line);
    Duration& longest = longest_[told.line.remark->glyph->name];
    longest = std::max(longest, told.line.remark->last - told.line.remark->first);
    if (told.node && told.peer)
      link(told.line.port, {port_of(*told.peer, values.number("peer_port")), {told.line}});
  }
  for (auto& [glyph, lines] : by_glyph_)
    std::ranges::stable_sort(lines, {}, [](const FabricLine& line) { return line.when().first; });
}

// Spells each host as its own logs do.
void FabricMap::name_hosts(const std::vector<Story>& stories) {
  std::map<std::string, std::string_view> spellings;
  for (const Story& story : stories) spellings.emplace(short_host_name(story.host), story.host);
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    std::string& host = nodes_[i].host;
    if (host.empty()) continue;
    adapters_.emplace(short_host_name(host), i);
    if (const auto known = spellings.find(short_host_name(host)); known != spellings.end())
      host = known->second;
  }
}

FabricPort FabricMap::port_of(std::size_t node, std::optional<std::int64_t> number) const {
  return {node, nodes_[node].is_switch ? number.value_or(0) : 0};
}

FabricLines FabricMap::lines_at(FabricPort port, std::string_view glyph) const {
  FabricLines found;
  if (const auto at = lines_.find(port); at != lines_.end())
    std::ranges::copy_if(at->second, std::back_inserter(found),
                         [&](const auto& line) { return line.is(glyph); });
  return found;
}

std::span<const FabricLine> FabricMap::all(std::string_view glyph) const {
  const auto found = by_glyph_.find(glyph);
  return found != by_glyph_.end() ? std::span(found->second) : std::span<const FabricLine>();
}

std::span<const FabricLine> FabricMap::around(std::string_view glyph, TimeSpan when, Duration slack) const {
  const auto lines = all(glyph);
  if (lines.empty()) return lines;
  const auto start = [](const FabricLine& line) { return line.when().first; };
  const auto first = std::ranges::lower_bound(lines, when.first - slack - longest_.at(glyph), {}, start);
  return {first, std::ranges::upper_bound(first, lines.end(), when.last + slack, {}, start)};
}

const FarEnd* FabricMap::far_end(FabricPort port) const {
  const auto found = far_ends_.find(port);
  return found != far_ends_.end() ? &found->second : nullptr;
}

void FabricMap::link(FabricPort port, const FarEnd& end) {
  const auto is_one_port = [&](FabricPort at) { return at.number != 0 || !nodes_[at.node].is_switch; };
  if (is_one_port(end.port)) far_ends_.try_emplace(end.port, FarEnd{port, end.because, end.is_guess});
  if (is_one_port(port)) far_ends_.try_emplace(port, end);
}

std::set<FabricPort> FabricMap::ports_of(std::size_t node) const {
  std::set<FabricPort> ports;
  const auto take = [&](const auto& by_port) {
    for (auto at = by_port.upper_bound({node}); at != by_port.end() && at->first.node == node; ++at)
      ports.insert(at->first);
  };
  take(lines_);
  take(far_ends_);
  return ports;
}

std::vector<FabricPort> FabricMap::adapters_of(std::string_view host) const {
  std::vector<FabricPort> ports;
  for (auto [own, end] = adapters_.equal_range(short_host_name(host)); own != end; ++own)
    ports.push_back({own->second});
  return ports;
}

std::string FabricMap::name_of(FabricPort port) const {
  const FabricNode& node = nodes_[port.node];
  const std::string name = (node.is_switch ? "switch " : "") + to_string(node);
  return port.number == 0 ? name : fmt::format("{} port {}", name, port.number);
}

}  // namespace backstay
