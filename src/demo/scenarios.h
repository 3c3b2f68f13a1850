#pragma once

#include "demo/world.h"

namespace backstay::demo {

// Each plants one incident in a healthy world and writes down the truth about it.

void plant_storm(World& world);
void plant_unknown_storm(World& world);
void plant_storm_without_survivor(World& world);
void plant_conjunction_storm(World& world);
void plant_partial_storm(World& world);
void plant_equivalent_storm(World& world);
void plant_random_storm(World& world);
void plant_wrong_clocks(World& world);

void plant_attestation(World& world);
void plant_leak(World& world);
void plant_power_feed(World& world);
void plant_gpu_off_bus(World& world);
void plant_gpu_without_xid(World& world);
void plant_quiet(World& world);

}  // namespace backstay::demo
