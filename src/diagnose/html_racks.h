#pragma once

#include <string>
#include <vector>

#include "diagnose/html_data.h"

namespace backstay {

// Hosts that the fleet map draws together.
struct Rack {
  std::string label;
  std::vector<const FleetHost*> hosts;  // in natural order
};

inline constexpr std::string_view kNoRack = "no rack";

// By the inventory's racks, in natural order. If it gives none, by what the names share before their last
// number, or else in runs of names.
std::vector<Rack> racks_of(const std::vector<FleetHost>& hosts);

// Cuts each rack that has more than `most_hosts` into parts.
std::vector<Rack> split_racks(const std::vector<Rack>& racks, std::size_t most_hosts);

bool has_racks(const std::vector<FleetHost>& hosts);

}  // namespace backstay
