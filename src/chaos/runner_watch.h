#pragma once

#include <mutex>

#include "chaos/expect.h"
#include "chaos/measure.h"

namespace backstay::chaos {

// The clock, and work that goes on beside the runner.
class Pacer {
 public:
  virtual ~Pacer() = default;
  virtual Time now() = 0;  // never goes back
  virtual void pause() = 0;
  // At once and then every `period`, until it returns false. No task holds up another.
  virtual void repeat(Duration period, std::function<bool()> task) = 0;
  // Ends all tasks, and waits for them.
  virtual void stop() = 0;
};

// With a thread for each task. `hurry` is called as they are stopped.
std::unique_ptr<Pacer> make_thread_pacer(std::function<void()> hurry);

// Takes readings and looks in the background. Stop the pacer before this goes.
class Watchers {
 public:
  Watchers(const Experiment& experiment, Pacer& pacer);

  void watch_measure(Gauge gauge);
  void watch_abort_rule(std::size_t index, Gauge gauge);
  // An index past the expectations is the placement's.
  void watch_response(std::size_t index, Duration period, ResponseCheck check);

  // Brings its readings and sightings up to date.
  void tell(Timeline& timeline);

  bool has_safety_readings(Time since);
  // From now on a breach counts only if it lasts as long as its rule says, and is then not forgotten.
  void arm();
  // Empty if no threshold is breached, and all can be read.
  std::string danger();

 private:
  struct Guard {
    MeasureReading last;
    bool has_read = false;
    std::optional<Time> breached_since;
    std::string danger;
  };

  void sample(const Measure& measure, Gauge gauge, std::function<void(MeasureReading)> take);
  void judge_safety(const AbortRule& rule, Guard& guard) const;

  const Experiment& experiment_;
  Pacer& pacer_;
  std::mutex mutex_;
  std::vector<MeasureReading> readings_;  // not yet told
  std::vector<Sighting> sightings_;
  std::vector<Guard> guards_;
  bool is_armed_ = false;
};

// One look, into what the earlier ones came to.
void note_look(Sighting& sighting, const Result<Glimpse>& glimpse, Time began, Time ended);

}  // namespace backstay::chaos
