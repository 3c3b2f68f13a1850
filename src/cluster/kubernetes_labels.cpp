#include "cluster/kubernetes_labels.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "cluster/kubernetes_objects.h"

namespace backstay::fleet {
namespace {

struct Place {
  std::string_view key;
  std::string_view parent;  // under which alone its value is unique
};

constexpr Place kRacks[] = {{"rack"},
                            {"topology.kubernetes.io/rack"},
                            {"oci.oraclecloud.com/host.rack_id"},
                            {"topology.k8s.aws/ultraserver-id"},
                            {"accelerator.topograph.run/domain"},
                            {"network.topology.nvidia.com/accelerator"}};
constexpr Place kLeaves[] = {
    {"fabric.topograph.run/tier-0"},
    {"network.topology.nvidia.com/leaf"},
    {"topology.k8s.aws/network-node-layer-3"},
    {"cloud.google.com/gce-topology-subblock", "cloud.google.com/gce-topology-block"}};

// Starts of keys. Feature discovery alone adds a hundred labels to each node, and some change every minute.
constexpr std::string_view kUseful[] = {
    "topology.kubernetes.io/",        "topology.k8s.aws/",
    "fabric.topograph.run/",          "accelerator.topograph.run/",
    "network.topology.nvidia.com/",   "cloud.google.com/gce-topology-block",
    "cloud.google.com/gke-nodepool",  "oci.oraclecloud.com/host.network_block_id",
    "eks.amazonaws.com/nodegroup",    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool", "node.kubernetes.io/instance-type",
    "nvidia.com/gpu.product",         "nvidia.com/gpu.machine"};

struct Work {
  std::string_view what;
  std::string_view where;  // "labels" or "annotations"
  std::string_view key;
  std::string_view idle_values;
};

// "upgrade-required" is the queue, in which a whole fleet may wait for days while it serves.
constexpr Work kWorks[] = {
    {"a GPU Operator driver upgrade", "labels", "nvidia.com/gpu-driver-upgrade-state",
     "upgrade-required upgrade-done"},
    {"a Network Operator driver upgrade", "labels", "nvidia.com/ofed-driver-upgrade-state",
     "upgrade-required upgrade-done"},
    {"a change of the MIG layout", "labels", "nvidia.com/mig.config.state", "success failed"},
    {"an OpenShift machine update", "annotations", "machineconfiguration.openshift.io/state",
     "Done Degraded Unreconcilable"}};
constexpr std::string_view kRebootAnnotation = "weave.works/kured-reboot-in-progress";
constexpr std::string_view kRemovalTaints[] = {"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
                                               "cloud.google.com/impending-node-termination",
                                               "node.kubernetes.io/out-of-service"};

std::string first_of(std::span<const Place> places, const Json& node) {
  const Json& labels = node["metadata"]["labels"];
  for (const Place& place : places) {
    const std::string& value = labels[place.key].text;
    if (value.empty()) continue;
    return place.parent.empty() ? value : labels[place.parent].text + "/" + value;
  }
  return "";
}

bool is_useful(std::string_view key, const KubernetesSettings& settings) {
  if (key == kSpeedLabel || key == kRiskLabel) return false;
  return !contains(key, "/") || std::ranges::count(settings.labels, key) > 0 ||
         std::ranges::any_of(kUseful, [&](std::string_view start) { return key.starts_with(start); });
}

}  // namespace

Labels useful_labels(const Json& node, const KubernetesSettings& settings) {
  Labels labels;
  for (const Json& label : node["metadata"]["labels"].items) {
    if (is_useful(label.key, settings)) labels[label.key] = label.text;
  }
  std::string rack = first_of(kRacks, node);
  if (rack.empty()) rack = first_of(kLeaves, node);
  if (!rack.empty()) labels["rack"] = std::move(rack);
  return labels;
}

std::string leaf_of(const Json& node) {
  const std::string leaf = first_of(kLeaves, node);
  return leaf.empty() ? first_of(kRacks, node) : leaf;
}

std::string maintenance_of(const Json& node) {
  const Json& metadata = node["metadata"];
  if (const Json& ours = metadata["labels"][kMaintenanceLabel];
      ours.kind == Json::Kind::kString && ours.text != "false")
    return fmt::format("the label {}={}", kMaintenanceLabel, ours.text);
  for (const Work& work : kWorks) {
    const std::string& state = metadata[work.where][work.key].text;
    if (!state.empty() && std::ranges::count(split(work.idle_values, ' '), state) == 0)
      return fmt::format("{} ({})", work.what, state);
  }
  if (metadata["annotations"].has(kRebootAnnotation)) return "a reboot by kured";
  for (const Json& taint : node["spec"]["taints"].items) {
    if (std::ranges::count(kRemovalTaints, taint["key"].text) > 0) return "the taint " + taint["key"].text;
  }
  return metadata.has("deletionTimestamp") ? "it is being deleted" : "";
}

}  // namespace backstay::fleet
