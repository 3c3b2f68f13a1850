#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// What `nvidia-smi topo -m` prints.
struct GpuMatrix {
  struct Row {
    unsigned index = 0;
    std::vector<int> distances;  // to each GPU, and then to each NIC
    std::vector<unsigned> cpus;
    std::optional<unsigned> numa;
  };

  std::vector<Row> gpus;          // by index
  std::vector<std::string> nics;  // by the legend's names, where it gives them
};

[[nodiscard]] Result<GpuMatrix> read_gpu_matrix(std::string_view text, const std::string& path);

}  // namespace backstay::topology
