#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "diagnose/diagnosis.h"
#include "diagnose/story.h"

namespace backstay {

// Turns what the fabric's side saw into bursts of the hosts at the ends of each link. A host that only the
// fabric names gets a story. Call it before the stories have events.
void mark_fabric_faults(std::vector<Story>& stories, const Catalog& catalog);

// Names the switch port in each incident of the fabric that has one, makes one incident of the hosts behind a
// lost switch, and adds those of links that end at no host.
void trace_to_switch_ports(std::vector<Incident>& incidents, const std::vector<Story>& stories);

}  // namespace backstay
