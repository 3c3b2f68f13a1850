#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "chaos/runner_trial.h"
#include "chaos/verdict_steady.h"

namespace backstay::chaos {
namespace {

Error no_steady_state(const SteadyState& steady, const std::vector<MeasureReading>& readings) {
  std::string last = "no reading came";
  if (!readings.empty()) {
    const MeasureReading& reading = readings.back();
    last = reading.value ? "it was last " + number_text(*reading.value) : reading.why;
  }
  return {fmt::format("no steady state within {}: expected that {}; {}", span_text(steady.wait),
                      steady_text(steady), last)};
}

}  // namespace

Result<void> ExperimentTrial::get_ready() {
  for (const Expectation& expected : experiment_.expect)
    checks_.push_back(expected.by == Expectation::By::kSteadyState ? nullptr : means_.check_of(expected));
  if (auto started = start_job({}); !started) return started;
  watchers_.watch_measure(means_.gauge_of(experiment_.steady_state.measure));
  for (std::size_t i = 0; i < experiment_.safety.aborts.size(); ++i)
    watchers_.watch_abort_rule(i, means_.gauge_of(experiment_.safety.aborts[i].measure));
  means_.say("waiting until " + steady_text(experiment_.steady_state));
  if (auto steady = await_steady_state(); !steady) return steady;
  auto prepared = means_.injector.prepare();
  if (!prepared) return fail(prepared.error());
  timeline_.prepared = std::move(*prepared);
  // Preparing and looking take time, in which the job may have faltered.
  for (;;) {
    if (auto clear = note_placement().and_then([&] { return check_nothing_holds_yet(); }); !clear)
      return clear;
    if (is_steady_now()) break;
    if (auto steady = await_steady_state(); !steady) return steady;
  }
  if (heed_interrupt()) return fail("interrupted");
  const std::string danger = watchers_.danger();
  return danger.empty() ? Result<void>() : fail(Error{danger});
}

Result<void> ExperimentTrial::await_steady_state() {
  const SteadyState& steady = experiment_.steady_state;
  while (!heed_interrupt()) {
    // Lines from before the second half of the hold are of the job's start, or of earlier runs.
    if (!steady_stretch(steady, timeline_.readings, steady.hold / 2)) {
      for (std::size_t i = 0; i < checks_.size(); ++i) {
        if (reads_lines(experiment_.expect[i])) std::ignore = checks_[i]();
      }
    }
    const bool is_steady = is_steady_now();
    if (is_steady && watchers_.has_safety_readings(timeline_.steady_since.value_or(Time()) - steady.hold)) {
      const std::string danger = watchers_.danger();
      return danger.empty() ? Result<void>() : fail(Error{danger});
    }
    if (!timeline_.readings.empty() && timeline_.readings.back().is_hopeless)
      return fail("the steady state cannot be read: {}", timeline_.readings.back().why);
    if (auto lives = check_job_lives(); !lives) return lives;
    if (means_.pacer.now() > timeline_.started + steady.wait)
      return fail(is_steady ? Error{"a safety reading did not come in time"}
                            : no_steady_state(steady, timeline_.readings));
    means_.pacer.pause();
  }
  return fail("interrupted");
}

bool ExperimentTrial::is_steady_now() {
  watchers_.tell(timeline_);
  const auto stretch =
      steady_stretch(experiment_.steady_state, timeline_.readings, experiment_.steady_state.hold);
  timeline_.steady_since = stretch ? std::optional(stretch->since) : std::nullopt;
  timeline_.baseline = stretch ? std::optional(stretch->baseline) : std::nullopt;
  return stretch.has_value();
}

// One that ends well may have handed its work on, as sbatch does.
Result<void> ExperimentTrial::check_job_lives() const {
  const int status = job_ ? job_->exit_status().value_or(0) : 0;
  if (status == 0) return {};
  return fail("no steady state: the job ended with status {}", status);
}

Result<void> ExperimentTrial::check_nothing_holds_yet() {
  // Logs come last, so that no line from before the fault is left for the looks after it.
  for (const bool of_lines : {false, true}) {
    for (std::size_t i = 0; i < checks_.size(); ++i) {
      const Expectation& expected = experiment_.expect[i];
      if (!checks_[i] || reads_lines(expected) != of_lines) continue;
      const auto glimpse = checks_[i]();
      if (!glimpse)
        return fail("cannot tell whether {}: {}", expectation_text(expected), glimpse.error().message);
      if (glimpse->holds)
        return fail("{} even without the fault, so that would prove nothing", expectation_text(expected));
    }
  }
  return {};
}

Result<void> ExperimentTrial::note_placement() {
  if (experiment_.placement.wants == PlacementRule::Wants::kNothing) return {};
  const auto hosts = means_.place();
  if (!hosts) return fail("cannot tell where the next job would go: {}", hosts.error().message);
  timeline_.placed_before = *hosts;
  const auto is_target = [&](const std::string& host) { return same_host(host, experiment_.fault.node); };
  if (experiment_.placement.wants == PlacementRule::Wants::kSameness ||
      std::ranges::any_of(*hosts, is_target))
    return {};
  return fail("{} even without the fault, so that would prove nothing; it would go to {}",
              placement_text(experiment_), join(compress_host_list(*hosts), ","));
}

Result<void> ExperimentTrial::start_job(const Environment& added) {
  if (experiment_.fault.workload.start.empty()) return {};
  const FaultKind& kind = means_.kind;
  auto environment =
      kind.start_environment != nullptr ? kind.start_environment(experiment_.fault) : Environment();
  if (!environment) return fail(environment.error());
  for (const auto& [name, value] : added) (*environment)[name] = value;
  end_job();
  return means_.start_job(*environment).map([&](std::unique_ptr<StartedJob> job) { job_ = std::move(job); });
}

bool ExperimentTrial::heed_interrupt() {
  if (!means_.is_asked_to_stop()) return false;
  timeline_.was_interrupted = true;
  timeline_.abort = "interrupted";
  return true;
}

}  // namespace backstay::chaos
