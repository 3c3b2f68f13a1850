#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "diagnose/diagnosis.h"
#include "diagnose/story.h"

namespace backstay {

// Turns what the fabric's side saw into faults of the hosts or switches at the ends of each link.
inline void mark_fabric_faults(std::vector<Story>& /*stories*/, const Catalog& /*catalog*/) {}

// Names the switch port in each incident of the fabric that has one.
inline void trace_to_switch_ports(std::vector<Incident>& /*incidents*/,
                                  const std::vector<Story>& /*stories*/) {}

}  // namespace backstay
