#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "chaos/new_lines.h"
#include "chaos/outcome.h"
#include "os/process.h"

namespace backstay::chaos {

// Of one query or command.
inline constexpr Duration kLookLimit = std::chrono::seconds(10);

// Takes one reading, but for its time; of a counter, not yet its rate. For one thread at a time.
using Gauge = std::function<MeasureReading()>;
Gauge make_gauge(const Measure& measure, const PrometheusAccess& prometheus);

// A counter's increase a second.
class CounterRate {
 public:
  explicit CounterRate(Duration window) : window_(window) {}
  // Nothing until the readings span the window.
  std::optional<MeasureReading> take(MeasureReading counter);

 private:
  Duration window_;
  std::optional<double> last_;
  std::deque<std::pair<Time, double>> totals_;  // of the increases
};

// An error unless it ended by itself, with whatever status.
[[nodiscard]] Result<Finished> run_look(const std::vector<std::string>& command);
// Short enough for a message.
std::string excerpt_of(std::string_view text);

}  // namespace backstay::chaos
