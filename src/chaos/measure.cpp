#include "chaos/measure.h"

#include <cmath>

#include "base/text.h"
#include "chaos/measure_prometheus.h"
#include "chaos/promql_text.h"
#include "formats/json.h"

namespace backstay::chaos {
namespace {

MeasureReading unanswered_reading(const Error& error) {
  return {.why = error.message, .is_unanswered = true};
}

MeasureReading read_command_gauge(const std::vector<std::string>& command) {
  const auto finished = run_look(command);
  if (!finished) return unanswered_reading(finished.error());
  if (!finished->succeeded())
    return {.why = fmt::format("{} failed: {}", command.front(), excerpt_of(finished->complaint()))};
  const auto text = trim(finished->output);
  const auto value = parse_double(trim(text.substr(text.rfind('\n') + 1)));
  if (value && std::isfinite(*value)) return {.value = value};
  return {.why = fmt::format("{} printed no number, but \"{}\"", command.front(), excerpt_of(text))};
}

// An instant query carries a series' last sample forward for five minutes. Only a plain selector tells its
// age.
std::optional<MeasureReading> staleness_of(PrometheusQueries& prometheus, const std::string& query,
                                           Duration interval) {
  if (!is_plain_selector(query)) return std::nullopt;
  const auto ages = prometheus.ask(fmt::format("time() - timestamp({}\n)", query));
  if (!ages) return unanswered_reading(ages.error());
  const std::chrono::duration<double> oldest = reach_of_query(query) + (3 * interval);
  if (ages->empty() || ages->front().value <= oldest.count()) return std::nullopt;
  return MeasureReading{.why = fmt::format("the newest sample is {:.0f}s old, and scrape_interval is {}",
                                           ages->front().value, span_text(interval))};
}

MeasureReading read_promql_gauge(PrometheusQueries& prometheus, const std::string& query, Duration interval) {
  const auto all = prometheus.ask(query);
  if (!all)
    return {.why = all.error().message, .is_unanswered = true, .is_hopeless = prometheus.was_malformed()};
  if (all->empty()) return {.why = "the query has no result"};
  if (all->size() > 1)
    return unanswered_reading(
        {fmt::format("the query gives {} series; make them one, as with sum()", all->size())});
  const PromSeries& series = all->front();
  if (!std::isfinite(series.value)) return {.why = fmt::format("the query gives {}", series.value)};
  const auto stale = series.is_scalar ? std::nullopt : staleness_of(prometheus, query, interval);
  return stale.value_or(MeasureReading{.value = series.value});
}

// 1 from an attempt's first step until it is given up or the job ends, and otherwise 0.
class TrainingGauge {
 public:
  explicit TrainingGauge(const std::string& path) : lines_(path, kLookLimit) {}

  MeasureReading operator()() {
    const bool was_training = is_training_.value_or(false);
    bool has_paused = false;  // a restart between two readings must show
    const auto read = lines_.read([&](std::string_view line) {
      take(parse_json(line).value_or(Json()));
      has_paused = has_paused || (was_training && is_training_ == false);
    });
    if (!read) return unanswered_reading(read.error());
    if (!is_training_) return {.why = "the run log holds no attempt"};
    return {.value = *is_training_ && !has_paused ? 1 : 0};
  }

 private:
  void take(const Json& line) {
    const std::string& event = line["event"].text;
    if (event == "training") is_training_ = true;
    if (event == "attempt" || event == "end" || (event == "incident" && line["response"].text != "none"))
      is_training_ = false;
  }

  NewLines lines_;
  std::optional<bool> is_training_;
};

}  // namespace

Gauge make_gauge(const Measure& measure, const PrometheusAccess& prometheus) {
  if (measure.source == Measure::Source::kRunLog) return TrainingGauge(measure.text);
  if (measure.source == Measure::Source::kCommand)
    return [command = measure.command] { return read_command_gauge(command); };
  return [queries = std::make_shared<PrometheusQueries>(prometheus), query = measure.text,
          interval = prometheus.scrape_interval] { return read_promql_gauge(*queries, query, interval); };
}

std::optional<MeasureReading> CounterRate::take(MeasureReading counter) {
  if (!counter.value) return counter;
  // A step counter falls back to its checkpoint, not to zero, so a fall is no progress at all.
  const double increase = std::max(*counter.value - last_.value_or(*counter.value), 0.0);
  last_ = counter.value;
  totals_.emplace_back(counter.at, (totals_.empty() ? 0 : totals_.back().second) + increase);
  const Duration enough = std::max(window_ * 9 / 10, Duration(1));  // readings come a little unevenly
  while (totals_.size() > 2 && counter.at - totals_[1].first >= enough) totals_.pop_front();
  const Duration span = counter.at - totals_.front().first;
  if (span < enough) return std::nullopt;
  counter.value =
      (totals_.back().second - totals_.front().second) / std::chrono::duration<double>(span).count();
  return counter;
}

Result<Finished> run_look(const std::vector<std::string>& command) {
  auto finished =
      run_program({.arguments = command, .time_limit = kLookLimit, .output_limit_bytes = 4 << 20});
  if (finished && finished->end != Finished::End::kExited)
    return fail("{}: {}", command.front(), finished->complaint());
  return finished;
}

std::string excerpt_of(std::string_view text) {
  constexpr std::size_t kMost = 200;
  text = trim(text);
  return replace_all(text.substr(0, kMost), "\n", " ") + (text.size() > kMost ? "..." : "");
}

}  // namespace backstay::chaos
