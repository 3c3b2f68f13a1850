#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay::topology {

// The cables of an InfiniBand fabric. The views point into the text.
struct IbLinks {
  struct Switch {
    std::string_view guid;
    std::string_view description;
    bool described = false;               // false if only other switches tell of it
    std::vector<std::size_t> neighbours;  // switches; may repeat
  };
  struct Adapter {
    std::string_view guid;
    std::string_view port;
    std::string_view description;
    std::size_t on = 0;  // a switch
  };

  std::vector<Switch> switches;
  std::vector<Adapter> adapters;  // one for each cabled port; may repeat
};

bool is_ibnetdiscover_line(std::string_view line);

// Of ibnetdiscover, in its usual layout or with --ports. logs/fabric_tools.h reads the same lines, but copies
// a dozen strings for each, and a large fabric has a million.
[[nodiscard]] Result<IbLinks> parse_ib_links(std::string_view text, const std::string& path);

}  // namespace backstay::topology
