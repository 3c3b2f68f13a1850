#include "topology/reading.h"

#include "topology/forest.h"
#include "topology/ib_fabric.h"
#include "topology/node_labels.h"
#include "topology/slurm_conf.h"
#include "topology/slurm_yaml.h"
#include "topology/source_kind.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

Result<Topology> draft_of(const std::string& text, SourceKind kind, const std::string& path,
                          const ReadOptions& options, const IncludeReader& read_included) {
  switch (kind) {
    case SourceKind::kSlurmConf:
      return draft_slurm_conf(text, path, read_included);
    case SourceKind::kSlurmYaml:
      return draft_slurm_yaml(text, path, options.name);
    case SourceKind::kInfiniBand:
      return draft_ib_fabric(text, path);
    case SourceKind::kKubernetesJson:
    case SourceKind::kKubernetesYaml:
      return draft_from_labels(text, kind, path, options.labels);
    case SourceKind::kXml:
    case SourceKind::kGpuMatrix:
      return fail("{}: describes the inside of one node, not a network", path);
    case SourceKind::kEmpty:
      return fail("{}: is empty, or has only comments", path);
    default:
      return fail(
          "{}: expected topology.conf, topology.yaml, or the output of `ibnetdiscover` or `kubectl get "
          "nodes -o json`",
          path);
  }
}

void warn_of_unused(Topology& topology, SourceKind kind, const std::string& path,
                    const ReadOptions& options) {
  if (!options.name.empty() && kind != SourceKind::kSlurmYaml)
    topology.warnings.push_back(fmt::format("{}: is no topology.yaml, so --topology-name is ignored", path));
  if (!options.labels.empty() && kind != SourceKind::kKubernetesJson && kind != SourceKind::kKubernetesYaml)
    topology.warnings.push_back(fmt::format("{}: has no labels, so --topology-labels is ignored", path));
}

Result<Topology> parse_any(const std::string& text, const std::string& path, const ReadOptions& options,
                           const IncludeReader& read_included) {
  const SourceKind kind = kind_of_source(text);
  auto draft = draft_of(text, kind, path, options, read_included);
  if (!draft) return draft;
  warn_of_unused(*draft, kind, path, options);
  return finish_forest(std::move(*draft), path);
}

}  // namespace

Result<Topology> read_topology(const std::string& path, const ReadOptions& options) {
  const auto text = read_source_text(path);
  if (!text) return fail(text.error());
  return parse_any(*text, path, options, read_source_text);
}

Result<Topology> parse_topology(std::string_view text, const std::string& path, const ReadOptions& options) {
  return parse_any(std::string(text), path, options, [](const std::string& name) -> Result<std::string> {
    return fail("{}: only a file can include another", name);
  });
}

Result<std::variant<Topology, NodeLayout>> read_topology_or_layout(const std::string& path,
                                                                   const ReadOptions& options) {
  const auto text = read_source_text(path);
  if (!text) return fail(text.error());
  if (is_node_layout(kind_of_source(*text))) return parse_node_layout(*text, path);
  return parse_any(*text, path, options, read_source_text);
}

}  // namespace backstay::topology
