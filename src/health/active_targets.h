#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "os/system_files.h"
#include "records/readings.h"

namespace backstay::health::active {

// A device to load.
struct Target {
  std::string id;       // as findings name it
  std::string name;     // as the burn programs do: a UUID, or a core's number
  std::string model;    // what it should be as fast as
  std::string link;     // its PCIe link at best
  bool nvlink = false;  // some of its NVLinks are up
  std::string state;    // empty if it may be loaded
  std::string why;      // it may not
};

// Whether anything says that the node has, or should have, an NVIDIA GPU.
bool has_gpus(const Readings& passive);

// All GPUs, or those that `wanted` names by index, address or UUID. `fresh` says that the readings are of
// this machine as it is now.
[[nodiscard]] Result<std::vector<Target>> gpu_targets(const Readings& passive,
                                                      const std::vector<std::string>& wanted, bool fresh);

// Empty if nothing is seen to use it.
std::string use_of(const Reading& gpu, const Readings& passive);

// One thread of each physical core among `cores`.
std::vector<Target> cpu_targets(const SystemFiles& files, const std::vector<std::uint64_t>& cores);

// Keeps the calling thread, and the programs it starts, on the NUMA node of a PCI device. False if the device
// has a node and this process may run on none of its cores.
bool move_near(const SystemFiles& files, std::string_view pci_address);

}  // namespace backstay::health::active
