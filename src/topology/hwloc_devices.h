#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "topology/hwloc_xml.h"

namespace backstay::topology {

struct HwlocGpu {
  std::size_t object = 0;
  unsigned index = 0;
};

struct HwlocNic {
  std::size_t object = 0;
  std::string name;
  bool rdma = false;
};

// The PCI device that an OSDev stands for; any other object itself.
std::size_t device_of(const HwlocMachine& machine, std::size_t object);
// By index. NVIDIA's if there are any; never a BMC's display or an NVSwitch.
std::vector<HwlocGpu> find_gpus(const HwlocMachine& machine);
// By name, those with RDMA first.
std::vector<HwlocNic> find_nics(const HwlocMachine& machine);

}  // namespace backstay::topology
