#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// What lies where within one node.
struct NodeLayout {
  struct Numa {
    unsigned id = 0;                           // the kernel's
    std::vector<std::vector<unsigned>> cores;  // the CPU numbers of each; one each if the source does not say
  };
  struct Gpu {
    unsigned index = 0;               // as nvidia-smi counts
    std::optional<std::size_t> numa;  // a place in `numas`
    // To each of `gpus` and `nics`. Less is nearer: 0 itself, 1 NVLink, 2 one PCIe switch, 3 several,
    // 4 a host bridge, 5 one NUMA node, 6 across NUMA nodes.
    std::vector<int> gpu_distances;
    std::vector<int> nic_distances;
  };
  struct Nic {
    std::string name;  // "mlx5_0", as NCCL_IB_HCA takes it; an interface's name if it has no RDMA
    bool rdma = true;
    std::optional<std::size_t> numa;
  };

  std::vector<Numa> numas;  // only those with processors
  std::vector<Gpu> gpus;    // by index
  std::vector<Nic> nics;
  std::vector<std::string> warnings;  // each names the file
};

// hwloc's XML, or the output of `nvidia-smi topo -m`. "-" is standard input.
[[nodiscard]] Result<NodeLayout> read_node_layout(const std::string& path);
[[nodiscard]] Result<NodeLayout> parse_node_layout(std::string_view text, const std::string& path);

}  // namespace backstay::topology
