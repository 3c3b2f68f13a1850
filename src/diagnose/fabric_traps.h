#pragma once

#include "diagnose/fabric_links.h"

namespace backstay {

using TimesByHost = std::map<std::string_view, std::vector<TimeSpan>>;

// Flaps that show only as a switch's traps, which name no port. No node leaves the fabric when one of several
// links between two switches goes down, or when a link is back before the next sweep. Those that hosts logged
// themselves, at `own_drops`, are left out.
std::vector<LinkFault> find_restless_switches(const FabricMap& map, const TimesByHost& own_drops);

}  // namespace backstay
