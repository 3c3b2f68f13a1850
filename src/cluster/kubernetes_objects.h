#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/kubernetes_api.h"
#include "cluster/kubernetes_scheduler.h"
#include "formats/json.h"

namespace backstay::fleet {

// Our marks on Kubernetes' objects.
inline constexpr std::string_view kFieldManager = "backstay";
inline constexpr std::string_view kHoldTaint = "backstay/hold";  // its value is one of kHoldNames
inline constexpr std::string_view kPhaseLabel = "backstay/phase";
inline constexpr std::string_view kSpeedLabel = "backstay/speed";
inline constexpr std::string_view kRiskLabel = "backstay/risk";
inline constexpr std::string_view kMaintenanceLabel = "backstay/maintenance";  // an operator sets it
inline constexpr std::string_view kProbeLabel = "backstay/probe";
inline constexpr std::string_view kCordonedAnnotation = "backstay/cordoned";
inline constexpr std::string_view kReasonAnnotation = "backstay/reason";
inline constexpr std::string_view kFaultCondition = "BackstayFault";

inline constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::string added;

  bool operator==(const Taint&) const = default;
};

struct KubeCondition {
  std::string status;  // empty if there is no such condition
  std::string reason;
  std::string message;

  bool operator==(const KubeCondition&) const = default;
};

// The little that we keep of a Node.
struct KubeNode {
  SeenNode seen;  // but for `busy`
  std::string version;
  std::vector<Taint> taints;
  bool is_our_cordon = false;
  bool says_cordoned = false;  // it has our annotation, whatever has become of the cordon
  std::string phase;
  std::string reason;
  KubeCondition fault;
  std::string leaf;
  Standing standing;
  std::map<std::string, std::uint64_t> devices;  // allocatable GPUs and network adapters, by resource
};

// A pod that has not finished, and that is work for GPUs or a probe of ours.
struct KubePod {
  std::string name_space;
  std::string name;
  std::string uid;
  std::string node;       // empty until it is scheduled
  std::string nominated;  // the node on which room is being made for it
  bool is_probe = false;
  bool is_unschedulable = false;
  std::optional<Time> ends_by;  // it is terminating, and its grace period ends then
  std::string finalizer;        // its first

  std::string full_name() const { return name_space + "/" + name; }
  std::string path() const;
};

// Each gives nothing for an object that is of no concern, or whose name Kubernetes itself would refuse.
std::optional<KubeNode> read_node(const Json& node, const KubernetesSettings& settings);
std::optional<KubePod> read_pod(const Json& pod, const KubernetesSettings& settings);

KubeSelection nodes_of(const KubernetesSettings& settings);
// Of every namespace. `also` is a further field selector.
KubeSelection unfinished_pods(std::string_view also = "");

std::optional<Time> kube_time(const Json& text);
std::string kube_time_text(Time time);
// A null value if the object has none of that type.
const Json& condition_of(const Json& object, std::string_view type);

}  // namespace backstay::fleet
