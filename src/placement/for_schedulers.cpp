#include "placement/for_schedulers.h"

#include <algorithm>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "formats/json_writer.h"
#include "topology/writing.h"

namespace backstay::placement {
namespace {

std::vector<std::string> others_than(const Placement& placement, const topology::Topology& topology) {
  const auto hosts = placement.hosts();
  const std::set<std::string_view> chosen(hosts.begin(), hosts.end());
  std::vector<std::string> others;
  for (const auto& node : topology.nodes) {
    if (!chosen.contains(node.name)) others.push_back(node.name);
  }
  return others;
}

bool spans_more_blocks_than_needed(const Placement& placement, const topology::Topology& topology) {
  std::size_t widest = 1;
  for (const auto& domain : topology.domains) widest = std::max(widest, domain.nodes.size());
  return (placement.leaves - 1) * widest >= placement.members.size();
}

}  // namespace

std::string ordered_host_list(const std::vector<std::string>& hosts) {
  std::vector<std::string> items;
  for (auto first = hosts.begin(); first != hosts.end();) {
    const auto end = std::is_sorted_until(first, hosts.end(), natural_less);
    items.push_back(join(compress_host_list({first, end}), ","));
    first = end;
  }
  return join(items, ",");
}

std::string sbatch_flags(Placement& placement, const topology::Topology& topology) {
  std::string flags = fmt::format("--nodes={}", placement.members.size());
  if (const std::size_t gpus = placement.members.front().gpus.size(); gpus > 0)
    flags += fmt::format(" --gpus-per-node={}", gpus);
  if (!topology.slurm_blocks) return flags + " --nodelist=" + topology::slurm_host_list(placement.hosts());
  if (spans_more_blocks_than_needed(placement, topology))
    placement.warnings.emplace_back(
        "the job spans more blocks than its size needs, which Slurm allows only with --segment; a high "
        "--level-cost keeps it together if it can be");
  const auto others = others_than(placement, topology);
  return others.empty() ? flags : flags + " --exclude=" + topology::slurm_host_list(others);
}

// By name, since the label kubernetes.io/hostname may differ from it. A field takes only one value, and terms
// are alternatives.
std::string kubernetes_affinity(const Placement& placement) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("nodeAffinity").begin_object();
  json.key("requiredDuringSchedulingIgnoredDuringExecution").begin_object();
  json.key("nodeSelectorTerms").begin_array();
  for (const Member& member : placement.members) {
    json.begin_object().key("matchFields").begin_array().begin_object();
    json.key("key").string("metadata.name").key("operator").string("In").key("values").strings({member.host});
    json.end_object().end_array().end_object();
  }
  return json.end_array().end_object().end_object().end_object().finish();
}

}  // namespace backstay::placement
