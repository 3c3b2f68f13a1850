#include "cluster/kubernetes_scheduler.h"

#include <algorithm>
#include <array>
#include <set>

#include "cluster/kubernetes_mirror.h"
#include "cluster/kubernetes_reconcile.h"
#include "cluster/kubernetes_standing.h"
#include "os/threads.h"

namespace backstay::fleet {
namespace {

// For the first list of every pod of a large cluster.
constexpr Duration kLookLimit = std::chrono::minutes(10);

class KubernetesScheduler final : public Scheduler {
 public:
  KubernetesScheduler(KubernetesSettings settings, std::unique_ptr<KubeApi> api)
      : settings_(std::move(settings)),
        api_(std::move(api)),
        nodes_(*api_, nodes_of(settings_), [this](const Json& node) { return read_node(node, settings_); }),
        pods_(*api_, unfinished_pods("spec.nodeName!="),
              [this](const Json& pod) { return read_pod(pod, settings_); }) {}

  std::string_view name() const override { return "kubernetes"; }

  Result<std::vector<SeenNode>> look() override {
    const Deadline deadline(kLookLimit);
    std::array<KubeResult<void>, 2> refreshed;
    for_each_index(2, 2, [&](std::size_t i, unsigned) {
      refreshed.at(i) = i == 0 ? nodes_.refresh(deadline) : pods_.refresh(deadline);
    });
    for (const auto& one : refreshed) {
      if (!one) return fail("{}", one.error().message);
    }
    std::set<std::string_view> busy;
    for (const auto& [uid, pod] : pods_.objects()) {
      if (!pod.is_probe) busy.insert(pod.node);
    }
    std::vector<SeenNode> seen;
    seen.reserve(nodes_.objects().size());
    for (const auto& [uid, node] : nodes_.objects())
      seen.emplace_back(node.seen).busy = busy.contains(node.seen.name);
    std::ranges::sort(seen, {}, &SeenNode::name);
    return seen;
  }

  std::vector<Reconciled> reconcile(std::span<const WantedNode> wanted) override {
    return reconcile_nodes(*api_, settings_, wanted);
  }

  Standings standings() const override {
    Standings all;
    for (const auto& [uid, node] : nodes_.objects()) all.emplace(node.seen.name, node.standing);
    return all;
  }

  Refusals publish(const Standings& wanted) override { return publish_labels(*api_, wanted); }

 private:
  KubernetesSettings settings_;
  std::unique_ptr<KubeApi> api_;
  KubeMirror<KubeNode> nodes_;
  KubeMirror<KubePod> pods_;
};

}  // namespace

Result<std::unique_ptr<Scheduler>> kubernetes_scheduler(const KubernetesSettings& settings) {
  auto api = KubeApi::open(own_kube_places(settings.kubeconfig));
  if (!api) return fail(api.error());
  return std::make_unique<KubernetesScheduler>(settings, std::move(*api));
}

}  // namespace backstay::fleet
