#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/process.h"

namespace backstay {

// All of this goes through kubectl, with the user's own configuration and rights.

struct Pod {
  struct Container {
    std::string name;
    bool restarted = false;
  };

  std::string name;
  std::string node;  // empty until it is scheduled
  std::vector<Container> containers;
};

struct KubernetesJob {
  std::string name_space;  // empty for that of kubectl's context
  std::string name;
  std::string selector;
  std::vector<Pod> pods;
};

// "NAME" or "NAMESPACE/NAME" of a Job, a JobSet, or a job of Kubeflow, Volcano or Ray. Fails if it has no
// pods.
[[nodiscard]] Result<KubernetesJob> find_kubernetes_job(std::string_view text);

// As kubectl prints them. A pod's full description is never kept, since its environment holds secrets.
[[nodiscard]] Result<std::string> pod_table(const KubernetesJob& job);
[[nodiscard]] Result<std::string> event_table(const KubernetesJob& job);

// The nodes whose kubelets have stopped reporting.
[[nodiscard]] Result<std::set<std::string>> lost_nodes();

Program pod_log_program(const KubernetesJob& job, const Pod& pod, const std::string& container,
                        bool previous);
// For a file in the node's /var/log. It needs the right to get nodes/proxy.
Program node_log_program(const std::string& node, std::string_view file);

}  // namespace backstay
