#include "base/text.h"
#include "chaos/families.h"
#include "chaos/numa_aim.h"
#include "chaos/numa_hog.h"
#include "chaos/numa_hog_faults.h"
#include "chaos/numa_remote.h"
#include "chaos/numa_unpin.h"
#include "chaos/process_files.h"

namespace backstay::chaos {
namespace numa {
namespace {

std::string remote_obstacle() { return needs_two_nodes().empty() ? lacking(true, {}) : needs_two_nodes(); }

Result<void> check_may_use(const JobProcess& process, std::uint64_t node) {
  const auto allowed =
      numbers_after(process_file(SystemFiles(), process.pid, "status"), "Mems_allowed_list:");
  if (allowed.empty() || allowed.contains(node)) return {};
  return fail("the cpuset of process {} allows it no memory on NUMA node {}", process.pid, node);
}

Result<void> look_for_remote(const Fault& fault, Survey& survey) {
  const auto job = find_workload(fault);
  if (!job) return fail(job.error());
  aim_at(*job, survey);
  const auto far = home_of(*job, survey).and_then([&](std::uint64_t home) {
    return fault.has("to") ? named_node(fault, "to") : farthest_from(SystemFiles(), home);
  });
  if (!far) return fail(far.error());
  for (const auto& process : *job) {
    if (auto allowed = check_may_use(process, *far); !allowed) return allowed;
  }
  std::uint64_t moving_bytes = 0;
  for (const auto& [node, bytes] : memory_of(SystemFiles(), still_running(ids_of(*job)))) {
    if (node != *far) moving_bytes += bytes;
  }
  if (moving_bytes == 0) return fail("all of the job's memory is on NUMA node {} already", *far);
  survey.facts.known["to"] = std::to_string(*far);
  survey.glyphs = {"numa.", "job.straggler"};
  return check_room(*far, moving_bytes);
}

std::vector<Action> remote_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen_node(fault, facts, "to");
  return {{.says = fmt::format("note where each of the job's pages is, and keep them on NUMA node {}", node),
           .op = {"numa.move_pages", {facts.scratch(), facts["processes"], node}},
           .undo_says = "move each page back to where it was",
           .undo = {{"numa.return_pages", {facts.scratch(), node}}},
           .in_background = true}};
}

std::vector<Action> unpin_actions(const Fault& /*fault*/, const Facts& facts) {
  return {{.says = "note each thread's affinity and the job's cpusets, and widen them to all CPUs",
           .op = {"numa.unpin", {facts.scratch(), facts["processes"]}},
           .undo_says = "put each back, and pin the threads born meanwhile",
           .undo = {{"numa.pin_again", {facts.scratch()}}}}};
}

Result<Hits> remote_hits(const Fault& /*fault*/, const Facts& facts) {
  return Hits{pages_moved(facts.scratch()), "pages moved",
              fmt::format("They went to NUMA node {}.", facts["to"])};
}

Result<Hits> unpin_hits(const Fault& /*fault*/, const Facts& facts) { return count_strays(facts.scratch()); }

FaultKind remote_kind() {
  return {.name = "numa.remote",
          .summary = "Move a job's memory to another NUMA node",
          .scope = FaultKind::Scope::kOwnCheck,
          .caveat = "Pages that are pinned for a GPU or an RDMA adapter cannot move.",
          .parameters = {{.name = "to",
                          .type = Parameter::Type::kCount,
                          .help = "the NUMA node; by default the farthest from the job's"}},
          .needs_workload = true,
          .obstacle = remote_obstacle,
          .look = look_for_remote,
          .actions = remote_actions,
          .hits = remote_hits};
}

FaultKind unpin_kind() {
  return {.name = "numa.unpin",
          .summary = "Let a pinned job run on any CPU, as if the topology manager were off",
          .scope = FaultKind::Scope::kOwnCheck,
          .caveat = "Memory policies and cpuset.mems stay as they are.",
          .needs_workload = true,
          .look = look_at_pinning,
          .actions = unpin_actions,
          .hits = unpin_hits};
}

}  // namespace
}  // namespace numa

Family numa_faults() {
  return {.kinds = {numa::remote_kind(), numa::pressure_kind(), numa::load_kind(), numa::unpin_kind()},
          .ops = {{"numa.move_pages", numa::hold_pages_away},
                  {"numa.return_pages", numa::return_pages},
                  {"numa.fill", numa::fill_node},
                  {"numa.load", numa::load_link},
                  {"numa.unpin", numa::unpin},
                  {"numa.pin_again", numa::pin_again}}};
}

}  // namespace backstay::chaos
