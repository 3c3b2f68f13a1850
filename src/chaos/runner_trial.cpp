#include "chaos/runner_trial.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "chaos/verdict_steady.h"
#include "records/injection_marker.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;

// For the target to undo the fault and say so.
constexpr Duration kUndoNotice = 3s;
// For a look that began at its deadline.
constexpr Duration kLastLook = kLookLimit + 2s;

Duration look_period(const Expectation& expected) {
  if (reads_lines(expected)) return 100ms;
  return expected.by >= Expectation::By::kSlurmNode ? 1s : 500ms;
}

bool is_sighting_told(const Sighting& sighting, Time deadline, Time now) {
  return sighting.at || sighting.absent_at >= deadline || now > deadline + kLastLook;
}

// The measure is followed past the undo even where no recovery is expected, to tell what the fault did.
bool is_comeback_told(const Experiment& experiment, const Timeline& timeline, Time deadline, Time now) {
  const SteadyState& steady = experiment.steady_state;
  const Comeback comeback = comeback_in(experiment, timeline);
  const Time last = timeline.readings.back().at;
  if (comeback.is_confirmed || now > last + steady.measure.every + 2 * kLastLook) return true;
  const bool may_be_back = comeback.since && (comeback.has_dipped || !is_silence_blind(steady));
  return !may_be_back && last >= std::max(deadline, timeline.undone.value_or(last) + steady.measure.lag);
}

bool ran_its_course(const FaultStatus& fault) {
  return fault.end == FaultStatus::End::kDuration && fault.hits && fault.hits->count > 0;
}

}  // namespace

Timeline ExperimentTrial::run() {
  timeline_.started = means_.pacer.now();
  if (const auto ready = get_ready(); ready) {
    inject();
  } else {
    timeline_.refusal = ready.error().message;
    heed_interrupt();
    means_.injector.end();
  }
  timeline_.finished = means_.pacer.now();
  means_.pacer.stop();
  end_job();
  return std::move(timeline_);
}

void ExperimentTrial::end_job() {
  if (job_) std::ranges::copy(job_->end(), std::back_inserter(timeline_.fault.left_behind));
  job_.reset();
}

void ExperimentTrial::inject() {
  const Fault& fault = experiment_.fault;
  means_.say(fmt::format("steady at {}; injecting {} for {}: {}", number_text(timeline_.baseline.value_or(0)),
                         fault.kind, span_text(fault.duration), target_text(fault)));
  const Time start = means_.pacer.now();
  timeline_.injected = start;
  watchers_.arm();
  watch_responses();
  auto injected = means_.injector.inject([this] {
    timeline_.abort = watchers_.danger();
    return !timeline_.abort.empty();
  });
  if (injected && means_.kind.fault_environment != nullptr) injected = start_job(faulty_environment(start));
  if (injected) follow(start);
  if (!timeline_.undone) undo();
  if (injected || heed_interrupt() || !timeline_.abort.empty()) return;
  if (timeline_.fault.end >= FaultStatus::End::kLease) return;
  timeline_.fault.end = FaultStatus::End::kFailed;
  timeline_.fault.why = injected.error().message;
}

// The job's ranks may be on any node, so they carry their marker with them.
Environment ExperimentTrial::faulty_environment(Time start) const {
  const Fault& fault = experiment_.fault;
  const Survey& survey = timeline_.prepared.survey;
  Environment environment = means_.kind.fault_environment(fault, survey.facts);
  environment["BACKSTAY_CHAOS_MARKER"] = trim(injection_marker_json(
      {experiment_.id, fault.kind, start, start + fault.duration, survey.components, survey.glyphs}));
  return environment;
}

void ExperimentTrial::watch_responses() {
  for (std::size_t i = 0; i < checks_.size(); ++i) {
    if (checks_[i]) watchers_.watch_response(i, look_period(experiment_.expect[i]), checks_[i]);
  }
  if (experiment_.placement.wants == PlacementRule::Wants::kAvoidance)
    watchers_.watch_response(checks_.size(), 1s, [this] { return glimpse_placement(); });
}

// Nothing else touches `placed_after` until the pacer has stopped.
Result<Glimpse> ExperimentTrial::glimpse_placement() {
  return means_.place().map([&](const std::vector<std::string>& hosts) {
    timeline_.placed_after = hosts;
    const auto is_target = [&](const std::string& host) { return same_host(host, experiment_.fault.node); };
    const bool avoids = experiment_.placement.wants == PlacementRule::Wants::kAvoidance;
    return Glimpse{avoids ? std::ranges::none_of(hosts, is_target) : hosts == timeline_.placed_before,
                   excerpt_of("it would go to " + join(compress_host_list(hosts), ","))};
  });
}

void ExperimentTrial::follow(Time start) {
  for (;; means_.pacer.pause()) {
    watchers_.tell(timeline_);
    announce(start);
    if (heed_interrupt()) return;
    if (!timeline_.undone && means_.injector.status().end != FaultStatus::End::kNotYet) {
      undo();
      if (!ran_its_course(timeline_.fault)) return;
    }
    if (timeline_.abort.empty()) timeline_.abort = reason_to_abort(start);
    if (!timeline_.abort.empty()) return;
    if (timeline_.undone && is_all_told(start)) break;
  }
  if (experiment_.placement.wants != PlacementRule::Wants::kSameness) return;
  const Time began = means_.pacer.now();
  const auto glimpse = glimpse_placement();
  note_look(timeline_.placement, glimpse, began, means_.pacer.now());
}

std::string ExperimentTrial::reason_to_abort(Time start) {
  const Duration longest = experiment_.safety.max_duration;
  if (timeline_.undone || means_.pacer.now() <= start + longest + kUndoNotice) return watchers_.danger();
  return fmt::format("the fault outlasted max_duration, {}", span_text(longest));
}

void ExperimentTrial::undo() {
  // Where the fault lies in the job's settings, only the job's end undoes it.
  const bool restarts = means_.kind.fault_environment != nullptr;
  const auto left_of_job = timeline_.fault.left_behind;
  timeline_.fault = means_.injector.end();
  std::ranges::copy(left_of_job, std::back_inserter(timeline_.fault.left_behind));
  if (restarts) end_job();
  if (restarts && ran_its_course(timeline_.fault) && timeline_.abort.empty()) {
    if (const auto started = start_job({}); !started) timeline_.abort = started.error().message;
  }
  timeline_.undone = means_.pacer.now();
  means_.say(timeline_.fault.left_behind.empty() ? "the fault is over" : "the undo is incomplete");
}

bool ExperimentTrial::is_all_told(Time start) const {
  const Time now = means_.pacer.now();
  Time recovery_deadline = start;
  for (std::size_t i = 0; i < checks_.size(); ++i) {
    const Time deadline = start + experiment_.expect[i].within;
    if (!checks_[i]) recovery_deadline = std::max(recovery_deadline, deadline);
    if (checks_[i] && !is_sighting_told(timeline_.sightings[i], deadline, now)) return false;
  }
  const PlacementRule& rule = experiment_.placement;
  if (rule.wants == PlacementRule::Wants::kAvoidance &&
      !is_sighting_told(timeline_.placement, start + rule.within, now))
    return false;
  return is_comeback_told(experiment_, timeline_, recovery_deadline, now);
}

void ExperimentTrial::announce(Time start) {
  announced_.resize(checks_.size());
  for (std::size_t i = 0; i < checks_.size(); ++i) {
    const auto& at = timeline_.sightings[i].at;
    if (!at || announced_[i]) continue;
    announced_[i] = true;
    const Expectation& expected = experiment_.expect[i];
    means_.say(fmt::format("{} after {}: {}", link_name(expected.link), span_text(*at - start),
                           expectation_text(expected)));
  }
}

}  // namespace backstay::chaos
