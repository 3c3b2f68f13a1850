#include <algorithm>

#include "base/hosts.h"
#include "base/words.h"
#include "chaos/opt_in.h"
#include "chaos/tally.h"
#include "chaos/workload_schedulers.h"
#include "cluster/slurm_client.h"
#include "os/exec.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace {

// The Client's own deadline starts when it is made.
fleet::slurm::Client failing_slurm_client() {
  static const SlurmTools tools = [](Program program) {
    program.ends_when_interrupted = false;  // an undo must go through after a Ctrl-C
    return run_slurm_tool(std::move(program));
  };
  return {tools, std::chrono::seconds(20)};
}

Result<fleet::slurm::Host> slurm_host_named(const std::string& node) {
  if (!is_host_name(node)) return fail("\"{}\" is not the name of one node", node);
  const auto hosts = failing_slurm_client().hosts({node});
  if (!hosts) return fail(hosts.error());
  const auto found = hosts->find(node);
  if (found == hosts->end()) return fail("Slurm has no node {}", node);
  return found->second;
}

// Resuming a node clears every hold on it, so only one that has none can be put back as it was.
Result<void> check_slurm_node_may_fail(const fleet::slurm::Host& host) {
  if (!host.features.contains(kOptInFeature))
    return fail("{} has not opted in: it lacks the feature {}", host.name, kOptInFeature);
  static const fleet::slurm::Names in_service{"IDLE",     "MIXED", "ALLOCATED",    "COMPLETING", "PLANNED",
                                              "RESERVED", "CLOUD", "DYNAMIC_NORM", "DYNAMIC"};
  for (const std::string& state : host.state)
    if (!in_service.contains(state)) return fail("{} is not in service: its state is {}", host.name, state);
  return {};
}

// `field` is one of squeue's.
Result<std::vector<std::string>> listed_jobs_on(const std::string& node, const std::string& field) {
  const auto listed =
      failing_slurm_client().ask({"squeue", "--all", "--noheader", "--states=RUNNING,SUSPENDED,STOPPED",
                                  "--format=" + field, "--nodelist=" + node});
  if (!listed) return fail(listed.error());
  const auto jobs = split_words(*listed);
  return std::vector<std::string>(jobs.begin(), jobs.end());
}

// A task of an array is "123_4" to squeue, and has a number of its own in $SLURM_JOB_ID.
Result<void> check_job_runs_on(const std::string& job, const std::string& node) {
  for (const char* field : {"%i", "%A"}) {
    const auto jobs = listed_jobs_on(node, field);
    if (!jobs) return fail(jobs.error());
    if (std::ranges::count(*jobs, job) > 0) return {};
  }
  return fail("job {} does not run on {}", job, node);
}

Result<void> update_slurm_node(const std::string& node, std::vector<std::string> changes) {
  changes.insert(changes.begin(), {"scontrol", "update", "NodeName=" + node});
  return failing_slurm_client().ask(std::move(changes)).map([](const std::string&) {});
}

}  // namespace

// The order is that of _establish_config_source() in Slurm's read_config.c. The default place is compiled in.
bool is_slurm_set_up(const SystemFiles& files) {
  const auto scontrol = find_on_path("scontrol");
  if (!scontrol) return false;
  if (const std::string named = environment_value("SLURM_CONF"); !named.empty()) return files.exists(named);
  const std::string program = real_path(*scontrol);
  const std::vector<std::string> folders{"/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf",
                                         program.substr(0, program.rfind('/')) + "/../etc"};
  const auto has_one = [&](const std::string& folder) { return files.exists(folder + "/slurm.conf"); };
  return std::ranges::any_of(folders, has_one) || !environment_value("SLURM_CONF_SERVER").empty();
}

Result<std::vector<std::string>> slurm_jobs_on(const std::string& node) { return listed_jobs_on(node, "%i"); }

Result<void> look_at_slurm_node(const Fault& fault, Survey& survey) {
  if (auto may = slurm_host_named(fault.node).and_then(check_slurm_node_may_fail); !may) return may;
  const auto jobs = slurm_jobs_on(fault.node);
  if (!jobs) return fail(jobs.error());
  if (const std::string& job = fault.workload.slurm_job; !job.empty())
    if (auto runs = check_job_runs_on(job, fault.node); !runs) return runs;
  survey.facts.known["victims"] = join(*jobs, ",");
  survey.processes = jobs->size();
  survey.notes.push_back(fmt::format("{} runs {}.", fault.node, counted(jobs->size(), "job")));
  return {};
}

Result<void> run_slurm_down(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  const std::string& node = arguments[0];
  auto struck = slurm_jobs_on(node);
  if (!struck) return fail(struck.error());
  if (auto may = slurm_host_named(node).and_then(check_slurm_node_may_fail); !may) return may;
  if (auto down = update_slurm_node(node, {"State=DOWN", "Reason=" + arguments[1]}); !down) return down;
  const auto left = slurm_jobs_on(node);
  if (!left) return fail(left.error());
  std::erase_if(*struck, [&](const auto& job) { return std::ranges::find(*left, job) != left->end(); });
  return write_tally(arguments[2], struck->size(),
                     struck->empty() ? "No job ran there." : fmt::format("Job {}.", join(*struck, ", ")));
}

Result<void> run_slurm_resume(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2); !given) return given;
  const auto host = slurm_host_named(arguments[0]);
  if (!host) return fail(host.error());
  if (host->reason != arguments[1] || !host->is("DOWN") || host->is("DRAIN") || host->is("FAIL")) return {};
  return update_slurm_node(arguments[0], {"State=RESUME"});
}

}  // namespace backstay::chaos
