#include "cluster/slurm_probe_jobs.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay::fleet::slurm {
namespace {

// The task's number follows --nodelist, which the node's does not.
constexpr std::string_view kWrapper =
    R"(export NODE_RANK="$SLURM_PROCID"; printf %s "$1"; shift; exec env "$@")";

// Since 24.05, an idle node is BLOCKED while a job with --exclusive=topo has its block.
bool is_in_service(const Host& host, const Cluster& cluster) {
  return holder_of(host) == Holder::kNobody && !host.is("MAINTENANCE") && !host.is("REBOOT_REQUESTED") &&
         !host.is("BLOCKED") && cluster.others_reservation(host.name) == nullptr;
}

bool waits_for_nodes(const PendingJob& job) {
  constexpr std::array kReasons{"Resources", "Priority", "None", "ReqNodeNotAvail", "Nodes required for job"};
  return !job.named_as_probe && !job.has_reservation &&
         std::ranges::any_of(kReasons, [&](const char* start) { return job.reason.starts_with(start); });
}

// "a&b" and "a|b". In any other expression, a node may have a part.
bool has_features(const Host& host, std::string_view wanted) {
  const auto has = [&](std::string_view feature) { return host.features.contains(feature); };
  if (wanted.empty() || wanted.find_first_of("[(*!,") != std::string_view::npos) return true;
  if (!contains(wanted, "|")) return std::ranges::all_of(split(wanted, '&'), has);
  return contains(wanted, "&") || std::ranges::any_of(split(wanted, '|'), has);
}

bool could_take(const PendingJob& job, const Host& host) {
  const auto has_it = [&](const std::string& partition) { return host.partitions.contains(partition); };
  const bool names_all = job.required.size() >= job.least_nodes;
  return (!names_all || job.required.contains(host.name)) && !job.excluded.contains(host.name) &&
         std::ranges::any_of(job.partitions, has_it) && has_features(host, job.features);
}

Result<std::string> shared_partition(const GroupJob& job, const Hosts& hosts,
                                     std::span<const std::string> partitions) {
  for (const FreeNode& node : job.nodes) {
    if (!hosts.contains(node.name)) return fail("Slurm has no node named \"{}\"", printable(node.name));
  }
  for (const std::string& partition : partitions) {
    const auto is_member = [&](const FreeNode& node) {
      return hosts.at(node.name).partitions.contains(partition);
    };
    if (std::ranges::all_of(job.nodes, is_member)) return partition;
  }
  return fail("its nodes share no partition that is up");
}

std::vector<std::string> allocation_words(const GroupJob& job) {
  std::vector<std::string> names;
  names.reserve(job.nodes.size());
  for (const FreeNode& node : job.nodes) names.push_back(node.name);
  // We end the job ourselves. Slurm's limit is for when we are killed.
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(job.time_limit).count() + 1;
  std::vector<std::string> words{"--nodelist=" + join(names, ","),
                                 "--distribution=arbitrary",
                                 fmt::format("--ntasks={}", names.size()),
                                 "--exclusive",
                                 "--mem=0",
                                 "--nice=2147483645",
                                 fmt::format("--immediate={}", kStartLimit.count()),
                                 fmt::format("--time={}", minutes)};
  if (const unsigned gpus = std::ranges::min(job.nodes, {}, &FreeNode::gpus).gpus; gpus > 0)
    words.push_back(fmt::format("--gres=gpu:{}", gpus));
  if (std::ranges::any_of(job.nodes, &FreeNode::testing))
    words.push_back(fmt::format("--reservation={}", kRetestReservation));
  return words;
}

}  // namespace

std::vector<std::string> usable_partitions(std::vector<Partition> partitions,
                                           std::span<const std::string> allowed) {
  std::ranges::stable_sort(
      partitions, {}, [](const Partition& one) { return std::tuple(!one.open, one.tier, !one.is_default); });
  std::vector<std::string> names;
  for (Partition& one : partitions) {
    if (one.up && (allowed.empty() || std::ranges::find(allowed, one.name) != allowed.end()))
      names.push_back(std::move(one.name));
  }
  return names;
}

std::vector<FreeNode> free_nodes_of(const Cluster& cluster, const Work& work, const Topology& topology,
                                    std::span<const std::string> partitions) {
  std::vector<FreeNode> nodes;
  for (const auto& [name, host] : cluster.hosts) {
    if (partitions.empty() || !is_in(host, partitions) || !is_in_service(host, cluster)) continue;
    const SeenNode seen = seen_of(host, cluster, work);
    const bool testing = seen.hold == Hold::kTesting;
    // For a moment after it is resumed, a node counts as not responding.
    if (seen.busy || work.has_probe(name) || (!seen.up && !testing)) continue;
    Labels labels = labels_of(host, topology);
    FreeNode& node = nodes.emplace_back(FreeNode{.name = name, .gpus = host.gpus, .testing = testing});
    for (const char* key : {"switch", "block", "rack"}) {
      if (node.leaf.empty()) node.leaf = labels[key];
    }
  }
  return nodes;
}

Result<std::vector<std::string>> srun_words(const GroupJob& job, std::string_view name, const Hosts& hosts,
                                            std::span<const std::string> partitions) {
  if (job.nodes.empty() || job.arguments.empty()) return fail("a job needs a node and a program");
  const auto partition = shared_partition(job, hosts, partitions);
  if (!partition) return fail(partition.error());
  auto words = allocation_words(job);
  words.insert(words.begin(), {"srun", fmt::format("--job-name={}", name), "--partition=" + *partition});
  words.insert(words.end(), {job.mpi ? "--mpi=pmix" : "--mpi=none", "--cpu-bind=none", "--kill-on-bad-exit=1",
                             "--quiet", "--input=none", "--output=0", "--error=all", "/bin/sh", "-c",
                             std::string(kWrapper), "sh", std::string(kStartedLine)});
  auto environment = job.environment;
  environment["NNODES"] = std::to_string(job.nodes.size());
  environment["MASTER_ADDR"] = hosts.at(job.nodes.front().name).address;
  environment["MASTER_PORT"] = std::to_string(job.port);
  for (const auto& [key, value] : environment) words.push_back(fmt::format("{}={}", key, value));
  words.insert(words.end(), job.arguments.begin(), job.arguments.end());
  return words;
}

Names nodes_to_start(const PendingJob& job, const Cluster& cluster, const Work& work) {
  if (!waits_for_nodes(job)) return {};
  Names nodes;
  for (const auto& [name, host] : cluster.hosts) {
    const bool is_full = host.is("ALLOCATED") && !work.has_probe(name);
    if (!is_full && could_take(job, host) && is_in_service(host, cluster) &&
        !cluster.is_reserved_for_retest(name))
      nodes.insert(nodes.end(), name);
  }
  return nodes.size() >= job.least_nodes && std::ranges::includes(nodes, job.required) ? nodes : Names();
}

}  // namespace backstay::fleet::slurm
