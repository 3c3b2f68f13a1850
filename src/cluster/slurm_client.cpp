#include "cluster/slurm_client.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "os/machine.h"
#include "os/threads.h"

namespace backstay::fleet::slurm {
namespace {

// Slurm's own MessageTimeout is 10 s by default, and its error says more than ours.
constexpr Duration kCallLimit = std::chrono::seconds(20);
constexpr unsigned kCallsAtOnce = 8;
// scontrol searches all nodes for each that is named.
constexpr std::size_t kMostNamedHosts = 500;

void drop_output(const std::string& /*output*/) {}

}  // namespace

std::string host_list(std::vector<std::string> names) {
  return join(compress_host_list(std::move(names)), ",");
}

Result<std::string> Client::run(Program program, Duration time_limit) const {
  if (deadline_.passed()) return fail("{}: no answer in time", program.arguments.front());
  program.time_limit = std::min(time_limit, deadline_.left());
  program.output_limit_bytes = 256 << 20;
  return slurm_answer(std::move(program), tools_);
}

Result<std::string> Client::ask(Words words) const {
  return run({.arguments = std::move(words)}, kCallLimit);
}

Result<Hosts> Client::hosts(const std::vector<std::string>& names) const {
  if (!names.empty() && names.size() <= kMostNamedHosts && std::ranges::all_of(names, is_host_name)) {
    const auto some = ask({"scontrol", "--all", "show", "node", host_list(names)});
    if (some || !contains(some.error().message, "not found")) return some.and_then(parse_hosts);
  }
  return ask({"scontrol", "--all", "show", "node"}).and_then(parse_hosts);
}

Result<Cluster> Client::cluster(const std::vector<std::string>& names) const {
  Result<Hosts> found;
  Result<std::vector<Reservation>> reservations;
  for_each_index(2, 2, [&](std::size_t index, unsigned) {
    if (index == 0) found = hosts(names);
    if (index == 1)
      reservations = ask({"scontrol", "--oneliner", "show", "reservation"}).and_then(parse_reservations);
  });
  if (!found) return fail(found.error());
  if (!reservations) return fail(reservations.error());
  return Cluster{std::move(*found), std::move(*reservations)};
}

Result<Work> Client::work() const {
  return ask({"squeue", "--all", "--noheader", "--states=RUNNING,COMPLETING,CONFIGURING,SUSPENDED,STOPPED",
              fmt::format("--Format={}", kJobFields)})
      .and_then(parse_jobs)
      .map([](std::vector<Job> jobs) { return Work(std::move(jobs), own_user_id()); });
}

Result<std::vector<PendingJob>> Client::pending_jobs() const {
  return ask({"squeue", "--all", "--noheader", "--states=PENDING",
              fmt::format("--Format={}", kPendingFields)})
      .map(parse_pending_jobs);
}

Result<std::vector<Partition>> Client::partitions() const {
  return ask({"scontrol", "--all", "--oneliner", "show", "partition"}).map(parse_partitions);
}

Result<Topology> Client::topology() const {
  return ask({"scontrol", "show", "topology"}).map(parse_topology);
}

std::vector<Result<std::string>> Client::ask_each(std::span<const Words> commands) const {
  std::vector<Result<std::string>> answers(commands.size());
  for_each_index(commands.size(), kCallsAtOnce,
                 [&](std::size_t index, unsigned) { answers[index] = ask(commands[index]); });
  return answers;
}

std::vector<Result<void>> Client::tell_each(std::span<const Words> commands) const {
  std::vector<Result<void>> results(commands.size());
  for_each_index(commands.size(), kCallsAtOnce, [&](std::size_t index, unsigned) {
    Words words = commands[index];
    words.insert(words.begin(), "scontrol");
    results[index] = ask(std::move(words)).map(drop_output);
  });
  return results;
}

Result<void> Client::tell_at_once(std::span<const Words> commands) const {
  std::string script;
  for (const Words& command : commands) script += join(command, " ") + '\n';
  // It reads through readline, whose key bindings could rewrite a line.
  return run({.arguments = {"scontrol"},
              .environment = {{"INPUTRC", "/dev/null"}},
              .input = script + "quit\n"},
             kCallLimit)
      .map(drop_output);
}

}  // namespace backstay::fleet::slurm
