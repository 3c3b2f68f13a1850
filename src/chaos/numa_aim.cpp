#include "chaos/numa_aim.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::chaos::numa {

std::string needs_two_nodes() { return full_nodes(SystemFiles()).size() < 2 ? "needs two NUMA nodes" : ""; }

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

Result<void> check_room(std::uint64_t node, std::uint64_t needed_bytes) {
  const auto spare = spare_bytes(SystemFiles(), node);
  if (!spare) return fail(spare.error());
  if (*spare >= needed_bytes) return {};
  return fail("NUMA node {} has {} to spare, and this needs {}", node, mebibytes(*spare),
              mebibytes(needed_bytes));
}

std::string chosen_node(const Fault& fault, const Facts& facts, std::string_view name) {
  return fault.has(name) ? std::to_string(fault.count(name)) : facts[name];
}

}  // namespace backstay::chaos::numa
