#include <algorithm>
#include <map>
#include <utility>

#include "topology/gpu_matrix.h"
#include "topology/layout_sources.h"

namespace backstay::topology {
namespace {

// Each CPU's NUMA node. Old drivers give no numbers; the kernel's usually follow the order of the CPUs.
std::map<unsigned, unsigned> numa_of_each_cpu(const GpuMatrix& matrix, bool numbered) {
  std::map<unsigned, unsigned> by_first_cpu;
  for (const auto& gpu : matrix.gpus) {
    if (!gpu.cpus.empty()) by_first_cpu[gpu.cpus.front()] = 0;
  }
  for (unsigned id = 0; auto& entry : by_first_cpu) entry.second = id++;
  std::map<unsigned, unsigned> numas;
  for (const auto& gpu : matrix.gpus) {
    for (const unsigned cpu : gpu.cpus)
      numas.try_emplace(cpu, numbered ? gpu.numa.value_or(0) : by_first_cpu[gpu.cpus.front()]);
  }
  return numas;
}

// Two runs of one length, as in 0-55,112-167, are the cores' first and second threads.
std::vector<std::vector<unsigned>> cores_of(const std::vector<unsigned>& cpus) {
  const auto is_gap = [](unsigned cpu, unsigned next) { return next != cpu + 1; };
  const auto gap = std::ranges::adjacent_find(cpus, is_gap);
  const std::size_t half = cpus.size() / 2;
  const bool are_threads = cpus.size() % 2 == 0 && half > 1 && std::cmp_equal(gap - cpus.begin() + 1, half) &&
                           std::adjacent_find(gap + 1, cpus.end(), is_gap) == cpus.end();
  std::vector<std::vector<unsigned>> cores(are_threads ? half : cpus.size());
  for (std::size_t i = 0; i < cpus.size(); ++i) cores[i % cores.size()].push_back(cpus[i]);
  return cores;
}

std::vector<NodeLayout::Numa> numas_of(const std::map<unsigned, unsigned>& numa_of_cpu) {
  std::map<unsigned, std::vector<unsigned>> cpus;
  for (const auto& [cpu, id] : numa_of_cpu) cpus[id].push_back(cpu);
  std::vector<NodeLayout::Numa> numas;
  numas.reserve(cpus.size());
  for (const auto& [id, own] : cpus) numas.push_back({.id = id, .cores = cores_of(own)});
  return numas;
}

// The matrix gives a NIC no affinity, but the nearest GPU has one.
std::optional<std::size_t> numa_of_nic(const NodeLayout& layout, std::size_t nic) {
  const auto nearest =
      std::ranges::min_element(layout.gpus, {}, [&](const auto& gpu) { return gpu.nic_distances[nic]; });
  return nearest->nic_distances[nic] <= kWithinNuma ? nearest->numa : std::nullopt;
}

void warn_of_gaps(NodeLayout& layout, bool numbered, const std::string& path) {
  const auto warn = [&](std::string_view text) {
    layout.warnings.push_back(fmt::format("{}: {}", path, text));
  };
  if (layout.numas.empty()) warn("gives no CPU affinity, so the cores near each GPU are not known");
  if (!numbered && layout.numas.size() > 1)
    warn("gives no NUMA affinity; NUMA nodes are numbered in the order of their CPUs");
  if (std::ranges::any_of(layout.nics, [](const auto& nic) { return nic.name.starts_with("NIC"); }))
    warn("lacks the NIC legend, so the NICs' real names are not known");
}

}  // namespace

Result<NodeLayout> parse_gpu_matrix(std::string_view text, const std::string& path) {
  const auto matrix = read_gpu_matrix(text, path);
  if (!matrix) return fail(matrix.error());
  const bool numbered =
      std::ranges::all_of(matrix->gpus, [](const auto& gpu) { return gpu.numa.has_value(); });
  const auto numa_of_cpu = numa_of_each_cpu(*matrix, numbered);
  NodeLayout layout{.numas = numas_of(numa_of_cpu)};
  for (const auto& row : matrix->gpus) {
    const auto first_nic = std::next(row.distances.begin(), std::ssize(matrix->gpus));
    layout.gpus.push_back({.index = row.index,
                           .gpu_distances = {row.distances.begin(), first_nic},
                           .nic_distances = {first_nic, row.distances.end()}});
    if (row.cpus.empty()) continue;
    const auto numa =
        std::ranges::find(layout.numas, numa_of_cpu.at(row.cpus.front()), &NodeLayout::Numa::id);
    layout.gpus.back().numa = numa - layout.numas.begin();
  }
  for (const std::string& name : matrix->nics)
    layout.nics.push_back({.name = name, .numa = numa_of_nic(layout, layout.nics.size())});
  warn_of_gaps(layout, numbered, path);
  return layout;
}

}  // namespace backstay::topology
