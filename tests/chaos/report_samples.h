#pragma once

#include "chaos/outcome.h"

namespace backstay::chaos {

// A job that stopped for 12 s. It was detected after 2 s, no alert fired, and it was back late.
inline Outcome failed_sample() {
  using namespace std::chrono_literals;
  using enum LinkResult::State;
  const Time zero = std::chrono::sys_days(std::chrono::year(2026) / 3 / 3) + 10h;
  Outcome outcome{
      .experiment = {.name = "kill", .file = "kill.yaml", .id = "abcdef123456"},
      .timeline = {.started = zero - 10s, .injected = zero, .undone = zero + 5s, .finished = zero + 30s},
      .verdict = Outcome::Verdict::kFailed,
      .reason = "no alert fired",
      .failed_link = Link::kAlerted};
  outcome.experiment.fault = {.kind = "command", .node = "n1"};
  outcome.experiment.steady_state.measure.command = {"cat", "pace"};
  outcome.timeline.baseline = 10;
  outcome.timeline.fault.hits = Hits{.count = 1200, .of = "packets dropped"};
  for (auto at = -10s; at < 30s; ++at)
    outcome.timeline.readings.push_back({.at = zero + at, .value = at > 0s && at < 13s ? 0 : 10});
  outcome.links = {{Link::kDetected, "the log says so", 10s, kMet, 2s, "rank 1 died"},
                   {Link::kAlerted, "the alert GpuLost fires", 20s, kMissed},
                   {Link::kRecovered, "the steady state is back", 10s, kLate, 13s}};
  outcome.impact = {Impact::Harm::kStopped, 0, 1, 12s, 12s, {}, 12s, 13s};
  outcome.blind_spot = BlindSpot{"Nothing noticed.", "groups:\n  - name: pace\n"};
  return outcome;
}

inline Outcome sample_with(Outcome::Verdict verdict) {
  Outcome outcome = failed_sample();
  outcome.verdict = verdict;
  outcome.links.resize(1);
  return outcome;
}

}  // namespace backstay::chaos
