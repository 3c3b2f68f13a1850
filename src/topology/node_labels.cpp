#include "topology/node_labels.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "topology/label_keys.h"
#include "topology/label_paths.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

using NodeObjects = std::vector<NodeObject>;

Result<NodeObjects> read_nodes(const std::string& text, SourceKind kind, const std::string& path,
                               const std::vector<std::string>& labels) {
  NodeCollector collector([&](std::string_view key) {
    return labels.empty() ? is_well_known_label(key) : std::ranges::count(labels, key) > 0;
  });
  const auto read = kind == SourceKind::kKubernetesJson ? collect_json(text, path, collector)
                                                        : collect_yaml(text, path, collector);
  if (!read) return fail(read.error());
  return collector.finish(text, path);
}

std::vector<std::string_view> values_of(const NodeObjects& nodes, std::string_view key) {
  std::vector<std::string_view> values;
  for (const NodeObject& node : nodes) values.push_back(node.label(key));
  return values;
}

// Kueue's lists of levels end in the host, but a leaf for each node says nothing.
bool only_names_hosts(const NodeObjects& nodes, std::string_view key) {
  if (key != "kubernetes.io/hostname" && key != "cloud.google.com/gce-topology-host") return false;
  std::set<std::string_view> seen;
  return std::ranges::all_of(values_of(nodes, key), [&](std::string_view value) {
    return value.empty() || seen.insert(value).second;
  });
}

Result<LabelKeys> keys_for(const NodeObjects& nodes, const std::vector<std::string>& given,
                           const std::string& path) {
  for (const std::string& key : given) {
    if (std::ranges::all_of(values_of(nodes, key), &std::string_view::empty))
      return fail("{}: no node has the label \"{}\"", path, key);
  }
  LabelKeys keys = given.empty() ? choose_label_keys(nodes) : LabelKeys{.levels = given};
  std::erase_if(keys.levels, [&](const std::string& key) { return only_names_hosts(nodes, key); });
  return keys;
}

LabelPath path_of(const NodeObject& node, const std::vector<std::string>& keys) {
  LabelPath labels;
  for (const std::string& key : keys) {
    if (const auto value = node.label(key); !value.empty()) labels.push_back({key, value});
  }
  return labels;
}

void warn_of_unlabelled(Topology& draft, const NodeObjects& nodes, const LabelKeys& keys,
                        const std::string& path) {
  if (keys.levels.empty() && keys.nvlink.empty()) {
    draft.warnings.push_back(fmt::format(
        "{}: no well-known label tells where the nodes are; name yours with --topology-labels", path));
  }
  if (keys.levels.empty()) return;
  std::vector<std::string> names;
  for (const NodeObject& node : nodes) {
    if (node.label(keys.levels.back()).empty()) names.push_back(node.name);
  }
  if (!names.empty())
    draft.warnings.push_back(fmt::format("{}: no label {} on {}", path, keys.levels.back(), some_of(names)));
}

}  // namespace

Result<Topology> draft_from_labels(const std::string& text, SourceKind kind, const std::string& path,
                                   const std::vector<std::string>& labels) {
  if (labels.size() + 2 > kMostLevels) return fail("--topology-labels: more than {} labels", kMostLevels - 2);
  const auto nodes = read_nodes(text, kind, path, labels);
  if (!nodes) return fail(nodes.error());
  if (nodes->empty()) return Topology();
  const auto keys = keys_for(*nodes, labels, path);
  if (!keys) return fail(keys.error());
  Topology draft;
  std::vector<LabelPath> paths;
  for (const NodeObject& node : *nodes) {
    draft.nodes.push_back({.name = node.name, .unavailable = node.unavailable});
    paths.push_back(path_of(node, keys->levels));
  }
  warn_of_unlabelled(draft, *nodes, *keys, path);
  for (const std::string& key : keys->nvlink) {
    const auto split = nest_label(paths, key, values_of(*nodes, key));
    if (split.empty()) continue;
    draft.warnings.push_back(
        fmt::format("{}: NVLink domains that cross switches are split at them: {}", path, some_of(split)));
  }
  add_label_domains(draft, paths);
  return draft;
}

}  // namespace backstay::topology
