#include "placement/part_node.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "placement/cost.h"

namespace backstay::placement {
namespace {

using topology::NodeLayout;

struct Candidate : FreeGpu {
  std::optional<std::size_t> place;  // in the layout
  std::optional<std::size_t> numa;
  std::size_t free_beside = 0;  // on its NUMA node
  int unfitness = 0;            // by speed; less is better
};

std::optional<std::size_t> place_of(const NodeLayout& layout, unsigned index) {
  const auto found = std::ranges::find(layout.gpus, index, &NodeLayout::Gpu::index);
  if (found == layout.gpus.end()) return std::nullopt;
  return found - layout.gpus.begin();
}

std::vector<Candidate> candidates_of(const NodeLayout& layout, std::span<const FreeGpu> free,
                                     bool seeks_slow) {
  std::vector<Candidate> candidates;
  for (const FreeGpu& gpu : free) {
    const auto place = place_of(layout, gpu.index);
    const int percent = whole_percent(gpu.speed);
    candidates.push_back(
        {gpu, place, place ? layout.gpus[*place].numa : std::nullopt, 0, seeks_slow ? percent : -percent});
  }
  for (Candidate& one : candidates)
    one.free_beside = std::ranges::count(candidates, one.numa, &Candidate::numa);
  return candidates;
}

int distance(const NodeLayout& layout, const Candidate& a, const Candidate& b) {
  return a.place && b.place ? layout.gpus[*a.place].gpu_distances.at(*b.place) : 0;
}

// The best companions of one GPU: those of its NUMA node, and then of the one that has most to give.
std::vector<Candidate> grown_from(const NodeLayout& layout, const Candidate& seed, std::vector<Candidate> all,
                                  std::size_t count) {
  std::ranges::sort(all, {}, [&](const Candidate& one) {
    return std::tuple(one.index != seed.index, one.numa != seed.numa, ~one.free_beside, one.numa,
                      one.unfitness, distance(layout, seed, one), one.index);
  });
  all.resize(count);
  return all;
}

struct Grade {
  std::size_t numa_nodes = 0;
  int unfitness = 0;
  int distances = 0;
  std::size_t free_beside = 0;

  auto operator<=>(const Grade&) const = default;
};

Grade grade(const NodeLayout& layout, std::span<const Candidate> picked, bool seeks_slow) {
  Grade result{.unfitness = seeks_slow ? 0 : picked.front().unfitness};
  for (std::size_t i = 0; i < picked.size(); ++i) {
    const Candidate& one = picked[i];
    result.unfitness =
        seeks_slow ? result.unfitness + one.unfitness : std::max(result.unfitness, one.unfitness);
    for (const Candidate& other : picked.first(i)) result.distances += distance(layout, one, other);
    if (i > 0 && picked[i - 1].numa == one.numa) continue;
    ++result.numa_nodes;
    result.free_beside += one.free_beside;
  }
  return result;
}

std::size_t fewest_numa_nodes(const NodeLayout& layout, std::size_t count) {
  std::map<std::optional<std::size_t>, std::size_t> gpus_on;
  for (const auto& gpu : layout.gpus) ++gpus_on[gpu.numa];
  std::multiset<std::size_t, std::greater<>> sizes;
  for (const auto& [numa, size] : gpus_on) sizes.insert(size);
  std::size_t nodes = 0;
  for (auto size = sizes.begin(); size != sizes.end() && count > 0; ++size, ++nodes)
    count -= std::min(count, *size);
  return std::max<std::size_t>(nodes, 1);
}

std::vector<unsigned> cpus_of(const NodeLayout& layout, std::size_t place) {
  const auto numa = layout.gpus[place].numa;
  if (!numa) return {};
  const auto& cores = layout.numas[*numa].cores;
  const std::size_t sharers = std::ranges::count(layout.gpus, numa, &NodeLayout::Gpu::numa);
  const std::size_t turn =
      std::ranges::count(std::span(layout.gpus).first(place), numa, &NodeLayout::Gpu::numa);
  const std::size_t first = cores.size() * turn / sharers;
  const std::size_t end = std::max(first + 1, cores.size() * (turn + 1) / sharers);
  std::vector<unsigned> cpus;
  for (std::size_t core = first; core < std::min(end, cores.size()); ++core)
    cpus.insert(cpus.end(), cores[core].begin(), cores[core].end());
  return cpus;
}

// For every GPU, taken or not, so that two which are equally near two adapters always get one each.
std::vector<std::size_t> nearest_nics(const NodeLayout& layout) {
  std::vector<std::size_t> nearest;
  for (const auto& gpu : layout.gpus) {
    const auto remoteness = [&](std::size_t nic) {
      return std::tuple(!layout.nics[nic].rdma, gpu.nic_distances.at(nic), std::ranges::count(nearest, nic));
    };
    std::size_t best = 0;
    for (std::size_t nic = 1; nic < layout.nics.size(); ++nic)
      best = remoteness(nic) < remoteness(best) ? nic : best;
    nearest.push_back(best);
  }
  return nearest;
}

}  // namespace

std::optional<GpuPick> pick_gpus(const NodeLayout& layout, std::span<const FreeGpu> free, std::size_t count,
                                 bool seeks_slow) {
  if (free.size() < count) return std::nullopt;
  std::vector<FreeGpu> fast;
  std::ranges::copy_if(free, std::back_inserter(fast),
                       [&](auto gpu) { return gpu.speed >= floor_of_speed(seeks_slow); });
  const auto all = candidates_of(layout, fast.size() >= count ? fast : free, seeks_slow);
  std::vector<Candidate> best;
  Grade best_grade;
  for (const Candidate& seed : all) {
    auto picked = grown_from(layout, seed, all, count);
    if (const Grade its = grade(layout, picked, seeks_slow); best.empty() || its < best_grade)
      std::tie(best, best_grade) = std::pair(std::move(picked), its);
  }
  GpuPick pick{.speed = std::ranges::min(best, {}, &FreeGpu::speed).speed,
               .splits_numa = best_grade.numa_nodes > fewest_numa_nodes(layout, count)};
  for (const Candidate& gpu : best) pick.gpus.push_back(gpu.index);
  std::ranges::sort(pick.gpus);
  return pick;
}

Surroundings surroundings_of(const NodeLayout& layout, std::span<const unsigned> gpus) {
  const auto nearest = nearest_nics(layout);
  std::set<unsigned> numa_nodes;
  std::set<unsigned> cpus;
  std::vector<std::string> nics;
  for (const unsigned index : gpus) {
    const auto place = place_of(layout, index);
    if (!place) continue;
    if (const auto numa = layout.gpus[*place].numa) numa_nodes.insert(layout.numas[*numa].id);
    for (const unsigned cpu : cpus_of(layout, *place)) cpus.insert(cpu);
    if (layout.nics.empty()) continue;
    const std::string& nic = layout.nics[nearest[*place]].name;
    if (std::ranges::find(nics, nic) == nics.end()) nics.push_back(nic);
  }
  return {{numa_nodes.begin(), numa_nodes.end()}, {cpus.begin(), cpus.end()}, nics};
}

}  // namespace backstay::placement
