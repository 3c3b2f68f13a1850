#pragma once

#include "diagnose/fabric_map.h"

namespace backstay {

// The traps of link changes that a switch sent. OpenSM logs each twice, and either line may have been
// filtered out.
FabricLines traps_of(const FabricMap& map, std::size_t node);

// The switch port of a host's link that no capture shows, from what happened on the switches when it went
// down and from the ports that have no peer. Its number is 0 if only the switch can be told.
std::optional<FarEnd> guess_switch_port(const FabricMap& map, std::string_view host,
                                        const std::vector<TimeSpan>& drops);

// The ports of a switch that some capture shows down, and none with a peer.
std::vector<FabricPort> free_ports(const FabricMap& map, std::size_t node);

}  // namespace backstay
