#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

struct HwlocObject {
  std::size_t parent = 0;  // comes before it. The first object is the machine, and its own parent
  std::size_t depth = 0;
  std::string type;
  std::string name;
  std::optional<unsigned> os_index;
  std::string pci_address;
  std::string pci_class;   // "0302"
  std::string pci_vendor;  // "10de"
  bool is_host_bridge = false;
  // What an OSDev is.
  bool is_network = false;
  bool is_rdma = false;
  bool is_coprocessor = false;
};

struct HwlocMachine {
  std::vector<HwlocObject> objects;
  std::vector<std::pair<std::size_t, std::size_t>> links;  // objects joined by NVLink, or AMD's XGMI
};

// Versions 1 to 3 of hwloc's XML. Not through libhwloc: 2.9 crashes on an object that lacks an attribute, and
// refuses version 3.
[[nodiscard]] Result<HwlocMachine> parse_hwloc_xml(std::string_view text, const std::string& path);

}  // namespace backstay::topology
