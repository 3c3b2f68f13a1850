#pragma once

#include "chaos/runner_watch.h"

namespace backstay::chaos {

// All that a run touches.
struct TrialMeans {
  const FaultKind& kind;
  Pacer& pacer;
  Injector& injector;
  std::function<Gauge(const Measure&)> gauge_of;
  std::function<ResponseCheck(const Expectation&)> check_of;
  std::function<Result<std::vector<std::string>>()> place;
  std::function<Result<std::unique_ptr<StartedJob>>(const Environment&)> start_job;
  std::function<bool()> is_asked_to_stop;
  std::function<void(std::string_view)> say;
};

// One run of an experiment. Its fault is undone, its job ended and its pacer stopped by the time run()
// returns.
class ExperimentTrial {
 public:
  // Both must outlive this.
  ExperimentTrial(const Experiment& experiment, const TrialMeans& means)
      : experiment_(experiment), means_(means), watchers_(experiment, means.pacer) {}

  Timeline run();

 private:
  // In runner_before.cpp. An error is why nothing is injected.
  Result<void> get_ready();
  Result<void> await_steady_state();
  bool is_steady_now();
  Result<void> check_job_lives() const;
  Result<void> check_nothing_holds_yet();
  Result<void> note_placement();
  Result<void> start_job(const Environment& added);
  bool heed_interrupt();

  // In runner_trial.cpp.
  void end_job();
  void inject();
  Environment faulty_environment(Time start) const;
  void watch_responses();
  Result<Glimpse> glimpse_placement();
  void follow(Time start);
  std::string reason_to_abort(Time start);
  void undo();
  bool is_all_told(Time start) const;
  void announce(Time start);

  const Experiment& experiment_;
  const TrialMeans& means_;
  Watchers watchers_;
  Timeline timeline_;
  std::vector<ResponseCheck> checks_;  // null for the steady state
  std::vector<bool> announced_;
  std::unique_ptr<StartedJob> job_;
};

inline bool reads_lines(const Expectation& expected) { return !expected.log.empty(); }

}  // namespace backstay::chaos
