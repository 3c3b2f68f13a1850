#pragma once

#include "chaos/rdma_ports.h"

namespace backstay::chaos::rdma {

struct Outage {
  std::vector<Port> struck;
  std::vector<Port> others;  // of the node, that are active
};

// By the parameter "port" or "device". `used` are the ports of the devices that the job has open.
[[nodiscard]] Result<Outage> choose_outage(const SystemFiles& files, const Fault& fault,
                                           const std::vector<Port>& used);

}  // namespace backstay::chaos::rdma
