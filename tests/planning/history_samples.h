#pragma once

#include <optional>
#include <vector>

#include "planning/history_fit.h"
#include "support/support.h"

namespace backstay::planning {

inline Time on_day(double day) {
  return Time(std::chrono::round<Duration>(std::chrono::duration<double, std::chrono::days::period>(day)));
}

struct SampleFault {
  std::size_t node = 0;
  double start_day = 0;
  std::optional<double> end_day;
};

inline FaultHistory sample_history(double days, const std::vector<SampleFault>& faults) {
  FaultHistory history{.end = on_day(days)};
  for (const auto& [node, start, end] : faults) {
    history.faults.push_back({node, on_day(start), end ? std::optional(on_day(*end)) : std::nullopt});
    history.names.resize(std::max(history.names.size(), node + 1), "n");
  }
  return history;
}

inline FaultHistory drawn_history(const FailureProcess& process, std::size_t nodes, double days,
                                  std::uint64_t seed) {
  std::vector<SampleFault> faults;
  FaultGenerator generator(process, nodes, seed);
  for (auto fault = generator.next(); fault.time_seconds < days * 86400; fault = generator.next())
    faults.push_back(
        {fault.node, fault.time_seconds / 86400, (fault.time_seconds + fault.repair_seconds) / 86400});
  return sample_history(days, faults);
}

inline FaultHistory public_trace() {
  return read_fault_history(corpus("cluster/fault-trace/fault_trace.json")).value();
}

}  // namespace backstay::planning
