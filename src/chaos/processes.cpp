#include "chaos/processes.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "chaos/process_ends.h"
#include "chaos/process_files.h"
#include "os/files.h"
#include "os/machine.h"
#include "os/process_table.h"

namespace backstay::chaos {
namespace {

using Table = std::map<int, ProcessEntry>;

constexpr std::size_t kDeepest = 1000;
constexpr std::string_view kNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

std::string variable(const JobProcess& process, std::string_view name) {
  const auto found = process.environment.find(name);
  return found == process.environment.end() ? "" : found->second;
}

JobProcess describe(const ProcessEntry& entry) {
  JobProcess process{.pid = entry.pid, .parent = entry.parent, .id = id_of_process(entry)};
  const ProcessWords words = process_words(entry.pid);
  process.command = trim(replace_all(words.command, std::string_view("\0", 1), " "));
  for (const std::string_view setting : split(words.environment, '\0')) {
    if (const auto equals = setting.find('='); equals != std::string_view::npos)
      process.environment.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return process;
}

// The process itself, its parent, and so on.
std::vector<int> lineage(int pid, const Table& table) {
  std::vector<int> line;
  for (auto at = table.find(pid); at != table.end() && line.size() + 1 < kDeepest;
       at = table.find(at->second.parent))
    line.push_back(at->first);
  return line;
}

// Several slurmd may share a machine.
bool is_on_other_node(const JobProcess& process) {
  const std::string ours = environment_value("SLURMD_NODENAME");
  const std::string its = variable(process, "SLURMD_NODENAME");
  return !ours.empty() && !its.empty() && ours != its;
}

// A pod's host name is its name, and the container runtime puts that in the environment.
bool is_in_pod(const JobProcess& process, std::string_view pod) {
  const auto name = pod.substr(pod.find('/') + 1);
  const std::string space =
      read_file(fmt::format("/proc/{}/root{}", process.pid, kNamespaceFile), 4096).value_or("");
  return (variable(process, "HOSTNAME") == name || variable(process, "POD_NAME") == name) &&
         (space.empty() || pod.starts_with(space + "/"));
}

bool fits(const JobProcess& process, const Workload& workload) {
  return !process.command.empty() && !is_on_other_node(process) &&
         contains(process.command, workload.command) &&
         (workload.started_as.empty() || variable(process, kOptInVariable) == workload.started_as) &&
         (workload.slurm_job.empty() || variable(process, "SLURM_JOB_ID") == workload.slurm_job) &&
         (workload.pod.empty() || is_in_pod(process, workload.pod));
}

// Slurm's number counts only where none has a $RANK: under srun and torchrun together it numbers the
// launchers.
void add_ranks(std::vector<JobProcess>& processes) {
  const bool has_ranks =
      std::ranges::any_of(processes, [](const auto& one) { return one.environment.contains("RANK"); });
  const auto is_task = [](const JobProcess& one) { return one.environment.contains("SLURM_STEP_ID"); };
  const bool has_tasks = std::ranges::any_of(processes, is_task);
  for (JobProcess& process : processes) {
    if (!has_ranks && has_tasks && !is_task(process)) continue;  // the batch script has the number 0 too
    if (const auto rank = parse_u64(variable(process, has_ranks ? "RANK" : "SLURM_PROCID")))
      process.rank = static_cast<unsigned>(*rank);
  }
}

Result<int> root_process(const Workload& workload) {
  if (workload.pid_file.empty()) return 0;
  const auto text = read_file(workload.pid_file, 64);
  if (!text) return fail(text.error());
  const auto pid = parse_u64(trim(*text));
  if (!pid || *pid <= 1 || *pid > (1U << 22)) return fail("{}: expected a process id", workload.pid_file);
  return static_cast<int>(*pid);
}

// Oldest first, so that a rank comes before a keeper that it has set loose. Never this process, what it runs
// under or its helpers, which may well share the job's environment.
std::vector<JobProcess> processes_of(const Workload& workload, int root) {
  Table table;
  for (const ProcessEntry& entry : process_table()) table[entry.pid] = entry;
  const auto ours = lineage(own_process_id(), table);
  std::multimap<std::uint64_t, JobProcess> by_age;
  for (const auto& [pid, entry] : table) {
    const auto line = lineage(pid, table);
    if (pid == 1 || std::ranges::count(ours, pid) > 0 || (root != 0 && std::ranges::count(line, root) == 0))
      continue;
    JobProcess process = describe(entry);
    if (fits(process, workload) && !process.environment.contains(kOwnHelperVariable) &&
        !is_of_chaos(SystemFiles(), pid))
      by_age.emplace(entry.start * kDeepest + line.size(), std::move(process));
  }
  std::vector<JobProcess> processes;
  for (auto& [age, process] : by_age) processes.push_back(std::move(process));
  return processes;
}

bool are_of_one_job(const std::vector<JobProcess>& processes) {
  return std::ranges::all_of(std::array{"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"}, [&](const char* name) {
    std::set<std::string> jobs;
    for (const JobProcess& process : processes) jobs.insert(variable(process, name));
    jobs.erase("");
    return jobs.size() <= 1;
  });
}

bool has_opted_in(const JobProcess& process) {
  const std::string value = lower(variable(process, kOptInVariable));
  return !value.empty() && value != "0" && value != "false" && value != "no" && value != "off";
}

bool names_processes(Workload workload) {
  workload.start.clear();
  return workload.is_given();
}

// Only those of its rank, if it names one.
Result<std::vector<JobProcess>> with_ranks(std::vector<JobProcess> processes, const Workload& workload) {
  if (!are_of_one_job(processes))
    return fail("the workload fits several jobs; name one with slurm_job or pid_file");
  add_ranks(processes);
  if (workload.rank)
    std::erase_if(processes, [&](const JobProcess& one) { return one.rank != workload.rank; });
  return processes;
}

}  // namespace

Result<std::vector<JobProcess>> workload_seen_here(const Workload& workload) {
  const auto root = root_process(workload);
  if (!names_processes(workload) || !root) return std::vector<JobProcess>();
  return with_ranks(processes_of(workload, *root), workload);
}

Result<std::vector<JobProcess>> find_workload(const Fault& fault) {
  const Workload& workload = fault.workload;
  if (!names_processes(workload)) return fail("the fault names no running workload");
  const auto root = root_process(workload);
  if (!root) return fail(root.error());
  auto all = processes_of(workload, *root);
  if (all.empty()) return fail("no process of the workload is to be seen on {}", own_host_name());
  auto processes = with_ranks(std::move(all), workload);
  if (!processes) return processes;
  if (processes->empty())
    return fail("the workload has no process with RANK or SLURM_PROCID {} on {}", workload.rank.value_or(0),
                own_host_name());
  if (const auto unasked = std::ranges::find_if_not(*processes, has_opted_in); unasked != processes->end())
    return fail("process {} ({:.60}) has not opted in; start the job with {}=1", unasked->pid,
                unasked->command, kOptInVariable);
  return processes;
}

std::vector<JobProcess> main_processes(const std::vector<JobProcess>& processes) {
  const bool has_ranks =
      std::ranges::any_of(processes, [](const JobProcess& one) { return one.rank.has_value(); });
  std::map<int, std::optional<unsigned>> ranks;
  for (const JobProcess& process : processes) ranks[process.pid] = process.rank;
  std::vector<JobProcess> mains;
  std::set<unsigned> found;
  for (const JobProcess& process : processes) {
    const auto parent = ranks.find(process.parent);
    if (!has_ranks ? parent == ranks.end() : process.rank && found.insert(*process.rank).second)
      mains.push_back(process);
  }
  return mains;
}

void aim_at(const std::vector<JobProcess>& processes, Survey& survey) {
  for (const JobProcess& process : processes)
    survey.targets.push_back(fmt::format("process {}", process.pid));
  survey.processes += processes.size();
  survey.facts.known["processes"] = ids_of(processes);
}

std::string ids_of(const std::vector<JobProcess>& processes) {
  std::vector<std::string> ids;
  ids.reserve(processes.size());
  for (const JobProcess& process : processes) ids.push_back(process.id);
  return join(ids, ",");
}

std::vector<int> still_running(std::string_view ids) {
  std::vector<int> pids;
  for (const std::string_view id : split(ids, ',')) {
    const auto pid = static_cast<int>(parse_u64(id.substr(0, id.find(':'))).value_or(0));
    if (pid > 1 && id_of_process(pid) == id) pids.push_back(pid);
  }
  return pids;
}

}  // namespace backstay::chaos
