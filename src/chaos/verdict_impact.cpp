#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "chaos/promql_text.h"
#include "chaos/verdict.h"
#include "chaos/verdict_steady.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;

constexpr double kStoppedShare = 0.05;
// A loose bound must not hide a fall: this share of the baseline, below its lowest reading, is a dip too.
constexpr double kDipShare = 0.2;

double dip_floor(const SteadyState& steady, const Timeline& timeline) {
  const double baseline = timeline.baseline.value_or(0);
  if (steady.is_less_better() || baseline <= 0) return -std::numeric_limits<double>::infinity();
  double lowest = baseline;
  for (const MeasureReading& reading : timeline.readings) {
    if (reading.at >= timeline.steady_since && reading.at <= timeline.injected)
      lowest = std::min(lowest, reading.value.value_or(lowest));
  }
  return lowest - kDipShare * baseline;
}

void add_dip(Impact& impact, const MeasureReading& reading, Duration span, double baseline) {
  const double share = baseline > 0 ? reading.value.value_or(0) / baseline : 1;
  const bool is_stopped = !reading.value || (impact.lost && share <= kStoppedShare);
  impact.harm = std::max(impact.harm, is_stopped ? Impact::Harm::kStopped : Impact::Harm::kDegraded);
  impact.length += span;
  if (is_stopped) impact.stopped += span;
  if (impact.lost) *impact.lost += std::chrono::round<Duration>(span * std::clamp(1 - share, 0.0, 1.0));
  if (reading.value &&
      std::abs(*reading.value - baseline) >= std::abs(impact.worst.value_or(baseline) - baseline))
    impact.worst = reading.value;
}

std::string rule_name(std::string_view kind) {
  std::string name = "JobHarmedAsBy";
  for (std::size_t i = 0; i < kind.size(); ++i) {
    const bool starts_word = is_letter(kind[i]) && (i == 0 || !is_alnum(kind[i - 1]));
    if (is_alnum(kind[i])) name += starts_word ? static_cast<char>(kind[i] & ~0x20) : kind[i];
  }
  return name;
}

long whole_seconds(Duration duration) { return std::chrono::floor<std::chrono::seconds>(duration).count(); }

// A rate needs two scrapes, and over a window longer than the dip it would not fall as far.
Duration rule_window(Duration dip, Duration scrape) {
  return std::max<Duration>({std::min<Duration>(dip / 2, 1min), 2 * scrape, 1s});
}

// The series that would have shown the dip, and what it takes to have it.
std::pair<std::string, std::string> series_to_watch(const Measure& measure, long window) {
  if (measure.source == Measure::Source::kRunLog) {
    return {fmt::format("sum by (job) (rate(backstay_run_steps_total[{}s]))", window),
            "Start `backstay run` with --metrics, scrape it, and add this rule."};
  }
  if (measure.source == Measure::Source::kCommand) {
    const std::string metric = measure.rate ? "job_progress_total" : "job_measure";
    return {measure.rate ? fmt::format("rate({}[{}s])", metric, window) : metric,
            fmt::format("Export what `{}` prints as the metric {}, and add this rule.",
                        op_text(run_op(measure.command)), metric)};
  }
  const std::string query =
      fmt::format("({}{})", trim(measure.text), contains(measure.text, "#") ? "\n" : "");
  return {measure.rate ? fmt::format("rate({}[{}s:{}s])", query, window, std::max(window / 4, 1L)) : query,
          "Prometheus has the measure; add this rule."};
}

// Halfway to the worst reading: clear of both the baseline's noise and the dip's.
std::string alert_expression(const std::string& series, const Measure& measure, const Impact& impact,
                             double baseline) {
  if (measure.source == Measure::Source::kRunLog) return series + " == 0";
  std::string absent = fmt::format("absent({})", series);
  if (!impact.worst) return absent;
  return fmt::format("{} {} {}{}", series, *impact.worst < baseline ? '<' : '>',
                     number_text((baseline + *impact.worst) / 2),
                     impact.harm == Impact::Harm::kStopped ? " or " + absent : "");
}

}  // namespace

Impact impact_of(const Experiment& experiment, const Timeline& timeline) {
  const SteadyState& steady = experiment.steady_state;
  const double baseline = timeline.baseline.value_or(0);
  const double floor = dip_floor(steady, timeline);
  const Time start = timeline.injected.value_or(Time());
  Impact impact;
  if (!steady.is_less_better() && baseline > 0) impact.lost = 0s;
  Time before = start;
  bool was_missing = false;
  for (const MeasureReading& reading : readings_under_fault(timeline)) {
    const bool is_gone = std::exchange(was_missing, !reading.value) && !reading.is_unanswered;
    const bool is_dip = reading.value
                            ? *reading.value < floor || !is_steady_value(steady, *reading.value, baseline)
                            : is_gone;
    if (is_dip) add_dip(impact, reading, reading.at - before, baseline);
    impact.last = is_dip ? reading.value : std::nullopt;
    before = reading.at;
  }
  if (impact.worst && baseline != 0) impact.depth = std::abs((*impact.worst - baseline) / baseline);
  const Comeback comeback = comeback_in(experiment, timeline);
  if (!comeback.is_confirmed) return impact;
  // A source that did not answer may have hidden a dip.
  if (comeback.trouble.empty()) impact.harm = std::max(impact.harm, Impact::Harm::kNone);
  impact.time_to_recover = comeback.since.value_or(start) - start;
  return impact;
}

BlindSpot blind_spot_of(const Experiment& experiment, const Timeline& timeline, const Impact& impact) {
  const Measure& measure = experiment.steady_state.measure;
  const double baseline = timeline.baseline.value_or(0);
  const Duration scrape = experiment.prometheus.scrape_interval;
  const Duration window = rule_window(impact.length, scrape);
  auto [series, advice] = series_to_watch(measure, whole_seconds(window));
  if (impact.length < 4 * scrape)
    advice += fmt::format(" With a scrape every {}, it is sure to catch only a longer dip than this one.",
                          span_text(scrape));
  const bool is_watched = experiment.expect.front().link <= Link::kAlerted;
  const std::string change = impact.worst ? "went to " + number_text(*impact.worst) : "was gone";
  return {.says = fmt::format(
              "The measure {} from {} and was off for {}, and {}. {}", change, number_text(baseline),
              span_text(impact.length),
              is_watched ? "nothing detected it or alerted" : "no detection or alert is expected", advice),
          .rule = fmt::format("groups:\n"
                              "  - name: backstay-chaos\n"
                              "    rules:\n"
                              "      - alert: {}\n"
                              "        expr: {}\n"
                              "        for: {}s\n"
                              "        labels: {{severity: warning}}\n",
                              rule_name(experiment.fault.kind),
                              double_quoted(alert_expression(series, measure, impact, baseline)),
                              std::clamp(whole_seconds((impact.length - window) / 2), 0L, 300L))};
}

}  // namespace backstay::chaos
