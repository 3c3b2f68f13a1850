#include "chaos/runner_watch.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "os/machine.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;

class ThreadPacer final : public Pacer {
 public:
  explicit ThreadPacer(std::function<void()> hurry) : hurry_(std::move(hurry)) {}

  Time now() override {
    return start_ + std::chrono::floor<Duration>(std::chrono::steady_clock::now() - steady_start_);
  }
  void pause() override { std::this_thread::sleep_for(50ms); }

  void repeat(Duration period, std::function<bool()> task) override {
    threads_.emplace_back([this, period, task = std::move(task)](const std::stop_token& token) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      for (auto next = std::chrono::steady_clock::now(); !token.stop_requested() && task();) {
        next = std::max(next + period, std::chrono::steady_clock::now() + period / 2);
        wakes_.wait_until(lock, token, next, [] { return false; });
      }
    });
  }

  void stop() override {
    for (std::jthread& thread : threads_) thread.request_stop();
    hurry_();
    threads_.clear();
  }

 private:
  std::function<void()> hurry_;
  const Time start_ = wall_clock();
  const std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
  std::condition_variable_any wakes_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Pacer> make_thread_pacer(std::function<void()> hurry) {
  return std::make_unique<ThreadPacer>(std::move(hurry));
}

void note_look(Sighting& sighting, const Result<Glimpse>& glimpse, Time began, Time ended) {
  if (!glimpse) {
    sighting.trouble = glimpse.error().message;
  } else if (glimpse->holds) {
    sighting.at = ended;
    sighting.detail = glimpse->detail;
  } else {
    sighting = {.detail = glimpse->detail, .absent_at = began};
  }
}

Watchers::Watchers(const Experiment& experiment, Pacer& pacer)
    : experiment_(experiment),
      pacer_(pacer),
      sightings_(experiment.expect.size() + 1),
      guards_(experiment.safety.aborts.size(), Guard{.last = {.at = pacer.now()}}) {}

void Watchers::sample(const Measure& measure, Gauge gauge, std::function<void(MeasureReading)> take) {
  auto rate = measure.rate ? std::optional(CounterRate(*measure.rate)) : std::nullopt;
  pacer_.repeat(measure.every, [this, rate, gauge = std::move(gauge), take = std::move(take)]() mutable {
    MeasureReading raw = gauge();
    raw.at = pacer_.now();
    const auto reading = rate ? rate->take(raw) : raw;
    const std::lock_guard lock(mutex_);
    if (reading) take(*reading);
    return true;
  });
}

void Watchers::watch_measure(Gauge gauge) {
  sample(experiment_.steady_state.measure, std::move(gauge),
         [this](MeasureReading reading) { readings_.push_back(std::move(reading)); });
}

void Watchers::watch_abort_rule(std::size_t index, Gauge gauge) {
  const AbortRule& rule = experiment_.safety.aborts[index];
  sample(rule.measure, std::move(gauge), [this, &rule, &guard = guards_[index]](MeasureReading reading) {
    guard.last = std::move(reading);
    guard.has_read = true;
    if (!is_armed_ || guard.danger.empty()) judge_safety(rule, guard);
  });
}

void Watchers::judge_safety(const AbortRule& rule, Guard& guard) const {
  const MeasureReading& reading = guard.last;
  guard.danger.clear();
  if (!reading.value) {
    guard.danger =
        fmt::format("a safety reading cannot be taken, of {}: {}", measure_text(rule.measure), reading.why);
  } else if (rule.safe.admit(*reading.value)) {
    guard.breached_since.reset();
  } else {
    const Time since = guard.breached_since.value_or(reading.at);
    guard.breached_since = since;
    if (is_armed_ && reading.at - since < rule.lasting) return;
    guard.danger = fmt::format("an abort threshold is breached: {}; it is {}", abort_text(rule),
                               number_text(*reading.value));
  }
}

void Watchers::watch_response(std::size_t index, Duration period, ResponseCheck check) {
  pacer_.repeat(period, [this, index, check = std::move(check)] {
    const Time began = pacer_.now();
    const auto glimpse = check();
    const std::lock_guard lock(mutex_);
    note_look(sightings_[index], glimpse, began, pacer_.now());
    return !sightings_[index].at;
  });
}

void Watchers::tell(Timeline& timeline) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(readings_, std::back_inserter(timeline.readings));
  readings_.clear();
  timeline.sightings.assign(sightings_.begin(), sightings_.end() - 1);
  timeline.placement = sightings_.back();
}

bool Watchers::has_safety_readings(Time since) {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(guards_,
                             [&](const Guard& guard) { return guard.has_read && guard.last.at >= since; });
}

void Watchers::arm() {
  const std::lock_guard lock(mutex_);
  is_armed_ = true;
}

std::string Watchers::danger() {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    if (!guards_[i].danger.empty()) return guards_[i].danger;
    // A file on a dead mount has no time limit.
    const Measure& measure = experiment_.safety.aborts[i].measure;
    if (is_armed_ && pacer_.now() - guards_[i].last.at > measure.every + kLookLimit + 1s)
      return fmt::format("a safety reading cannot be taken, of {}: no answer in time", measure_text(measure));
  }
  return "";
}

}  // namespace backstay::chaos
