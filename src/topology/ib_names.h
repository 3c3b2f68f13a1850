#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "topology/ib_links.h"

namespace backstay::topology {

struct IbHosts {
  std::vector<std::string> names;                   // in natural order
  std::vector<std::vector<std::size_t>> on_switch;  // ascending; once for each link
  std::vector<std::size_t> adapters_on_switch;      // with those that name no host
  std::vector<std::size_t> links;                   // of each host
  std::size_t usual_links = 0;
  std::vector<std::string> warnings;
};

// The hosts that the adapters' descriptions name.
IbHosts name_hosts(const IbLinks& links, const std::string& path);
// A short name for each switch, no two alike.
std::vector<std::string> name_switches(const IbLinks& links);

}  // namespace backstay::topology
