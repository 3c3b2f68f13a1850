#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "planning/fault_source.h"

namespace backstay::planning {

// What the world does to a job, whatever the job does about it.
struct Scenario {
  FaultSource faults;
  double duration_s = 0;
  double outages_per_s = 0;  // of the whole site
  double drill_every_s = 0;  // zero for never
  std::size_t runs = 1;
  std::uint64_t seed = 0;
  unsigned threads = 1;  // which change no result
};

struct Happening {
  enum class Kind { kFault, kRepair, kOutage, kDrill };

  double time_s = 0;
  Kind kind = Kind::kFault;
  // From 0 to 1, and the same for a fault and its repair. Whoever avoids a share of faults avoids those below
  // it.
  float luck = 0;
};

// Lays out runs. Every policy meets the same happenings, so that a difference between two is not one of luck.
// It keeps its buffers, and serves one thread.
class TimelineMaker {
 public:
  // In time order. Valid until the next call.
  const std::vector<Happening>& make(const Scenario& scenario, std::size_t run);

 private:
  void add_faults(const Scenario& scenario, Dice& dice);
  void add_outages_and_drills(const Scenario& scenario, std::size_t run, Dice& dice);

  std::vector<JobFault> faults_;
  std::vector<Happening> starts_, others_, all_;
  std::vector<std::size_t> places_;
};

}  // namespace backstay::planning
