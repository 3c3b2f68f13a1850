#include <algorithm>

#include "base/text.h"
#include "controller/dashboard_parts.h"
#include "probe/figures.h"
#include "view/chart.h"
#include "view/html_page.h"

namespace backstay::fleet::dashboard {
namespace {

constexpr std::size_t kMostProbes = 20;
constexpr std::size_t kMostNodes = 32;
constexpr std::size_t kFewNodes = 4;
constexpr std::size_t kMostLinks = 8;
constexpr std::size_t kLongestText = 400;
constexpr double kEndOfBar = 1.2;

// The faulty first, then the slowest.
std::vector<const ProbedNode*> worst_of(const ProbeResult& result, std::size_t most) {
  std::vector<const ProbedNode*> nodes;
  nodes.reserve(result.nodes.size());
  for (const ProbedNode& node : result.nodes) nodes.push_back(&node);
  std::ranges::stable_sort(nodes, [](const ProbedNode* a, const ProbedNode* b) {
    return std::pair(b->status, a->speed) < std::pair(a->status, b->speed);
  });
  nodes.resize(std::min(nodes.size(), most));
  return nodes;
}

Html speeds_of(const StoredProbe& probe, std::size_t most, bool with_details) {
  std::vector<std::pair<std::string, std::vector<Html>>> lines;
  for (const ProbedNode* node : worst_of(probe.result, most)) {
    std::vector<Html> cells{node_link(node->name), status_badge(node->status), {}, {}};
    if (node->speed) {
      cells[2] = Tag("span", "number")(percent_of_nominal(*node->speed));
      cells[3] = share_bar(std::clamp(*node->speed / kEndOfBar, 0.0, 1.0),
                           is_fault(node->status) ? Mark::kFailed : Mark::kFine, 1 / kEndOfBar);
    }
    if (with_details) {
      cells.push_back(node->bus_bytes_s ? Tag("span", "number")(format_bandwidth(*node->bus_bytes_s))
                                        : Html());
      cells.push_back(node->detail.empty() ? Html() : Tag("div")(abridged(node->detail, kLongestText)));
    }
    lines.emplace_back(fmt::format("probed-{}-{}", probe.id, lines.size()), std::move(cells));
  }
  if (lines.empty()) return {};
  return with_details ? rows({"Node", "Result", "Speed", "Against nominal", "Bus bandwidth", "Detail"}, lines)
                      : rows({"Node", "Result", "Speed", "Against nominal"}, lines);
}

}  // namespace

Html probe_entry(const StoredProbe& probe, Time now, bool with_nodes) {
  const ProbeResult& result = probe.result;
  Html body = Tag("p")(status_badge(result.status), " ", Tag("b")(abridged(result.summary, kLongestText)));
  body +=
      faint(Tag("span")(ago(result.time, now), fmt::format(" · {} · {}", counted(result.nodes.size(), "node"),
                                                           abridged(result.method, 80))));
  for (std::size_t i = 0; i < std::min(result.links.size(), kMostLinks); ++i) {
    const ProbedLink& link = result.links[i];
    body += Tag("div", "notice caution")(Tag("b")(abridged(link.name, 80), ": "),
                                         abridged(link.detail, kLongestText), node_links(link.nodes, 16));
  }
  if (result.links.size() > kMostLinks)
    body += faint(fmt::format("And {} more.", counted(result.links.size() - kMostLinks, "link")));
  if (with_nodes && !result.nodes.empty()) {
    const std::string summary =
        result.nodes.size() > kMostNodes ? fmt::format("The {} worst nodes", kMostNodes) : "Each node";
    body += Tag("details")(Tag("summary")(summary), speeds_of(probe, kMostNodes, true));
  } else {
    body += speeds_of(probe, kFewNodes, false);
  }
  return Tag("li", fmt::format("entry {}", tone_of(result.status)))
      .set("id", fmt::format("probe-{}", probe.id))(body);
}

Content probes_page(const Visit& visit) {
  const auto probes = visit.store.probes(kMostProbes);
  Html body = heading(Tag("h1")("Probes"));
  if (!probes) return {"Probes", body += unreadable(probes.error())};
  Html entries;
  for (const StoredProbe& probe : *probes) entries += probe_entry(probe, visit.now, true);
  body += entries.empty() ? Tag("p", "card")("No probe has tested the fabric yet. ",
                                             Tag("code")("backstay probe"), " runs one.")
                          : Tag("ul", "card entries").set("id", "probes")(entries);
  return {"Probes", body};
}

}  // namespace backstay::fleet::dashboard
