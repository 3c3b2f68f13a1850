#include "chaos/route.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "chaos/common_ops.h"
#include "cluster/ssh.h"
#include "os/exec.h"
#include "os/machine.h"
#include "os/own_programs.h"
#include "os/process.h"

namespace backstay::chaos {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kAgentsPod = "backstay/app.kubernetes.io/name=backstay-agent";

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A fault that was meant for another node must never strike this one.
Result<void> check_is_here(const std::string& node) {
  for (const std::string& name : {std::string("localhost"), own_host_name(),
                                  environment_value("SLURMD_NODENAME"), environment_value("NODE_NAME")}) {
    if (node.empty() || (!name.empty() && same_host(name, node))) return {};
  }
  return fail("this is {}, and not {}; say with `via` how to get there: ssh, slurm or kubernetes",
              own_host_name(), node);
}

Words by_ssh(const std::string& destination, const Words& command) {
  Words quoted(command.size());
  std::ranges::transform(command, quoted.begin(), shell_word);
  Words words = ssh_shell(destination, {});
  words.back() = join(quoted, " ");
  return words;
}

Words by_slurm(const std::string& job, const Fault& fault) {
  const Words one{
      "srun",       "--nodes=1", "--ntasks=1", "--nodelist=" + fault.node, "--job-name=backstay-chaos",
      "--mpi=none", "--quiet"};
  if (!job.empty()) return one + Words{"--jobid=" + job, "--overlap"};
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(fault.duration).count() + 10;
  return one + Words{"--oversubscribe", "--immediate=30", fmt::format("--time={}", minutes)};
}

Result<Words> by_kubernetes(std::string_view through, const std::string& node) {
  const auto slash = through.find('/');
  if (slash == std::string_view::npos)
    return fail("through: expected NAMESPACE/POD or NAMESPACE/LABEL=VALUE, found \"{}\"", through);
  const Words kubectl{"kubectl", fmt::format("--namespace={}", through.substr(0, slash))};
  const std::string which(through.substr(slash + 1));
  // Also a pod that is named must be on the node.
  const bool is_label = contains(which, "=");
  const std::string fields = fmt::format("--field-selector=status.phase=Running,spec.nodeName={}{}", node,
                                         is_label ? "" : ",metadata.name=" + which);
  const auto names = output_of({.arguments = kubectl + Words{"get", "pods", "--output=name", fields,
                                                             "--selector=" + (is_label ? which : "")}});
  if (!names) return fail(names.error());
  if (trim(*names).empty()) return fail("no pod {} is running on {}", through, node);
  return kubectl + Words{"exec", "--stdin", std::string(split(trim(*names), '\n').front()), "--"};
}

}  // namespace

Result<Words> command_on_target(const Route& route, const Fault& fault, const Words& words) {
  const FaultKind* kind = find_kind(fault.kind);
  const bool on_runner = kind != nullptr && kind->side == FaultKind::Side::kRunner;
  const Words sudo = route.sudo && !on_runner ? Words{"sudo", "-n", "--"} : Words{};
  if (on_runner || route.via == Route::Via::kLocal) {
    if (auto here = check_is_here(on_runner ? "" : fault.node); !here) return fail(here.error());
    return (sudo.empty() ? find_own_program("backstay") : own_path()).map([&](const std::string& self) {
      return sudo + Words{self, "chaos"} + words;
    });
  }
  const Words command = sudo + Words{route.backstay, "chaos"} + words;
  const auto through = [&](std::string_view otherwise) {
    return route.through.empty() ? std::string(otherwise) : route.through;
  };
  if (route.via == Route::Via::kSsh) return by_ssh(through(fault.node), command);
  if (route.via == Route::Via::kSlurm) return by_slurm(through(fault.workload.slurm_job), fault) + command;
  return by_kubernetes(through(kAgentsPod), fault.node).map([&](const Words& exec) {
    return exec + command;
  });
}

}  // namespace backstay::chaos
