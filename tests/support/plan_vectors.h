#pragma once

#include <array>

#include "planning/formula.h"

namespace backstay::planning {

// Worked out apart from this program. The first has a node MTBF of 5,200 h, the rest 6.50 failures in 1,000
// node-days.
struct PlanVector {
  int nodes;
  double node_mtbf_h, pause_s, restart_s;
  double young_s, daly_s, best_s, ettr_at_young, goodput_at_daly;

  JobModel job() const { return {node_mtbf_h * 3600 / nodes, pause_s, 0, restart_s}; }
};

inline constexpr double kMetaMtbfH = 24'000 / 6.5;
inline constexpr auto kPlanVectors = std::to_array<PlanVector>({
    {64, 5200, 28, 300, 4047.2, 4028.6, 4028.6, 0.9852, 0.9852},
    {256, kMetaMtbfH, 300, 300, 5581.6, 5383.4, 5383.4, 0.8925, 0.8912},
    {512, kMetaMtbfH, 300, 300, 3946.8, 3749.3, 3749.3, 0.8480, 0.8458},
    {2048, kMetaMtbfH, 300, 300, 1973.4, 1778.4, 1778.7, 0.6960, 0.6932},
    {2048, kMetaMtbfH, 10, 300, 360.3, 353.7, 353.7, 0.9010, 0.9028},
    {16384, kMetaMtbfH, 10, 300, 127.4, 120.8, 120.8, 0.5116, 0.5880},
});

}  // namespace backstay::planning
