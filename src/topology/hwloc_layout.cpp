#include <algorithm>
#include <map>
#include <set>

#include "topology/hwloc_devices.h"
#include "topology/layout_sources.h"

namespace backstay::topology {
namespace {

using Objects = std::vector<HwlocObject>;

// For each object, the NUMA node that its memory comes from. In version 1 that is an ancestor; later it hangs
// beside the processors. Of several in one place the first is the ordinary memory, and the rest HBM or a
// GPU's.
std::vector<unsigned> memory_of_each(const Objects& objects) {
  std::vector<std::optional<unsigned>> own(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (objects[i].type != "NUMANode") continue;
    std::size_t holder = objects[i].parent;
    while (holder != 0 && objects[holder].type == "MemCache") holder = objects[holder].parent;
    own[i] = objects[i].os_index;
    own[holder] = std::min(own[holder].value_or(kMostCpus), own[i].value_or(0));
  }
  std::vector<unsigned> memory(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) memory[i] = own[i].value_or(memory[objects[i].parent]);
  return memory;
}

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const HwlocMachine& machine)
      : objects_(machine.objects), numas_below_(objects_.size()) {
    add_numas();
    for (const auto& [a, b] : machine.links) add_link(device_of(machine, a), device_of(machine, b));
  }

  NodeLayout build(const std::vector<HwlocGpu>& gpus, const std::vector<HwlocNic>& nics) {
    for (const HwlocNic& nic : nics) layout_.nics.push_back({nic.name, nic.rdma, numa_of(nic.object)});
    for (const HwlocGpu& gpu : gpus) {
      auto& added =
          layout_.gpus.emplace_back(NodeLayout::Gpu{.index = gpu.index, .numa = numa_of(gpu.object)});
      for (const HwlocGpu& other : gpus)
        added.gpu_distances.push_back(gpu_distance(gpu.object, other.object));
      for (const HwlocNic& nic : nics) added.nic_distances.push_back(pci_distance(gpu.object, nic.object));
    }
    return std::move(layout_);
  }

 private:
  std::size_t core_of(std::size_t processor) const {
    for (std::size_t i = processor; i != 0; i = objects_[i].parent) {
      if (objects_[i].type == "Core") return i;
    }
    return processor;
  }

  void add_numas() {
    const auto memory = memory_of_each(objects_);
    std::map<unsigned, std::map<std::size_t, std::vector<unsigned>>> cores;
    std::set<unsigned> seen;
    for (std::size_t i = 0; i < objects_.size(); ++i) {
      const unsigned cpu = objects_[i].os_index.value_or(0);
      if (objects_[i].type == "PU" && seen.insert(cpu).second) cores[memory[i]][core_of(i)].push_back(cpu);
    }
    for (const auto& [id, own] : cores) {
      layout_.numas.push_back({.id = id});
      for (const auto& [core, cpus] : own) {
        layout_.numas.back().cores.push_back(cpus);
        for (std::size_t i = core; numas_below_[i].insert(layout_.numas.size() - 1).second;)
          i = objects_[i].parent;
      }
    }
  }

  // None for a device that is as near to several.
  std::optional<std::size_t> numa_of(std::size_t object) const {
    while (object != 0 && numas_below_[object].empty()) object = objects_[object].parent;
    return numas_below_[object].size() == 1 ? std::optional(*numas_below_[object].begin()) : std::nullopt;
  }

  // The matrix leaves out the links between NVSwitches, so any two GPUs on switches count as joined.
  void add_link(std::size_t a, std::size_t b) {
    links_.emplace(a, b);
    if (objects_[b].pci_class == "0680") on_nvswitch_.insert(a);
  }

  int gpu_distance(std::size_t a, std::size_t b) const {
    if (a == b) return kSameDevice;
    const bool switched = on_nvswitch_.contains(a) && on_nvswitch_.contains(b);
    return switched || links_.contains({a, b}) ? kOverNvlink : pci_distance(a, b);
  }

  int pci_distance(std::size_t a, std::size_t b) const {
    std::size_t meeting = a;
    for (std::size_t other = b; meeting != other;) {
      std::size_t& lower_one = meeting > other ? meeting : other;
      lower_one = objects_[lower_one].parent;
    }
    const HwlocObject& joint = objects_[meeting];
    if (joint.type != "Bridge") return numa_of(a) && numa_of(a) == numa_of(b) ? kWithinNuma : kAcrossNuma;
    if (joint.is_host_bridge) return kOverHostBridge;
    // One switch shows as two bridges: its upstream port, and the port of the device.
    return std::max(objects_[a].depth, objects_[b].depth) <= joint.depth + 2 ? kOverOneSwitch : kOverSwitches;
  }

  const Objects& objects_;
  NodeLayout layout_;
  std::vector<std::set<std::size_t>> numas_below_;
  std::set<std::pair<std::size_t, std::size_t>> links_;
  std::set<std::size_t> on_nvswitch_;
};

}  // namespace

Result<NodeLayout> parse_hwloc_layout(std::string_view text, const std::string& path) {
  const auto machine = parse_hwloc_xml(text, path);
  if (!machine) return fail(machine.error());
  const auto gpus = find_gpus(*machine);
  const auto nics = find_nics(*machine);
  if (std::max(gpus.size(), nics.size()) > kMostDevices)
    return fail("{}: has more than {} GPUs or NICs", path, kMostDevices);
  NodeLayout layout = LayoutBuilder(*machine).build(gpus, nics);
  if (layout.numas.empty()) return fail("{}: lists no processors", path);
  if (std::ranges::count(machine->objects, "PCIDev", &HwlocObject::type) == 0)
    layout.warnings.push_back(fmt::format("{}: lists no PCI devices; was it written with --no-io?", path));
  return layout;
}

}  // namespace backstay::topology
