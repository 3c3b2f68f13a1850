#pragma once

#include <span>
#include <string>
#include <vector>

#include "chaos/kind.h"
#include "os/system_files.h"

namespace backstay::chaos {

// The looks and the ops of workload.fail-node and workload.delete-pod. A look at a node sets the fact
// "victims" to its jobs or pods.

// Whether scontrol is on PATH, and has a configuration in a usual place. It asks no server.
bool is_slurm_set_up(const SystemFiles& files);
[[nodiscard]] Result<std::vector<std::string>> slurm_jobs_on(const std::string& node);
[[nodiscard]] Result<void> look_at_slurm_node(const Fault& fault, Survey& survey);
// NODE REASON SCRATCH
[[nodiscard]] Result<void> run_slurm_down(std::span<const std::string> arguments);
// NODE REASON. Only if that is still its reason.
[[nodiscard]] Result<void> run_slurm_resume(std::span<const std::string> arguments);

// As FaultKind::obstacle. What is wrong with a kubeconfig that is there, the look says.
std::string lacking_kubernetes();
// Their UIDs.
[[nodiscard]] Result<std::vector<std::string>> evictable_pods_on(const std::string& node);
[[nodiscard]] Result<void> look_at_kubernetes_node(const Fault& fault, Survey& survey);
// NODE ID SERVER. They fail if the kubeconfig now names another server.
[[nodiscard]] Result<void> run_taint_node(std::span<const std::string> arguments);
[[nodiscard]] Result<void> run_untaint_node(std::span<const std::string> arguments);
[[nodiscard]] Result<Hits> count_evicted_pods(const Fault& fault, const Facts& facts);

[[nodiscard]] Result<void> look_at_pod(const Fault& fault, Survey& survey);
// NAMESPACE/NAME UID GRACE SCRATCH. GRACE is in seconds, or empty for the pod's own.
[[nodiscard]] Result<void> run_delete_pod(std::span<const std::string> arguments);

}  // namespace backstay::chaos
