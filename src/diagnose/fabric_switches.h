#pragma once

#include <set>

#include "diagnose/diagnosis.h"
#include "diagnose/fabric_faults.h"

namespace backstay {

// Replaces the incidents of the hosts behind each lost switch by one that names the switch.
void add_lost_switches(const FabricFaults& faults, std::vector<Incident>& incidents);

// Adds an incident for each faulty link that ends at no known host, unless it is among `told`.
void add_hostless_links(const FabricFaults& faults, std::set<FabricPort> told,
                        std::vector<Incident>& incidents);

}  // namespace backstay
