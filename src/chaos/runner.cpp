#include "chaos/runner.h"

#include <deque>

#include "chaos/opt_in.h"
#include "chaos/runner_folder.h"
#include "chaos/runner_trial.h"
#include "chaos/verdict.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "os/work_folder.h"

namespace backstay::chaos {
namespace {

std::string last_job_lines(const std::string& path) {
  constexpr std::size_t kLines = 20;
  std::deque<std::string> lines;
  std::ignore = NewLines(path, kLookLimit).read([&](std::string_view line) {
    lines.emplace_back(line.substr(0, 500));
    if (lines.size() > kLines) lines.pop_front();
  });
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

Timeline real_trial(const Experiment& experiment, const std::function<void(std::string_view)>& say) {
  // The undo comes first, and only then are the commands and queries under way cut short.
  const InterruptGuard guard(InterruptGuard::Effect::kWhenCarriedOut);
  const auto pacer = make_thread_pacer(InterruptGuard::carry_out);
  const auto injector =
      make_injector(experiment.id, experiment.fault, experiment.safety.limits, experiment.route);
  const TrialMeans means{
      .kind = *find_kind(experiment.fault.kind),
      .pacer = *pacer,
      .injector = *injector,
      .gauge_of = [&](const Measure& measure) { return make_gauge(measure, experiment.prometheus); },
      .check_of =
          [&](const Expectation& expected) { return make_response_check(expected, experiment.prometheus); },
      .place = [&] { return ask_placement(experiment.placement.command); },
      .start_job =
          [&](const Environment& environment) {
            return StartedJob::start(experiment.fault.workload, environment, experiment.job_output());
          },
      .is_asked_to_stop = asked_to_stop,
      .say = say};
  Timeline timeline = ExperimentTrial(experiment, means).run();
  timeline.was_interrupted = asked_to_stop();
  timeline.job_output = last_job_lines(experiment.job_output());
  return timeline;
}

Timeline refused_timeline(const Error& error) {
  const Time now = wall_clock();
  return {.started = now, .finished = now, .refusal = error.message};
}

// The holder asks too, but only after the wait for the steady state.
Result<void> check_opt_in_early(const Experiment& experiment) {
  const FaultKind& kind = *find_kind(experiment.fault.kind);
  const bool is_here = experiment.route.via == Route::Via::kLocal && !experiment.route.sudo;
  const bool can_do_it = kind.obstacle == nullptr || kind.obstacle().empty();
  return is_here && can_do_it && kind.scope == FaultKind::Scope::kNode ? check_node_opted_in(kind.name)
                                                                       : Result<void>();
}

Timeline trial_in_folders(const Experiment& experiment, const std::function<void(std::string_view)>& say) {
  auto work = WorkFolder::create(experiment);
  if (!work) return refused_timeline(work.error());
  const auto before = enter_folder(experiment.folder);
  const auto ready = before.and_then([&](const std::string&) { return check_opt_in_early(experiment); });
  Timeline timeline = ready ? real_trial(experiment, say) : refused_timeline(ready.error());
  if (before) std::ignore = enter_folder(*before);
  timeline.fault.left_behind.empty() ? work->remove() : work->keep();
  return timeline;
}

}  // namespace

Outcome run_experiment(const Experiment& experiment, const std::function<void(std::string_view)>& say) {
  return judge_experiment(experiment, trial_in_folders(experiment, say));
}

}  // namespace backstay::chaos
