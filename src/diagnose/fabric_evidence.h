#pragma once

#include "diagnose/diagnosis.h"
#include "diagnose/fabric_faults.h"

namespace backstay {

// Adds the line to the evidence, unless it is there or there is plenty.
void cite(const FabricLine& line, Incident& incident);
// Adds sentences to a text.
void say(std::string& text, std::string_view more);

// "n4 mlx5_0 and switch leaf2 port 2"; only the near end if the other is not known.
std::string ends_of(const FabricMap& map, FabricPort port);

// Tells what the fabric's side knows of one link: its faults, and how its other end is known.
void add_link_findings(const FabricFaults& faults, FabricPort port, Incident& incident);

}  // namespace backstay
