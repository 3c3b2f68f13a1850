#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planning/assumptions.h"
#include "planning/formula.h"
#include "planning/history_fit.h"
#include "planning/history_statistics.h"
#include "records/fault_history.h"

namespace backstay::planning {

enum class FailureModel { kBursts, kExponential, kReplay };
inline constexpr std::array<std::string_view, 3> kFailureModelNames{"bursts", "exponential", "replay"};

struct KnownHistory {
  FaultHistory faults;
  HistoryStatistics statistics;  // with the size of the fleet
  bool own_repairs = true;       // otherwise they are scaled to the plan's mean
};

// An input that the user did not give.
struct Defaulted {
  std::string option;  // "--restart"
  std::string value;
  std::string source;
};

struct PlanInputs {
  std::size_t nodes = 1;
  std::size_t gpus_per_node = 1;
  FailureProcess process;  // with the node MTBF and the mean repair
  double pause_s = 0;
  double flush_s = 0;
  double restart_s = 0;
  double duration_s = 0;  // of wall time; above zero
  double checkpoint_bytes = 0;
  double price_per_gpu_hour = 0;
  std::optional<double> own_interval_s;
  Assumptions assumed;
  std::vector<Defaulted> defaulted;

  FailureModel failures = FailureModel::kBursts;
  std::optional<KnownHistory> history;  // needed for a replay
  std::optional<std::size_t> runs;
  std::uint64_t seed = 0;
  unsigned threads = 1;

  JobModel job() const {
    return {process.node_mtbf_seconds / static_cast<double>(nodes), pause_s, flush_s, restart_s};
  }
  // In dollars, for the whole duration.
  double node_bill() const {
    return static_cast<double>(gpus_per_node) * price_per_gpu_hour * duration_s / kHourS;
  }
  double bill() const { return static_cast<double>(nodes) * node_bill(); }
  // What a goodput of 1 is worth.
  double worth() const { return bill() * assumed.work_value; }
};

}  // namespace backstay::planning
