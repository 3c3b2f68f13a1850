#include "planning/fault_source.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "planning/history_outages.h"
#include "planning/quantities.h"

namespace backstay::planning {
namespace {

// One that nobody wrote down is the mean of the others.
std::vector<double> repair_seconds_of(const FaultHistory& history) {
  const std::vector<Time> ends = known_ends(history);
  std::vector<double> lengths;
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < ends.size(); ++i) {
    lengths.push_back(in_seconds(ends[i] - history.faults[i].start));
    if (!history.faults[i].end && lengths[i] <= 0) unknown.push_back(i);
  }
  const auto known = static_cast<double>(std::max<std::size_t>(lengths.size() - unknown.size(), 1));
  const double mean_s = std::accumulate(lengths.begin(), lengths.end(), 0.0) / known;
  for (const std::size_t i : unknown) lengths[i] = mean_s;
  return lengths;
}

class Replay {
 public:
  Replay(const FaultHistory& history, std::size_t fleet, std::size_t nodes,
         std::optional<double> mean_repair_s)
      : length_s_(in_seconds(history.end - history.start)),
        named_(history.names.size()),
        fleet_(fleet),
        nodes_(nodes) {
    const std::vector<double> repairs_s = repair_seconds_of(history);
    for (const FaultHistory::Fault& fault : history.faults)
      past_.push_back({{in_seconds(fault.start - history.start), repairs_s[past_.size()]}, fault.node});
    if (mean_repair_s) scale_repairs(*mean_repair_s);
  }

  void operator()(Dice& dice, double end_s, std::vector<JobFault>& faults) const {
    for (std::size_t taken = 0; taken < nodes_; taken += fleet_) {
      const std::vector<bool> chosen = choose(dice, std::min(fleet_, nodes_ - taken));
      append(chosen, dice.uniform() * length_s_, end_s, faults);
    }
    if (nodes_ > fleet_) std::ranges::stable_sort(faults, {}, &JobFault::time_s);
  }

 private:
  struct Past {
    JobFault fault;
    std::size_t node;
  };

  void scale_repairs(double mean_s) {
    double total_s = 0;
    for (const Past& past : past_) total_s += past.fault.repair_s;
    for (Past& past : past_) {
      const double in_means =
          total_s > 0 ? past.fault.repair_s / total_s * static_cast<double>(past_.size()) : 1;
      past.fault.repair_s = in_means * mean_s;
    }
  }

  // Which of the nodes that ever failed are among `count` drawn from the whole fleet.
  std::vector<bool> choose(Dice& dice, std::size_t count) const {
    std::vector<bool> chosen(named_, count == fleet_);
    if (count == fleet_) return chosen;
    for (std::size_t node = 0; node < named_; ++node) {
      chosen[node] = dice.uniform() * static_cast<double>(fleet_ - node) < static_cast<double>(count);
      count -= chosen[node] ? 1 : 0;
    }
    return chosen;
  }

  void append(const std::vector<bool>& chosen, double from_s, double end_s,
              std::vector<JobFault>& faults) const {
    auto next =
        std::ranges::lower_bound(past_, from_s, {}, [](const Past& past) { return past.fault.time_s; });
    for (double shift_s = -from_s; !past_.empty(); ++next) {
      if (next == past_.end()) {
        next = past_.begin();
        shift_s += length_s_;
      }
      if (next->fault.time_s + shift_s >= end_s) return;
      if (chosen[next->node]) faults.push_back({next->fault.time_s + shift_s, next->fault.repair_s});
    }
  }

  std::vector<Past> past_;
  double length_s_;
  std::size_t named_;
  std::size_t fleet_;
  std::size_t nodes_;
};

}  // namespace

FaultSource exponential_faults(double job_mtbf_s, double mean_repair_s) {
  const auto draw = [=](Dice& dice, double end_s, std::vector<JobFault>& faults) {
    double time_s = dice.exponential(job_mtbf_s);
    while (time_s < end_s) {
      faults.push_back({time_s, dice.exponential(mean_repair_s)});
      time_s += dice.exponential(job_mtbf_s);
    }
  };
  return {.draw = draw, .faults_per_s = 1 / job_mtbf_s};
}

FaultSource bursty_faults(const FailureProcess& process, std::size_t nodes) {
  const auto draw = [=](Dice& dice, double end_s, std::vector<JobFault>& faults) {
    FaultGenerator generator(process, nodes, dice.bits());
    for (DrawnFault fault = generator.next(); fault.time_seconds < end_s; fault = generator.next())
      faults.push_back({fault.time_seconds, fault.repair_seconds});
  };
  const double rate = static_cast<double>(nodes) / process.node_mtbf_seconds;
  return {
      .draw = draw, .faults_per_s = rate, .setup_faults = rate * (14 * kDayS + process.mean_repair_seconds)};
}

FaultSource replayed_faults(const FaultHistory& history, std::size_t fleet, std::size_t nodes,
                            std::optional<double> mean_repair_s) {
  // A copy that is used only in part is still read in full.
  const std::size_t copies = (nodes + fleet - 1) / fleet;
  return {.draw = Replay(history, fleet, nodes, mean_repair_s),
          .faults_per_s =
              static_cast<double>(copies * history.faults.size()) / in_seconds(history.end - history.start),
          .setup_faults = static_cast<double>(copies) + static_cast<double>(history.names.size()) / 10};
}

}  // namespace backstay::planning
