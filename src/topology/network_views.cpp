#include <algorithm>
#include <map>

#include "base/hosts.h"
#include "base/text.h"
#include "formats/json_writer.h"
#include "topology/forest.h"
#include "topology/views.h"

namespace backstay::topology {
namespace {

constexpr std::size_t kMostRows = 48;
constexpr std::size_t kMostListedItems = 20;

std::string_view kind_name(const Domain& domain) {
  return kDomainKindNames.at(static_cast<std::size_t>(domain.kind));
}

std::string brief_list(const std::vector<std::string>& names) {
  auto items = compress_host_list(names);
  if (items.size() > kMostListedItems) {
    items.resize(kMostListedItems);
    items.emplace_back("...");
  }
  return join(items, ",");
}

struct TreeRows {
  const Topology& topology;
  std::size_t breadth = 0;  // the most children shown of one domain
  std::vector<std::vector<std::string>> rows{{"domain", "kind", "nodes", ""}};

  void add(const std::vector<std::size_t>& domains, const std::string& indent) {
    for (std::size_t i = 0; i < std::min(domains.size(), breadth) && rows.size() <= 2 * kMostRows; ++i) {
      const Domain& domain = topology.domains[domains[i]];
      rows.push_back({indent + domain.name, std::string(kind_name(domain)),
                      with_commas(nodes_below(topology, domains[i]).size()),
                      brief_list(node_names(topology, domain.nodes))});
      add(domain.children, indent + "  ");
    }
    if (domains.size() > breadth)
      rows.push_back(
          {fmt::format("{}and {} more", indent, with_commas(domains.size() - breadth)), "", "", ""});
  }
};

std::vector<std::vector<std::string>> tree_rows(const Topology& topology) {
  for (std::size_t breadth = kMostRows;; breadth /= 2) {
    TreeRows tree{.topology = topology, .breadth = breadth};
    tree.add(roots_of(topology), "");
    if (tree.rows.size() <= kMostRows || breadth == 1) return std::move(tree.rows);
  }
}

}  // namespace

void write_page(Page& page, const Topology& topology) {
  const auto levels = levels_of(topology);
  const std::size_t leaves = std::ranges::count(levels, 0U);
  page.paragraph(fmt::format("{} in {} {}; {}", counted(topology.nodes.size(), "node"), with_commas(leaves),
                             leaves == 1 ? "leaf" : "leaves", counted(std::ranges::max(levels) + 1, "level")),
                 Style::kBold);
  page.blank_line();
  page.table(tree_rows(topology));
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Node& node : topology.nodes) {
    if (!node.unavailable.empty()) by_reason[node.unavailable].push_back(node.name);
  }
  if (!by_reason.empty()) page.blank_line();
  for (const auto& [reason, names] : by_reason)
    page.paragraph(fmt::format("{}: {}", reason, brief_list(names)), Style::kCaution);
}

std::string to_json(const Topology& topology) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.topology/1").key("scope").string("network");
  json.key("domains").begin_array();
  for (const Domain& domain : topology.domains) {
    json.begin_object().key("name").string(domain.name).key("kind").string(kind_name(domain)).key("parent");
    domain.parent ? json.integer(*domain.parent) : json.null();
    json.key("switches")
        .strings(domain.switches)
        .key("nodes")
        .strings(node_names(topology, domain.nodes))
        .end_object();
  }
  json.end_array().key("unavailable").begin_array();
  for (const Node& node : topology.nodes) {
    if (node.unavailable.empty()) continue;
    json.begin_object().key("node").string(node.name).key("reason").string(node.unavailable).end_object();
  }
  return json.end_array().key("warnings").strings(topology.warnings).end_object().finish();
}

}  // namespace backstay::topology
