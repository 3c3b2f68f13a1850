#include "cluster/kubernetes.h"

#include <algorithm>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "base/words.h"
#include "formats/json.h"
#include "logs/scanner.h"

namespace backstay {
namespace {

// The label by which each controller marks the pods of a job.
constexpr std::string_view kJobLabels[] = {"job-name", "jobset.sigs.k8s.io/jobset-name",
                                           "training.kubeflow.org/job-name", "volcano.sh/job-name",
                                           "ray.io/cluster"};

Program kubectl(const std::string& name_space, std::vector<std::string> words) {
  words.insert(words.begin(), "kubectl");
  if (!name_space.empty()) words.push_back("--namespace=" + name_space);
  return {.arguments = std::move(words), .output_limit_bytes = 512 << 20};
}

bool has_restarted(const Json& status) { return parse_u64(status["restartCount"].text).value_or(0) > 0; }

// Sidecars, and those that keep the pod from starting. One that has done its work says nothing of the job.
void add_init_containers(const Json& item, Pod& pod) {
  for (const Json& status : item["status"]["initContainerStatuses"].items) {
    const Json& state = status["state"];
    const bool has_log = !state.has("waiting") || has_restarted(status);
    if (has_log && state["terminated"]["exitCode"].text != "0" && is_host_name(status["name"].text))
      pod.containers.push_back({status["name"].text, has_restarted(status)});
  }
}

// Names become parts of paths and of commands, so any that Kubernetes itself would refuse is left out.
std::vector<Pod> pods_in(const Json& list) {
  std::vector<Pod> pods;
  for (const Json& item : list["items"].items) {
    Pod pod{.name = item["metadata"]["name"].text, .node = item["spec"]["nodeName"].text};
    if (!is_host_name(pod.name) || !(pod.node.empty() || is_host_name(pod.node))) continue;
    for (const Json& container : item["spec"]["containers"].items) {
      const std::string& name = container["name"].text;
      const bool restarted = std::ranges::any_of(
          item["status"]["containerStatuses"].items,
          [&](const Json& status) { return status["name"].text == name && has_restarted(status); });
      if (is_host_name(name)) pod.containers.push_back({name, restarted});
    }
    add_init_containers(item, pod);
    pods.push_back(std::move(pod));
  }
  return pods;
}

// The scheduler's events have only an eventTime, and the catalogue knows an event by a time after its reason.
std::string without_missing_time(std::string_view row) {
  constexpr std::size_t kLastColumn = 4;
  const auto words = split_words(row);
  std::string text(row);
  if (words.size() > kLastColumn && words[kLastColumn].starts_with('<')) {
    const std::string_view missing = words[kLastColumn];  // "<nil>" or "<none>"
    text.replace(static_cast<std::size_t>(missing.data() - row.data()), missing.size(), missing.size(), ' ');
  }
  return text;
}

}  // namespace

Result<KubernetesJob> find_kubernetes_job(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() > 2 || !std::ranges::all_of(parts, is_host_name))
    return fail("\"{}\" is not a Kubernetes job's NAME or NAMESPACE/NAME", text);
  KubernetesJob job{.name_space = std::string(parts.size() == 2 ? parts.front() : ""),
                    .name = std::string(parts.back())};
  for (const auto label : kJobLabels) {
    job.selector = fmt::format("--selector={}={}", label, job.name);
    const auto list = output_of(kubectl(job.name_space, {"get", "pods", job.selector, "--output=json"}))
                          .and_then([](const std::string& json) { return parse_json(json); });
    if (!list) return fail("cannot list the pods of {}: {}", text, list.error().message);
    job.pods = pods_in(*list);
    if (!job.pods.empty()) return job;
  }
  return fail(
      "the Kubernetes job {} has no pods: they were deleted, or it is in another namespace (give "
      "NAMESPACE/NAME)",
      text);
}

Result<std::string> pod_table(const KubernetesJob& job) {
  return output_of(kubectl(job.name_space, {"get", "pods", job.selector, "--output=wide"}));
}

Result<std::string> event_table(const KubernetesJob& job) {
  const auto all =
      output_of(kubectl(job.name_space, {"get", "events",
                                         "--output=custom-columns=OBJECT:.involvedObject.name,"
                                         "KIND:.involvedObject.kind,TYPE:.type,REASON:.reason,"
                                         "LAST:.lastTimestamp,FIRST:.eventTime,MESSAGE:.message"}));
  if (!all) return fail(all.error());
  std::string table;
  for (const auto row : split(*all, '\n')) {
    // Pods are named after their job. This also finds those that were evicted and are gone.
    const auto object = Scanner{row}.word();
    if (object == "OBJECT" || object == job.name || object.starts_with(job.name + "-"))
      table.append(without_missing_time(row)).push_back('\n');
  }
  return table;
}

Result<std::set<std::string>> lost_nodes() {
  const auto rows = output_of(kubectl(
      "",
      {"get", "nodes",
       R"(--output=jsonpath={range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")].status}{"\n"}{end})"}));
  if (!rows) return fail(rows.error());
  std::set<std::string> lost;
  for (const auto row : split(*rows, '\n')) {
    if (row.ends_with(" Unknown")) lost.emplace(Scanner{row}.word());
  }
  return lost;
}

Program pod_log_program(const KubernetesJob& job, const Pod& pod, const std::string& container,
                        bool previous) {
  std::vector<std::string> words{"logs", pod.name, "--timestamps", "--container=" + container};
  if (previous) words.emplace_back("--previous");
  return kubectl(job.name_space, std::move(words));
}

Program node_log_program(const std::string& node, std::string_view file) {
  return kubectl("", {"get", fmt::format("--raw=/api/v1/nodes/{}/proxy/logs/{}", node, file)});
}

}  // namespace backstay
