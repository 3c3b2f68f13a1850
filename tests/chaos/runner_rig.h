#pragma once

#include <algorithm>
#include <map>

#include "chaos/runner_trial.h"
#include "chaos/verdict.h"
#include "support/support.h"

namespace backstay::chaos {

// Runs what is due at each pause, and takes no real time.
class FakePacer final : public Pacer {
 public:
  Time now() override { return now_; }
  void pause() override {
    now_ += std::chrono::milliseconds(100);
    if (now_ > Time(std::chrono::hours(1))) throw std::runtime_error("the run never ends");
    for (Task& task : tasks_) {
      if (task.due <= now_) task.due = task.run() ? now_ + task.period : Time::max();
    }
  }
  void repeat(Duration period, std::function<bool()> task) override {
    tasks_.push_back({now_, period, std::move(task)});
  }
  void stop() override { tasks_.clear(); }

 private:
  struct Task {
    Time due;
    Duration period;
    std::function<bool()> run;
  };

  Time now_;
  std::vector<Task> tasks_;
};

// A job that makes 100 a second, and a fault of 10 s with one hit. The world is functions of the seconds
// since the injection, which are negative before it.
class TrialRig final : public Injector {
 public:
  using Curve = std::function<MeasureReading(double)>;

  TrialRig() {
    experiment.steady_state = {
        .measure = {.command = {"pace"}}, .bounds = {.at_least = 80}, .hold = std::chrono::seconds(5)};
    experiment.fault = {.kind = "workload.freeze", .node = "n1", .duration = std::chrono::seconds(10)};
    experiment.safety.max_duration = std::chrono::seconds(20);
    experiment.expect = {{.link = Link::kRecovered, .within = std::chrono::seconds(30)}};
  }

  static Curve dip(double from, double to, MeasureReading reading) {
    return [=](double at) { return at >= from && at < to ? reading : MeasureReading{.value = 100}; };
  }

  // Due within 20 s.
  void expect(Link link, const std::function<Result<Glimpse>(double)>& look) {
    const std::string name(link_name(link));
    experiment.expect.push_back(
        {.link = link, .within = std::chrono::seconds(20), .by = Expectation::By::kAlert, .subject = name});
    std::ranges::stable_sort(experiment.expect, {}, &Expectation::link);
    looks_[name] = look;
  }
  void expect_at(Link link, double when) {
    expect(link, [=](double at) { return Glimpse{at >= when}; });
  }
  void abort_above(double most, Duration lasting, Curve curve) {
    experiment.safety.aborts.push_back({{.command = {"heat"}}, {.at_most = most}, lasting});
    heat_ = std::move(curve);
  }

  Outcome run() {
    const TrialMeans means{
        .kind = kind,
        .pacer = pacer_,
        .injector = *this,
        .gauge_of = [&](const Measure& measure) -> Gauge {
          return
              [this, &curve = measure.command.front() == "heat" ? heat_ : pace] { return curve(seconds()); };
        },
        .check_of = [&](const Expectation& expected) -> ResponseCheck {
          return [this, look = looks_.at(expected.subject)] { return look(seconds()); };
        },
        .place = [&] { return place(seconds()); },
        .start_job = [&](const Environment& environment) { return start_job(environment); },
        .is_asked_to_stop = [&] { return seconds() >= interrupt_at; },
        .say = [](std::string_view) {}};
    return judge_experiment(experiment, ExperimentTrial(experiment, means).run());
  }

  Result<Prepared> prepare() override { return prepared; }
  Result<void> inject(const std::function<bool()>& is_called_off) override {
    injected_ = pacer_.now();
    calls.emplace_back("inject");
    for (; seconds() < acts_for; pacer_.pause()) {
      if (is_called_off()) return fail("interrupted");
    }
    return injection;
  }
  FaultStatus status() override { return seconds() >= ends_at ? ending : FaultStatus(); }
  FaultStatus end() override {
    if (injected_) calls.emplace_back("undo");
    undone_at = seconds();
    FaultStatus last = ending;
    if (seconds() < ends_at) last.end = FaultStatus::End::kAsked;
    return last;
  }

  Experiment experiment;
  FaultKind kind;
  Curve pace = dip(0, 0, {});
  std::function<Result<std::vector<std::string>>(double)> place;
  Result<Prepared> prepared;
  Result<void> injection;
  FaultStatus ending{.end = FaultStatus::End::kDuration, .hits = Hits{1, "processes frozen"}};
  double acts_for = 0;
  double ends_at = 10;
  double interrupt_at = 1e9;
  std::optional<int> job_status;
  std::vector<std::string> left_by_next_job;

  std::vector<std::string> calls;
  double undone_at = 0;

 private:
  class Job final : public StartedJob {
   public:
    explicit Job(TrialRig& rig) : rig_(rig) {}
    ~Job() override { rig_.calls.emplace_back("end job"); }
    std::optional<int> exit_status() override { return rig_.job_status; }
    std::vector<std::string> end() override { return std::exchange(rig_.left_by_next_job, {}); }

   private:
    TrialRig& rig_;
  };

  Result<std::unique_ptr<StartedJob>> start_job(const Environment& environment) {
    calls.emplace_back("start job");
    for (const auto& [name, value] : environment) calls.back() += " " + name;
    return std::make_unique<Job>(*this);
  }
  double seconds() {
    return injected_ ? std::chrono::duration<double>(pacer_.now() - *injected_).count() : -1;
  }

  FakePacer pacer_;
  Curve heat_;
  std::map<std::string, std::function<Result<Glimpse>(double)>> looks_;
  std::optional<Time> injected_;
};

// "failed: ..."
inline std::string verdict_line(const Outcome& outcome) {
  return fmt::format("{}: {}", kVerdictNames.at(static_cast<std::size_t>(outcome.verdict)), outcome.reason);
}
inline double in_seconds(std::optional<Duration> duration) {
  return duration ? std::chrono::duration<double>(*duration).count() : -1;
}

}  // namespace backstay::chaos
