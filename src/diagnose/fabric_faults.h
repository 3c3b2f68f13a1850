#pragma once

#include "diagnose/fabric_links.h"

namespace backstay {

// Switches that left the fabric at one moment, and the adapters that went with them.
struct SwitchLoss {
  TimeSpan when;
  FabricLines switches;
  FabricLines adapters;
};

// What the fabric's side shows to be wrong. It points into the stories.
struct FabricFaults {
  FabricMap map;
  std::vector<SwitchLoss> losses;
  std::vector<LinkFault> links;  // the flaps first
  FabricLines lone_drops;        // of adapters, that nothing explains
};

FabricFaults judge_fabric(const std::vector<Story>& stories);

}  // namespace backstay
