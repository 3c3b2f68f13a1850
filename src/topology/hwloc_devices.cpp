#include "topology/hwloc_devices.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "topology/layout_sources.h"

namespace backstay::topology {
namespace {

constexpr std::string_view kNvidia = "10de";

// The number that the vendor's tool gives it, where hwloc was built to ask: "nvml3" or "rsmi3".
std::optional<unsigned> driver_index(const HwlocObject& object) {
  if (object.type != "OSDev" || !(object.name.starts_with("nvml") || object.name.starts_with("rsmi")))
    return std::nullopt;
  const auto index = parse_u64(std::string_view(object.name).substr(4));
  return index && *index < kMostDevices ? std::optional<unsigned>(*index) : std::nullopt;
}

// A plain VGA chip of another maker may be the BMC's, so it counts only if something computes on it.
bool is_gpu(const HwlocObject& device, bool computes) {
  const bool displays = device.pci_class.starts_with("03");
  if (device.pci_vendor == kNvidia) return displays;
  if (device.pci_vendor == "1002" && device.pci_class == "1200") return true;
  const bool is_maker = device.pci_vendor == "1002" || device.pci_vendor == "8086";
  return is_maker && displays && (device.pci_class != "0300" || computes);
}

}  // namespace

std::size_t device_of(const HwlocMachine& machine, std::size_t object) {
  const HwlocObject& one = machine.objects[object];
  return one.type == "OSDev" && machine.objects[one.parent].type == "PCIDev" ? one.parent : object;
}

std::vector<HwlocGpu> find_gpus(const HwlocMachine& machine) {
  const auto& objects = machine.objects;
  std::map<std::size_t, std::optional<unsigned>> found;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const std::size_t device = device_of(machine, i);
    if (const auto index = driver_index(objects[i])) found[device] = index;
    if (is_gpu(objects[device], objects[i].is_coprocessor)) found.try_emplace(device);
  }
  const auto is_nvidia = [&](const auto& gpu) { return objects[gpu.first].pci_vendor == kNvidia; };
  if (std::ranges::any_of(found, is_nvidia)) std::erase_if(found, std::not_fn(is_nvidia));

  std::vector<HwlocGpu> gpus;
  std::set<unsigned> given;
  for (const auto& [object, index] : found) {
    gpus.push_back({.object = object, .index = index.value_or(0)});
    if (index) given.insert(*index);
  }
  if (given.size() < gpus.size()) {  // nvidia-smi counts in the order of the bus
    std::ranges::stable_sort(gpus, {}, [&](const HwlocGpu& gpu) { return objects[gpu.object].pci_address; });
    for (unsigned i = 0; i < gpus.size(); ++i) gpus[i].index = i;
  }
  std::ranges::sort(gpus, {}, &HwlocGpu::index);
  return gpus;
}

std::vector<HwlocNic> find_nics(const HwlocMachine& machine) {
  std::vector<HwlocNic> nics;
  std::set<std::size_t> with_rdma;
  for (std::size_t i = 0; i < machine.objects.size(); ++i) {
    const HwlocObject& object = machine.objects[i];
    if (object.name.empty() || !(object.is_rdma || object.is_network)) continue;
    nics.push_back({.object = device_of(machine, i), .name = object.name, .rdma = object.is_rdma});
    if (object.is_rdma) with_rdma.insert(nics.back().object);
  }
  std::erase_if(nics, [&](const HwlocNic& nic) { return !nic.rdma && with_rdma.contains(nic.object); });
  std::ranges::stable_sort(nics, [](const HwlocNic& a, const HwlocNic& b) {
    return a.rdma != b.rdma ? a.rdma : natural_less(a.name, b.name);
  });
  return nics;
}

}  // namespace backstay::topology
