#include <algorithm>

#include "base/text.h"
#include "chaos/opt_in.h"
#include "chaos/tally.h"
#include "chaos/workload_schedulers.h"
#include "cluster/kubernetes_api.h"
#include "os/file_status.h"

namespace backstay::chaos {
namespace {

using fleet::KubeResult;

constexpr long kKubeNotFound = 404;
constexpr long kKubeConflict = 409;
constexpr long kKubeTestFailed = 422;
constexpr int kTaintTries = 5;

KubeResult<Json> call_api_server(fleet::KubeRequest request) {
  const auto api = fleet::KubeApi::open(fleet::own_kube_places(""));
  if (!api) return tl::unexpected(fleet::KubeError{.message = api.error().message});
  request.despite_interrupt = true;  // an undo must go through after a Ctrl-C
  return (*api)->call(request, Deadline(std::chrono::seconds(10)));
}

Result<std::string> current_api_server() {
  return fleet::find_kube_access(fleet::own_kube_places("")).map([](const fleet::KubeAccess& access) {
    return access.server;
  });
}

// Names go into paths and bodies as they are.
bool is_kube_name(std::string_view name) {
  return !name.empty() && is_alnum(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '-' || c == '.'; });
}

Result<std::string> api_path_of_pod(const std::string& pod) {
  const auto parts = split(pod, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_kube_name))
    return fail("expected a pod as NAMESPACE/NAME, found \"{}\"", pod);
  return fmt::format("/api/v1/namespaces/{}/pods/{}", parts[0], parts[1]);
}

Result<Json> get_opted_in_object(const std::string& path, const std::string& what) {
  auto object = call_api_server({.path = path});
  if (!object) return fail("{}: {}", what, object.error().message);
  if ((*object)["metadata"]["labels"][kOptInLabel].text != "true")
    return fail("{} has not opted in: it lacks the label {}=true", what, kOptInLabel);
  return std::move(*object);
}

bool is_live_pod(const Json& pod) {
  const std::string& phase = pod["status"]["phase"].text;
  return !pod["metadata"].has("deletionTimestamp") && phase != "Succeeded" && phase != "Failed";
}

bool tolerates_our_taint(const Json& pod) {
  return std::ranges::any_of(pod["spec"]["tolerations"].items, [](const Json& toleration) {
    return toleration["operator"].text == "Exists" && !toleration.has("tolerationSeconds") &&
           (toleration["key"].text.empty() || toleration["key"].text == kOptInLabel) &&
           (toleration["effect"].text.empty() || toleration["effect"].text == "NoExecute");
  });
}

Result<void> check_pod_runs_on(const Json& pod, const std::string& what, const std::string& node) {
  if (!is_live_pod(pod)) return fail("{} has ended, or is being deleted", what);
  if (const std::string& its = pod["spec"]["nodeName"].text; its != node)
    return fail("{} is on {}, not on {}", what, its.empty() ? "no node" : its, node);
  return {};
}

Result<void> check_pod_would_be_evicted(const Fault& fault) {
  const std::string what = "pod " + fault.workload.pod;
  const auto path = api_path_of_pod(fault.workload.pod);
  if (!path) return fail(path.error());
  const auto pod = call_api_server({.path = *path});
  if (!pod) return fail("{}: {}", what, pod.error().message);
  if (tolerates_our_taint(*pod)) return fail("{} tolerates the taint, and would stay", what);
  return check_pod_runs_on(*pod, what, fault.node);
}

// One operation of a JSON patch, or empty if there is nothing to do.
std::string taint_change(const Json& node, const std::string& id, bool wanted) {
  const auto& taints = node["spec"]["taints"].items;
  const auto ours = std::ranges::find_if(taints, [&](const Json& taint) {
    return taint["key"].text == kOptInLabel && taint["value"].text == id;
  });
  if ((ours != taints.end()) == wanted) return "";
  if (!wanted) return fmt::format(R"({{"op":"remove","path":"/spec/taints/{}"}})", ours - taints.begin());
  const std::string taint =
      fmt::format(R"({{"key":"{}","value":"{}","effect":"NoExecute"}})", kOptInLabel, id);
  if (taints.empty()) return fmt::format(R"({{"op":"add","path":"/spec/taints","value":[{}]}})", taint);
  return fmt::format(R"({{"op":"add","path":"/spec/taints/-","value":{}}})", taint);
}

// It fails if the node changed in between, so that no taint of another's is lost.
KubeResult<Json> try_to_set_taint(const std::string& path, const std::string& id, bool wanted) {
  auto node = call_api_server({.path = path});
  const std::string change = node ? taint_change(*node, id, wanted) : "";
  if (change.empty()) return node;
  return call_api_server(
      {.method = "PATCH",
       .path = path,
       .body = fmt::format(R"([{{"op":"test","path":"/metadata/resourceVersion","value":"{}"}},{}])",
                           (*node)["metadata"]["resourceVersion"].text, change),
       .content_type = "application/json-patch+json"});
}

Result<void> set_our_taint(std::span<const std::string> arguments, bool wanted) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  // Another cluster would say that there is no such node, or no such taint.
  const auto server = current_api_server();
  if (!server) return fail(server.error());
  if (*server != arguments[2])
    return fail("node {} is of the cluster at {}, but the kubeconfig's current context is at {}",
                arguments[0], arguments[2], *server);
  for (int tries = 1;; ++tries) {
    const auto set = try_to_set_taint("/api/v1/nodes/" + arguments[0], arguments[1], wanted);
    if (set || (!wanted && set.error().status == kKubeNotFound)) return {};
    const bool has_changed = set.error().status == kKubeTestFailed || set.error().status == kKubeConflict;
    if (!has_changed || tries == kTaintTries) return fail("node {}: {}", arguments[0], set.error().message);
  }
}

}  // namespace

std::string lacking_kubernetes() {
  const auto places = fleet::own_kube_places("");
  const bool has_one = !places.kubeconfig_list.empty() || path_exists(places.home + "/.kube/config");
  return has_one || current_api_server() ? "" : "needs a kubeconfig";
}

Result<std::vector<std::string>> evictable_pods_on(const std::string& node) {
  const auto pods = call_api_server({.path = "/api/v1/pods?fieldSelector=spec.nodeName%3D" + node});
  if (!pods) return fail("the pods of {}: {}", node, pods.error().message);
  std::vector<std::string> uids;
  for (const Json& pod : (*pods)["items"].items)
    if (is_live_pod(pod) && !tolerates_our_taint(pod)) uids.push_back(pod["metadata"]["uid"].text);
  return uids;
}

Result<void> look_at_kubernetes_node(const Fault& fault, Survey& survey) {
  if (!is_kube_name(fault.node)) return fail("\"{}\" is not the name of a node", fault.node);
  const auto server = current_api_server();
  if (!server) return fail(server.error());
  survey.facts.known["server"] = *server;
  const auto node = get_opted_in_object("/api/v1/nodes/" + fault.node, "node " + fault.node);
  if (!node) return fail(node.error());
  for (const Json& taint : (*node)["spec"]["taints"].items)
    if (taint["key"].text == kOptInLabel)
      return fail("node {} is already failed, by the run {}", fault.node, taint["value"].text);
  if (!fault.workload.pod.empty())
    if (auto evicted = check_pod_would_be_evicted(fault); !evicted) return evicted;
  return evictable_pods_on(fault.node).map([&](const std::vector<std::string>& pods) {
    survey.processes = pods.size();
    survey.facts.known["victims"] = join(pods, ",");
    survey.notes.push_back(fmt::format("The taint evicts {}.", counted(pods.size(), "pod")));
  });
}

Result<void> run_taint_node(std::span<const std::string> arguments) { return set_our_taint(arguments, true); }

Result<void> run_untaint_node(std::span<const std::string> arguments) {
  return set_our_taint(arguments, false);
}

Result<Hits> count_evicted_pods(const Fault& fault, const Facts& facts) {
  const auto left = evictable_pods_on(fault.node);
  if (!left) return fail(left.error());
  const std::string before = facts["victims"];
  Hits hits{.of = "pods evicted"};
  for (const auto uid : split(before, ','))
    if (!uid.empty() && std::ranges::find(*left, uid) == left->end()) ++hits.count;
  return hits;
}

Result<void> look_at_pod(const Fault& fault, Survey& survey) {
  const std::string what = "pod " + fault.workload.pod;
  const auto pod = api_path_of_pod(fault.workload.pod).and_then([&](const std::string& path) {
    return get_opted_in_object(path, what);
  });
  if (!pod) return fail(pod.error());
  if (auto runs = check_pod_runs_on(*pod, what, fault.node); !runs) return runs;
  if ((*pod)["metadata"]["ownerReferences"].items.empty())
    survey.notes.emplace_back("The pod has no owner, so Kubernetes will not replace it.");
  survey.facts.known["uid"] = (*pod)["metadata"]["uid"].text;
  survey.targets.push_back(what);
  survey.processes = 1;
  return {};
}

Result<void> run_delete_pod(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 4); !given) return given;
  const auto path = api_path_of_pod(arguments[0]);
  if (!path) return fail(path.error());
  const std::string grace = arguments[2].empty() ? "" : R"(,"gracePeriodSeconds":)" + arguments[2];
  // The UID spares a pod that has taken its name since the look.
  const auto deleted =
      call_api_server({.method = "DELETE",
                       .path = *path,
                       .body = fmt::format(R"({{"preconditions":{{"uid":"{}"}}{}}})", arguments[1], grace)});
  if (deleted) return write_tally(arguments[3], 1);
  if (deleted.error().status == kKubeNotFound || deleted.error().status == kKubeConflict)
    return write_tally(arguments[3], 0, "The pod had already gone.");
  return fail("pod {}: {}", arguments[0], deleted.error().message);
}

}  // namespace backstay::chaos
