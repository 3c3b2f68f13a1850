#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"
#include "formats/json_writer.h"
#include "records/fault_history.h"
#include "view/page.h"

namespace backstay::planning {

// A distribution, as its values at these quantiles with straight lines between.
inline constexpr std::array kCurveQuantiles{0.0,  0.1, 0.2,  0.3,  0.4,  0.5,  0.6,  0.7,   0.8,
                                            0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 1.0};
using QuantileCurve = std::array<double, kCurveQuantiles.size()>;

// How nodes fail (see docs/fault-history.md). The first two fields set the scale and may be changed freely:
// whatever the rest says, they are the long-run means, with bursts and repeats counted in.
struct FailureProcess {
  double node_mtbf_seconds = 0;
  double mean_repair_seconds = 0;

  std::optional<QuantileCurve> repair_shape;  // in units of the mean; exponential if there is none
  double burst_chance = 0;                    // that another node follows a fault
  double instant_share = 0;                   // of those, at the same instant
  double burst_gap_seconds = 0;               // the mean delay of the others
  double repeat_chance = 0;                   // that a node fails again because of this fault
  QuantileCurve repeat_delay_seconds{};       // from its repair
  double swing = 0;  // the coefficient of variation of the rate from one fortnight to the next, below 1
};

// As measured on the InfiniteHBD trace: a node MTBF of 5,720 h, and 133 h for a mean repair.
FailureProcess default_process();
// The same shape at another scale.
FailureProcess bursty_process(double node_mtbf_seconds, double mean_repair_seconds);
// Independent faults at a steady rate, with exponential repairs.
FailureProcess exponential_process(double node_mtbf_seconds, double mean_repair_seconds);

// The rate is the history's own, and no fault at all counts as half of one. The shape leans on the default
// where the history has few faults or no ends.
FailureProcess fit_process(const FaultHistory& history, std::size_t nodes);
// What was known at `end` of the faults since `start`: one that lasted longer has no end.
FaultHistory part_of(const FaultHistory& history, Time start, Time end);

struct DrawnFault {
  double time_seconds = 0;
  double repair_seconds = 0;  // from `time_seconds` until the node is fit again
  std::uint32_t node = 0;     // any, even one that is down
  bool repeat = false;        // it comes of an earlier fault of this node
};

// The faults of a set of nodes from time 0 on, in time order and without end. The long-run rate holds from
// the start. A seed gives the same faults with any library, and neighbouring seeds are unrelated. Making one
// costs about as much as two weeks of its faults.
class FaultGenerator {
 public:
  // Needs at least one node, and an MTBF that is positive and finite.
  FaultGenerator(const FailureProcess& process, std::size_t nodes, std::uint64_t seed);

  DrawnFault next();
  // The faults before time 0 that were still under repair then, in no order. For a pool of spares that starts
  // as it would stand on any day.
  const std::vector<DrawnFault>& down_at_start() const { return down_at_start_; }

 private:
  struct Pending {
    double time_seconds;
    std::uint32_t node;
    bool repeat;
  };

  std::uint64_t next_bits();
  double uniform();
  double exponential();
  std::uint32_t any_node();
  std::uint32_t other_node(std::uint32_t node);
  template <typename Arrive>
  void arrivals(double mean, Arrive arrive);
  void start_repairs(double rate);
  void start_repair(double time_seconds, double repair_seconds);
  void start_followers(double rate);
  void start_spell();
  void advance_fresh();
  Pending take_earliest();
  void add_repeat(double repaired_seconds, std::uint32_t node);
  void add(Pending pending);

  FailureProcess process_;
  std::uint32_t nodes_;
  std::uint64_t state_;
  double mean_fresh_gap_ = 0;  // between faults that come of no other
  double spell_gap_ = 0;       // the same, until `spell_end_`
  double spell_end_ = 0;
  double next_fresh_ = 0;
  std::vector<Pending> bursts_;   // a heap, earliest first
  std::vector<Pending> repeats_;  // another
  std::vector<DrawnFault> down_at_start_;
};

// A process fitted to the first half of a history, against what came in the second.
struct FitCheck {
  struct Range {
    double low = 0, median = 0, high = 0;  // the 5th, 50th and 95th percentiles of the simulated halves

    bool holds(double value) const { return low <= value && value <= high; }
  };
  struct Figure {
    double actual = 0;
    Range fitted;
    Range exponential;  // with the same means, to show what the shape adds
  };

  Time middle;
  std::size_t first_half_faults = 0;
  FailureProcess process;  // of the first half
  Figure faults;
  std::optional<Figure> mean_down, peak_down;  // nodes down at once; none if the history has no ends
};

// Where check_fit() cuts a history.
Time middle_of(const FaultHistory& history);
// Nothing if the first half has fewer than 5 faults, or is shorter than a day.
std::optional<FitCheck> check_fit(const FaultHistory& history, std::size_t nodes, std::uint64_t seed);

// One object, as the value of the caller's key.
void write_json(JsonWriter& json, const FitCheck& check);
// A sentence and a small table, with no heading.
void show(Page& page, const FitCheck& check);

}  // namespace backstay::planning
