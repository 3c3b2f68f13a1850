#include "cluster/kubernetes_objects.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "base/words.h"
#include "cluster/kubernetes_labels.h"
#include "cluster/kubernetes_standing.h"
#include "logs/stamps.h"

namespace backstay::fleet {
namespace {

// The server writes a thousand as "1k".
std::uint64_t count_of(std::string_view quantity) {
  if (!quantity.ends_with('k')) return parse_u64(quantity).value_or(0);
  return parse_u64(quantity.substr(0, quantity.size() - 1)).value_or(0) * 1000;
}

// The server records who last changed each field, and who applied the same value since.
std::string other_owner_of_cordon(const Json& metadata) {
  for (const Json& entry : metadata["managedFields"].items) {
    if (entry["fieldsV1"]["f:spec"].has("f:unschedulable") && entry["manager"].text != kFieldManager)
      return entry["manager"].text.empty() ? "someone" : entry["manager"].text;
  }
  return "";
}

void read_cordon(const Json& json, KubeNode& node) {
  node.says_cordoned = json["metadata"]["annotations"].has(kCordonedAnnotation);
  if (json["spec"]["unschedulable"].text != "true") return;
  const std::string other = other_owner_of_cordon(json["metadata"]);
  node.is_our_cordon = node.says_cordoned && other.empty();
  if (!node.is_our_cordon) node.seen.others_hold = other.empty() ? "cordoned" : "cordoned by " + other;
}

void read_taints(const Json& json, KubeNode& node) {
  // Half a hold counts as none, so that the controller sees that there is something to put back.
  const bool is_cordoned = node.is_our_cordon || !node.seen.others_hold.empty();
  for (const Json& item : json["spec"]["taints"].items) {
    const Taint& taint = node.taints.emplace_back(
        Taint{item["key"].text, item["value"].text, item["effect"].text, item["timeAdded"].text});
    if (taint.key == kHoldTaint && is_cordoned)
      node.seen.hold = taint.value == "testing" ? Hold::kTesting : Hold::kOut;
  }
}

// The name of a class of devices follows it, and the scheduler makes the claim.
constexpr std::string_view kDeviceClassResource = "deviceclass.resource.kubernetes.io/";

bool asks_for_gpus(const Json& container, const KubernetesSettings& settings) {
  const auto is_gpu = [&](const Json& resource) {
    return resource.text != "0" && (starts_with_any(resource.key, settings.gpu_resources) ||
                                    resource.key.starts_with(kDeviceClassResource));
  };
  return std::ranges::any_of(container["resources"]["limits"].items, is_gpu) ||
         std::ranges::any_of(container["resources"]["requests"].items, is_gpu);
}

// A claim's devices are not named in the pod, so any claim counts.
bool uses_gpus(const Json& pod, const KubernetesSettings& settings) {
  const Json& spec = pod["spec"];
  const auto asks = [&](const Json& container) { return asks_for_gpus(container, settings); };
  return std::ranges::any_of(spec["containers"].items, asks) ||
         std::ranges::any_of(spec["initContainers"].items, asks) || !spec["resourceClaims"].items.empty() ||
         pod["status"].has("extendedResourceClaimStatus");
}

// It would come straight back.
bool belongs_to_node(const Json& metadata) {
  return metadata["annotations"].has("kubernetes.io/config.mirror") ||
         std::ranges::any_of(metadata["ownerReferences"].items, [](const Json& owner) {
           return owner["kind"].text == "DaemonSet" || owner["kind"].text == "Node";
         });
}

}  // namespace

std::string KubePod::path() const { return fmt::format("/api/v1/namespaces/{}/pods/{}", name_space, name); }

std::optional<KubeNode> read_node(const Json& json, const KubernetesSettings& settings) {
  const Json& metadata = json["metadata"];
  if (!is_host_name(metadata["name"].text)) return std::nullopt;
  const Json& fault = condition_of(json, kFaultCondition);
  KubeNode node{.seen = {.name = metadata["name"].text,
                         .maintenance = maintenance_of(json),
                         .up = condition_of(json, "Ready")["status"].text == "True",
                         .labels = useful_labels(json, settings)},
                .version = metadata["resourceVersion"].text,
                .phase = metadata["labels"][kPhaseLabel].text,
                .reason = metadata["annotations"][kReasonAnnotation].text,
                .fault = {fault["status"].text, fault["reason"].text, fault["message"].text},
                .leaf = leaf_of(json),
                .standing = standing_in(json)};
  read_cordon(json, node);
  read_taints(json, node);
  for (const Json& resource : json["status"]["allocatable"].items) {
    if (std::ranges::count(settings.gpu_resources, resource.key) > 0 ||
        starts_with_any(resource.key, settings.probe_resources))
      node.devices[resource.key] = count_of(resource.text);
  }
  return node;
}

std::optional<KubePod> read_pod(const Json& json, const KubernetesSettings& settings) {
  const Json& metadata = json["metadata"];
  const std::string& phase = json["status"]["phase"].text;
  if (phase == "Succeeded" || phase == "Failed" || belongs_to_node(metadata)) return std::nullopt;
  KubePod pod{.name_space = metadata["namespace"].text,
              .name = metadata["name"].text,
              .uid = metadata["uid"].text,
              .node = json["spec"]["nodeName"].text,
              .nominated = json["status"]["nominatedNodeName"].text,
              .is_unschedulable = condition_of(json, "PodScheduled")["reason"].text == "Unschedulable",
              .ends_by = kube_time(metadata["deletionTimestamp"])};
  if (!is_host_name(pod.name_space) || !is_host_name(pod.name)) return std::nullopt;
  pod.is_probe = pod.name_space == settings.probe_namespace && metadata["labels"].has(kProbeLabel);
  if (!pod.is_probe && !uses_gpus(json, settings)) return std::nullopt;
  if (!metadata["finalizers"].items.empty()) pod.finalizer = metadata["finalizers"].items.front().text;
  return pod;
}

KubeSelection nodes_of(const KubernetesSettings& settings) {
  return {.path = "/api/v1/nodes", .labels = settings.node_selector};
}

KubeSelection unfinished_pods(std::string_view also) {
  return {.path = "/api/v1/pods",
          .fields =
              fmt::format("{}{}status.phase!=Succeeded,status.phase!=Failed", also, also.empty() ? "" : ",")};
}

std::optional<Time> kube_time(const Json& text) {
  Scanner scanner{text.text};
  const auto stamp = scan_iso_stamp(scanner);
  return stamp ? std::optional(stamp->time) : std::nullopt;
}

std::string kube_time_text(Time time) { return format_time(std::chrono::floor<std::chrono::seconds>(time)); }

const Json& condition_of(const Json& object, std::string_view type) {
  static const Json none;
  for (const Json& condition : object["status"]["conditions"].items) {
    if (condition["type"].text == type) return condition;
  }
  return none;
}

}  // namespace backstay::fleet
