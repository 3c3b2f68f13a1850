#include <algorithm>

#include "base/text.h"
#include "chaos/opt_in.h"
#include "chaos/tally.h"
#include "chaos/workload_kinds.h"
#include "chaos/workload_schedulers.h"

namespace backstay::chaos {
namespace {

bool fails_slurm_node(const Fault& fault) { return fault.text("scheduler") == "slurm"; }

std::string lacking_scheduler() {
  if (lacking(false, {"scontrol"}).empty() || lacking_kubernetes().empty()) return "";
  return "needs scontrol on PATH, or a kubeconfig";
}

Result<void> look_at_node_to_fail(const Fault& fault, Survey& survey) {
  survey.targets.push_back(fmt::format("{} node {}", fault.text("scheduler"), fault.node));
  return fails_slurm_node(fault) ? look_at_slurm_node(fault, survey) : look_at_kubernetes_node(fault, survey);
}

// The blast radius was judged by the look, and the runner may have waited since.
Result<void> look_again_at_node_to_fail(const Fault& fault, Facts& facts) {
  const bool is_slurm = fails_slurm_node(fault);
  const auto now = is_slurm ? slurm_jobs_on(fault.node) : evictable_pods_on(fault.node);
  if (!now) return fail(now.error());
  const std::string known = facts["victims"];
  const auto is_known = [&](const std::string& one) {
    return std::ranges::count(split(known, ','), one) > 0;
  };
  if (!std::ranges::all_of(*now, is_known))
    return fail("another {} has come to {} since its blast radius was counted", is_slurm ? "job" : "pod",
                fault.node);
  facts.known["victims"] = join(*now, ",");
  return {};
}

// The scheduler remembers both, whatever becomes of this machine.
std::vector<Action> fail_node_actions(const Fault& fault, const Facts& facts) {
  const std::string reason = "injected by backstay chaos " + facts.id();
  if (fails_slurm_node(fault))
    return {{.says = fmt::format("set {} down in Slurm, which ends or requeues its jobs", fault.node),
             .op = {"workload.slurm-down", {fault.node, reason, facts.scratch()}},
             .undo_says = "resume it, unless someone else has held it since",
             .undo = {{"workload.slurm-resume", {fault.node, reason}}},
             .outlasts_reboot = true}};
  return {{.says = fmt::format("taint {} with {}={}:NoExecute, which evicts its pods", fault.node,
                               kOptInLabel, facts.id()),
           .op = {"workload.taint", {fault.node, facts.id(), facts["server"]}},
           .undo_says = "remove that taint, and no other",
           .undo = {{"workload.untaint", {fault.node, facts.id(), facts["server"]}}},
           .outlasts_reboot = true}};
}

Result<Hits> count_failed_node_hits(const Fault& fault, const Facts& facts) {
  if (fails_slurm_node(fault)) return read_tally(facts, "jobs that lost the node");
  return count_evicted_pods(fault, facts);
}

Result<void> check_pod_is_named(const Fault& fault) {
  if (fault.workload.pod.empty()) return fail("needs workload.pod, as NAMESPACE/NAME");
  return {};
}

std::vector<Action> delete_pod_actions(const Fault& fault, const Facts& facts) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(fault.length("grace")).count();
  const std::string grace = fault.has("grace") ? std::to_string(seconds) : "";
  return {{.says = "delete the pod " + fault.workload.pod,
           .op = {"workload.delete-pod", {fault.workload.pod, facts["uid"], grace, facts.scratch()}},
           .undo_says = "none: it is for the pod's owner to replace it"}};
}

}  // namespace

Family workload_cluster() {
  const FaultKind pod{
      .name = "workload.delete-pod",
      .summary = "Delete a job's pod",
      .scope = FaultKind::Scope::kOwnCheck,
      .side = FaultKind::Side::kRunner,
      .parameters = {{"grace", Parameter::Type::kDuration, "From SIGTERM to SIGKILL, if not the pod's own"}},
      .needs_workload = true,
      .check = check_pod_is_named,
      .obstacle = lacking_kubernetes,
      .look = look_at_pod,
      .actions = delete_pod_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "pods deleted");
      }};
  const FaultKind node{
      .name = "workload.fail-node",
      .summary = "Have the scheduler give a node up",
      .scope = FaultKind::Scope::kOwnCheck,
      .side = FaultKind::Side::kRunner,
      .caveat =
          "All work on the node is ended, whoever owns it. The node itself stays up, so this does not "
          "show how soon the scheduler would notice a dead one.",
      .parameters = {{.name = "scheduler",
                      .help = "Whose node it is",
                      .need = Parameter::Need::kRequired,
                      .choices = {"slurm", "kubernetes"}}},
      .obstacle = lacking_scheduler,
      .look = look_at_node_to_fail,
      .look_again = look_again_at_node_to_fail,
      .actions = fail_node_actions,
      .hits = count_failed_node_hits};
  return {.kinds = {pod, node},
          .ops = {{"workload.delete-pod", run_delete_pod},
                  {"workload.slurm-down", run_slurm_down},
                  {"workload.slurm-resume", run_slurm_resume},
                  {"workload.taint", run_taint_node},
                  {"workload.untaint", run_untaint_node}}};
}

}  // namespace backstay::chaos
