#include "chaos/rdma_control.h"
#include "chaos/rdma_kinds.h"
#include "chaos/rdma_ports.h"
#include "chaos/tally.h"
#include "os/files.h"
#include "os/machine.h"
#include "os/own_programs.h"

namespace backstay::chaos::rdma {
namespace {

constexpr std::string_view kShimFile = "libbackstay-verbs.so";

std::string lacking_for_shim() {
  if (!find_own_program(kShimFile))
    return fmt::format("needs {}, which is built where libibverbs has its headers", kShimFile);
  return lacking_ports();
}

Result<Environment> environment_with_shim(const Fault& /*fault*/) {
  const auto found = find_own_program(kShimFile);
  if (!found) return fail(found.error());
  const std::string path = real_path(*found);
  if (path.find_first_of(" :") != std::string::npos)
    return fail("{}: LD_PRELOAD takes no path with a space or a colon", path);
  // Last, since a sanitizer's library insists on being first.
  const std::string others = environment_value("LD_PRELOAD");
  return Environment{{"LD_PRELOAD", others.empty() ? path : others + ":" + path}, {"NCCL_IBVERBS_LIB", path}};
}

Result<void> check_share_and_delay(const Fault& fault) {
  if (fault.share("share") * shim::kWholeShare < 0.5) return fail("share must be at least 0.0001%");
  if (fault.has("delay") && fault.length("delay") <= Duration(0)) return fail("delay must be above zero");
  return {};
}

Result<void> look_for_shims(const Fault& fault, Survey& survey) {
  const auto users = find_verbs_users(fault);
  if (!users) return fail(users.error());
  std::vector<JobProcess> owners;
  for (const JobProcess& process : users->processes) {
    const auto control = open_control(process.pid);
    if (!control)
      return fail("{}; start the job with LD_PRELOAD and NCCL_IBVERBS_LIB set to the path of {}",
                  control.error().message, kShimFile);
    if (*control) owners.push_back(process);
  }
  if (owners.empty())
    return fail("the job only inherited its RDMA devices; aim at the process that opened them");
  aim_at(owners, survey);
  survey.components = components_of(users->ports);
  // The ports stay sound, so whatever is found of them meanwhile is real.
  survey.glyphs = {"job."};
  return {};
}

template <shim::Harm Harm>
std::vector<Action> shim_actions(const Fault& fault, const Facts& facts) {
  const std::string calls = fmt::format("{} of the {}s of processes {}", fault.text("share"),
                                        fault.text("path"), facts["processes"]);
  return {{.says = Harm == shim::Harm::kFail
                       ? "have the verbs shim fail " + calls
                       : fmt::format("have the verbs shim delay {} by {}", calls, fault.text("delay")),
           .op = switch_shim_on_op(fault, facts, Harm),
           .undo_says = "switch the shim off; it also goes idle by itself",
           .undo = {switch_shim_off_op(facts)},
           .in_background = true}};
}

FaultKind shim_kind(FaultKind kind) {
  kind.scope = FaultKind::Scope::kOwnCheck;
  kind.caveat =
      "Only the job feels it: the ports and their counters stay sound. The job must have been started with "
      "the verbs shim, and work that a GPU or DEVX posts directly passes it by.";
  kind.parameters.push_back(
      {.name = "path", .help = "what is struck", .otherwise = "send", .choices = {"send", "completion"}});
  kind.parameters.push_back(
      {.name = "share", .type = Parameter::Type::kShare, .help = "how many of them", .otherwise = "100%"});
  kind.needs_workload = true;
  kind.check = check_share_and_delay;
  kind.obstacle = lacking_for_shim;
  kind.look = look_for_shims;
  kind.hits = tallied_hits;
  kind.start_environment = environment_with_shim;
  return kind;
}

}  // namespace

Family shim_kinds() {
  const Parameter delay{.name = "delay",
                        .type = Parameter::Type::kDuration,
                        .help = "how long each is held up",
                        .need = Parameter::Need::kRequired};
  return {.kinds = {shim_kind({.name = "rdma.delay",
                               .summary = "Delay a job's RDMA sends or completions",
                               .parameters = {delay},
                               .actions = shim_actions<shim::Harm::kDelay>}),
                    shim_kind({.name = "rdma.fail",
                               .summary = "Fail a job's RDMA sends or completions",
                               .actions = shim_actions<shim::Harm::kFail>})},
          .ops = control_ops()};
}

}  // namespace backstay::chaos::rdma
