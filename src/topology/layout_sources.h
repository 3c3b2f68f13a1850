#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "topology/node_layout.h"

namespace backstay::topology {

// The steps of NodeLayout's distances.
inline constexpr int kSameDevice = 0;
inline constexpr int kOverNvlink = 1;
inline constexpr int kOverOneSwitch = 2;
inline constexpr int kOverSwitches = 3;
inline constexpr int kOverHostBridge = 4;
inline constexpr int kWithinNuma = 5;
inline constexpr int kAcrossNuma = 6;

// Of GPUs, and of NICs, in one node.
inline constexpr std::size_t kMostDevices = 1024;
inline constexpr unsigned kMostCpus = 65'536;

// Whether a line heads the matrix of `nvidia-smi topo -m`.
bool is_matrix_heading(std::string_view line);
[[nodiscard]] Result<NodeLayout> parse_gpu_matrix(std::string_view text, const std::string& path);
[[nodiscard]] Result<NodeLayout> parse_hwloc_layout(std::string_view text, const std::string& path);

}  // namespace backstay::topology
