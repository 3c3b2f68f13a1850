#include <algorithm>

#include "base/text.h"
#include "chaos/families.h"
#include "chaos/numa_hog.h"
#include "chaos/numa_machine.h"
#include "chaos/numa_remote.h"
#include "chaos/numa_unpin.h"
#include "chaos/processes.h"

namespace backstay::chaos {
namespace numa {
namespace {

using Type = Parameter::Type;

std::string needs_two_nodes() { return full_nodes(SystemFiles()).size() < 2 ? "needs two NUMA nodes" : ""; }
std::string remote_obstacle() { return needs_two_nodes().empty() ? lacking(true, {}) : needs_two_nodes(); }

Result<std::uint64_t> named_node(const Fault& fault, std::string_view parameter) {
  const auto nodes = full_nodes(SystemFiles());
  if (nodes.contains(fault.count(parameter))) return fault.count(parameter);
  return fail("{}: the NUMA nodes with memory and processors are {}, not {}", parameter, list_of(nodes),
              fault.count(parameter));
}

Result<std::uint64_t> home_of(const std::vector<JobProcess>& job, Survey& survey) {
  const auto memory = memory_of(SystemFiles(), still_running(ids_of(job)));
  if (memory.empty()) return fail("cannot read where the job's memory lies");
  std::vector<std::string> parts;
  for (const auto& [node, bytes] : memory)
    parts.push_back(fmt::format("{} on NUMA node {}", mebibytes(bytes), node));
  survey.notes.push_back(fmt::format("The job has {}.", join(parts, " and ")));
  return std::ranges::max_element(memory, {}, &BytesByNode::value_type::second)->first;
}

// The node that a hog takes from.
Result<std::uint64_t> aim_at_node(const Fault& fault, Survey& survey) {
  auto node = fault.has("numa_node")
                  ? named_node(fault, "numa_node")
                  : find_workload(fault).and_then([&](const auto& job) { return home_of(job, survey); });
  if (!node) return node;
  survey.facts.known["numa_node"] = std::to_string(*node);
  survey.targets.push_back(fmt::format("NUMA node {}", *node));
  survey.glyphs = {"numa.", "job.straggler"};
  return node;
}

Result<void> check_room(std::uint64_t node, std::uint64_t needed_bytes) {
  const auto spare = spare_bytes(SystemFiles(), node);
  if (!spare) return fail(spare.error());
  if (*spare >= needed_bytes) return {};
  return fail("NUMA node {} has {} to spare, and this needs {}", node, mebibytes(*spare),
              mebibytes(needed_bytes));
}

Result<void> check_may_use(const JobProcess& process, std::uint64_t node) {
  constexpr std::string_view kLabel = "Mems_allowed_list:";
  const auto status = SystemFiles().text(fmt::format("/proc/{}/status", process.pid)).value_or("");
  for (const auto line : split(status, '\n')) {
    if (!line.starts_with(kLabel) || numbers_in(line.substr(kLabel.size())).contains(node)) continue;
    return fail("the cpuset of process {} allows it no memory on NUMA node {}", process.pid, node);
  }
  return {};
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

// A dry run has no facts, but can show what the experiment itself says.
std::string chosen(const Fault& fault, const Facts& facts, std::string_view name) {
  return fault.has(name) ? std::to_string(fault.count(name)) : facts[name];
}

std::vector<Action> remote_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen(fault, facts, "to");
  return {{.says = fmt::format("note where each of the job's pages is, and keep them on NUMA node {}", node),
           .op = {"numa.move_pages", {facts.scratch(), facts["processes"], node}},
           .undo_says = "move each page back to where it was",
           .undo = {{"numa.return_pages", {facts.scratch(), node}}},
           .in_background = true}};
}

std::vector<Action> pressure_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen(fault, facts, "numa_node");
  const auto bound = fault.has("at_most") ? ", or it has " + fault.text("at_most") : "";
  return {{.says = fmt::format("start a hog that fills NUMA node {} until {} is spare{}", node,
                               fault.text("leave"), bound),
           .op = {"numa.fill",
                  {facts.scratch(), node, std::to_string(fault.bytes("leave")),
                   std::to_string(fault.bytes("at_most"))}},
           .undo_says = "end the hog, which frees its memory",
           .in_background = true}};
}

std::vector<Action> load_actions(const Fault& fault, const Facts& facts) {
  const auto node = chosen(fault, facts, "numa_node");
  const auto from = chosen(fault, facts, "from");
  return {{.says = fmt::format("rewrite {} of NUMA node {} over and over, with {} on node {}",
                               fault.text("size"), node, counted(fault.count("threads"), "thread"), from),
           .op = {"numa.load",
                  {facts.scratch(), node, from, std::to_string(fault.count("threads")),
                   std::to_string(fault.bytes("size"))}},
           .undo_says = "end those threads",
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

Result<Hits> pressure_hits(const Fault& /*fault*/, const Facts& facts) {
  return count_pushed_off(facts.scratch(), parse_u64(facts["numa_node"]).value_or(0));
}

Result<Hits> load_hits(const Fault& /*fault*/, const Facts& facts) { return count_carried(facts.scratch()); }
Result<Hits> unpin_hits(const Fault& /*fault*/, const Facts& facts) { return count_strays(facts.scratch()); }

std::vector<FaultKind> numa_kinds() {
  const Parameter numa_node{
      .name = "numa_node", .type = Type::kCount, .help = "by default, where most of the job's memory is"};
  return {
      {.name = "numa.remote",
       .summary = "Move a job's memory to another NUMA node",
       .scope = FaultKind::Scope::kOwnCheck,
       .caveat = "Pages that are pinned for a GPU or an RDMA adapter cannot move.",
       .parameters = {{.name = "to",
                       .type = Type::kCount,
                       .help = "the NUMA node; by default the farthest from the job's"}},
       .needs_workload = true,
       .obstacle = remote_obstacle,
       .look = look_for_remote,
       .actions = remote_actions,
       .hits = remote_hits},
      {.name = "numa.pressure",
       .summary = "Fill the memory of one NUMA node",
       .caveat = "It strikes all that allocates on that node. Page cache that it evicts is not read back.",
       .parameters = {numa_node,
                      {.name = "leave",
                       .type = Type::kBytes,
                       .help = "beyond the kernel's reserve",
                       .otherwise = "64MiB"},
                      {.name = "at_most", .type = Type::kBytes, .help = "the most that the hog takes"}},
       .check = check_pressure,
       .obstacle = needs_two_nodes,
       .look = look_for_pressure,
       .actions = pressure_actions,
       .hits = pressure_hits},
      {.name = "numa.load",
       .summary = "Load one NUMA node's memory from the processors of another",
       .caveat = "Its threads also compete for those processors.",
       .parameters =
           {numa_node,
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
       .hits = load_hits},
      {.name = "numa.unpin",
       .summary = "Let a pinned job run on any CPU, as if the topology manager were off",
       .scope = FaultKind::Scope::kOwnCheck,
       .caveat = "Memory policies and cpuset.mems stay as they are.",
       .needs_workload = true,
       .look = look_at_pinning,
       .actions = unpin_actions,
       .hits = unpin_hits}};
}

}  // namespace
}  // namespace numa

Family numa_faults() {
  return {.kinds = numa::numa_kinds(),
          .ops = {{"numa.move_pages", numa::hold_pages_away},
                  {"numa.return_pages", numa::return_pages},
                  {"numa.fill", numa::fill_node},
                  {"numa.load", numa::load_link},
                  {"numa.unpin", numa::unpin},
                  {"numa.pin_again", numa::pin_again}}};
}

}  // namespace backstay::chaos
