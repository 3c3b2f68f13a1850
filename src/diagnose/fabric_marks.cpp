#include <algorithm>
#include <set>

#include "diagnose/fabric.h"
#include "diagnose/fabric_faults.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// The subnet manager and a host may keep different zones.
constexpr Duration kAnyZone = 15h;

class Marker {
 public:
  Marker(const std::vector<Story>& stories, const Catalog& catalog) : stories_(stories), catalog_(catalog) {}

  void mark(const FabricFaults& faults) {
    const auto host_of = [&](FabricPort port) -> const std::string& {
      return faults.map.nodes()[port.node].host;
    };
    for (const SwitchLoss& loss : faults.losses) {
      for (const FabricLine& line : loss.adapters) add(host_of(line.port), "ib.switch_lost", line);
    }
    // One cable is one incident: a flap tells its time, and the other signs become its evidence.
    std::set<FabricPort> marked;
    for (const LinkFault& fault : faults.links) {
      const std::string& host = host_of(fault.port);
      if (!marked.insert(fault.port).second || logged_it_too(host, fault.lines.front())) continue;
      for (const FabricLine& line : fault.lines) add(host, fault.glyph, line);
    }
    for (const FabricLine& line : faults.lone_drops) {
      if (find(host_of(line.port)) != nullptr) add(host_of(line.port), "ib.port_lost", line);
    }
  }

  std::map<std::string, std::vector<Source>> take() { return std::move(sources_); }

 private:
  const Story* find(std::string_view host) const {
    const auto found = std::ranges::lower_bound(stories_, host, {}, &Story::host);
    return found != stories_.end() && found->host == host ? &*found : nullptr;
  }

  // Whether the host's own logs already make an incident of the link.
  bool logged_it_too(std::string_view host, const FabricLine& line) const {
    const Story* story = find(host);
    for (const Source& source : story != nullptr ? std::span(story->sources) : std::span<const Source>()) {
      std::map<std::string_view, std::uint64_t> drops;
      for (const Burst& burst : source.bursts) {
        if (burst.glyph->name != "ib.link_down" || burst.glyph->limit == 0) continue;
        const bool comparable = source.has_dates() && line.remark->has_date();
        if (comparable &&
            !line.when().is_near({source.aligned(burst.first), source.aligned(burst.last)}, kAnyZone))
          continue;
        drops[burst.component] += burst.count;
        if (drops[burst.component] >= burst.glyph->limit) return true;
      }
    }
    return false;
  }

  void add(const std::string& host, std::string_view glyph, const FabricLine& line) {
    if (host.empty()) return;
    const Remark& remark = *line.remark;
    auto& sources = sources_[host];
    if (sources.empty() || sources.back().origin.name != line.source->origin.name ||
        sources.back().clock != remark.clock) {
      sources.push_back({.origin = line.source->origin,
                         .host = host,
                         .channel = Channel::kTool,
                         .clock = remark.clock,
                         .first = remark.first,
                         .last = remark.last,
                         .shift = line.source->shift});
    }
    Source& source = sources.back();
    source.records += remark.count;
    source.first = std::min(source.first, remark.first);
    source.last = std::max(source.last, remark.last);
    // With no component it can join what the kernel logged under a PCI address.
    source.bursts.push_back({.glyph = built_in_glyph(catalog_.glyphs(), glyph),
                             .count = remark.count,
                             .first = remark.first,
                             .last = remark.last,
                             .line = remark.line,
                             .text = remark.text});
  }

  const std::vector<Story>& stories_;
  const Catalog& catalog_;
  std::map<std::string, std::vector<Source>> sources_;  // by host
};

}  // namespace

void mark_fabric_faults(std::vector<Story>& stories, const Catalog& catalog) {
  Marker marker(stories, catalog);
  marker.mark(judge_fabric(stories));
  const auto known = std::ssize(stories);
  for (auto& [host, sources] : marker.take()) {
    const auto end = stories.begin() + known;
    const auto found = std::ranges::lower_bound(stories.begin(), end, host, {}, &Story::host);
    Story& story = found != end && found->host == host ? *found : stories.emplace_back(Story{.host = host});
    std::ranges::move(sources, std::back_inserter(story.sources));
  }
  std::ranges::inplace_merge(stories, stories.begin() + known, {}, &Story::host);
}

}  // namespace backstay
