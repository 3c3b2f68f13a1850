#include "chaos/numa_hog_faults.h"

#include "base/text.h"
#include "chaos/numa_aim.h"
#include "chaos/numa_hog.h"
#include "chaos/numa_residents.h"
#include "os/cgroups.h"

namespace backstay::chaos::numa {
namespace {

using Type = Parameter::Type;

// The node that a hog takes from.
Result<std::uint64_t> aim_at_node(const Fault& fault, Survey& survey) {
  const auto job = fault.workload.is_given() ? find_workload(fault) : std::vector<JobProcess>();
  if (!job) return fail(job.error());
  auto node = fault.has("numa_node") ? named_node(fault, "numa_node") : home_of(*job, survey);
  if (!node) return node;
  survey.facts.known["numa_node"] = std::to_string(*node);
  survey.targets.push_back(fmt::format("NUMA node {}", *node));
  survey.glyphs = {"numa.", "job.straggler"};
  return survey_residents(*job, *node, survey).map([&] { return *node; });
}

Result<void> look_for_pressure(const Fault& fault, Survey& survey) {
  const auto node = aim_at_node(fault, survey);
  if (!node) return fail(node.error());
  survey.glyphs.insert(survey.glyphs.end(), {"host.oom", "job.host_oom"});
  return check_room(*node, fault.bytes("leave") + (8 << 20));
}

Result<void> look_for_load(const Fault& fault, Survey& survey) {
  const auto node = aim_at_node(fault, survey);
  if (!node) return fail(node.error());
  const auto from = fault.has("from") ? named_node(fault, "from") : farthest_from(SystemFiles(), *node);
  if (!from) return fail(from.error());
  if (*from == *node) return fail("from: the memory is on NUMA node {} too, so nothing would cross", *node);
  survey.facts.known["from"] = std::to_string(*from);
  if (const auto room = cgroup_room_bytes(SystemFiles()); room && *room / 2 < fault.bytes("size")) {
    return fail("size: must be at most half of the {} that our cgroup has left", mebibytes(*room));
  }
  return check_room(*node, fault.bytes("size"));
}

Result<void> check_aimed(const Fault& fault) {
  if (fault.has("numa_node") || fault.workload.is_given()) return {};
  return fail("{} needs a numa_node, or a workload whose node it takes", fault.kind);
}

Result<void> check_pressure(const Fault& fault) {
  if (fault.has("at_most") && fault.bytes("at_most") < (8 << 20))
    return fail("at_most: must be 8MiB or more");
  return check_aimed(fault);
}

Result<void> check_load(const Fault& fault) {
  const auto threads = fault.count("threads");
  if (threads < 1 || threads > 1024) return fail("threads: expected 1 to 1024, found {}", threads);
  if (fault.bytes("size") < (threads << 20U)) return fail("size: must be at least 1MiB for each thread");
  return check_aimed(fault);
}

std::vector<Action> pressure_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen_node(fault, facts, "numa_node");
  const auto bound = fault.has("at_most") ? ", or it has " + fault.text("at_most") : "";
  return {{.says = fmt::format("start a hog that fills NUMA node {} until {} is spare{}", node,
                               fault.text("leave"), bound),
           .op = {"numa.fill",
                  {facts.scratch(), facts["victims"], node, std::to_string(fault.bytes("leave")),
                   std::to_string(fault.bytes("at_most"))}},
           .undo_says = "end the hog, which frees its memory",
           .in_background = true}};
}

std::vector<Action> load_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen_node(fault, facts, "numa_node");
  const auto from = chosen_node(fault, facts, "from");
  return {{.says = fmt::format("rewrite {} of NUMA node {} over and over, with {} on node {}",
                               fault.text("size"), node, counted(fault.count("threads"), "thread"), from),
           .op = {"numa.load",
                  {facts.scratch(), facts["victims"], node, from, std::to_string(fault.count("threads")),
                   std::to_string(fault.bytes("size"))}},
           .undo_says = "end those threads",
           .in_background = true}};
}

Result<Hits> pressure_hits(const Fault& /*fault*/, const Facts& facts) {
  return count_pushed_off(facts.scratch(), facts["numa_node"]);
}

Result<Hits> load_hits(const Fault& /*fault*/, const Facts& facts) {
  return count_loaded(facts.scratch(), facts["numa_node"]);
}

Parameter crowded_node() {
  return {.name = "numa_node", .type = Type::kCount, .help = "by default, where most of the job's memory is"};
}

}  // namespace

FaultKind pressure_kind() {
  return {.name = "numa.pressure",
          .summary = "Fill the memory of one NUMA node",
          .caveat = "It strikes all that allocates on that node. Page cache that it evicts is not read back.",
          .parameters = {crowded_node(),
                         {.name = "leave",
                          .type = Type::kBytes,
                          .help = "beyond the kernel's reserve",
                          .otherwise = "64MiB"},
                         {.name = "at_most", .type = Type::kBytes, .help = "the most that the hog takes"}},
          .check = check_pressure,
          .obstacle = needs_two_nodes,
          .look = look_for_pressure,
          .actions = pressure_actions,
          .hits = pressure_hits};
}

FaultKind load_kind() {
  return {.name = "numa.load",
          .summary = "Load one NUMA node's memory from the processors of another",
          .caveat = "Its threads also compete for those processors.",
          .parameters =
              {crowded_node(),
               {.name = "from",
                .type = Type::kCount,
                .help = "the NUMA node that it runs on; by default the farthest"},
               {.name = "threads", .type = Type::kCount, .help = "that make the load", .otherwise = "4"},
               {.name = "size",
                .type = Type::kBytes,
                .help = "well above that of the caches",
                .otherwise = "1GiB"}},
          .check = check_load,
          .obstacle = needs_two_nodes,
          .look = look_for_load,
          .actions = load_actions,
          .hits = load_hits};
}

}  // namespace backstay::chaos::numa
