#include "chaos/report_charts.h"

#include <algorithm>
#include <cmath>

#include "base/seconds.h"
#include "chaos/report_words.h"
#include "view/chart_curve.h"

namespace backstay::chaos {
namespace {

Lane chain_lane(const LinkResult& link, Time injected) {
  Lane lane{.label = link_name(link.link),
            .note = fmt::format("{} {}", name_of_link_state(link.state), link_timing(link)),
            .mark = link.state == LinkResult::State::kMet ? Mark::kVictim : Mark::kFailed};
  if (link.after) {
    lane.times = {injected + *link.after};
  } else if (link.state == LinkResult::State::kMissed && link.within) {
    lane.times = {injected + *link.within};
    lane.mark = Mark::kSilent;
  }
  return lane;
}

Lane moment_lane(std::string_view label, Mark mark, std::optional<Time> time) {
  return {.label = label, .mark = mark, .times = time ? std::vector{*time} : std::vector<Time>()};
}

// A source that answers with no number tells of a job that is gone, which does no work.
std::vector<CurvePoint> measure_points(const Outcome& outcome, Time zero) {
  const bool gone_is_zero = !outcome.experiment.steady_state.is_less_better();
  std::vector<CurvePoint> points;
  for (const MeasureReading& reading : outcome.timeline.readings) {
    const bool is_gone = !reading.value && !reading.is_unanswered && gone_is_zero && !points.empty();
    // The axis must be able to subtract them.
    if (is_gone || (reading.value && std::abs(*reading.value) < 1e100))
      points.push_back({in_seconds(reading.at - zero), reading.value.value_or(0)});
  }
  return points;
}

CurvePoint point_on(const std::vector<CurvePoint>& points, double x) {
  const auto next = std::ranges::find_if(points, [&](const CurvePoint& point) { return point.x > x; });
  if (next == points.end()) return {x, points.back().y};
  if (next == points.begin()) return {x, next->y};
  const CurvePoint& before = *(next - 1);
  return {x, std::lerp(before.y, next->y, (x - before.x) / (next->x - before.x))};
}

std::vector<CurveMark> measure_marks(const Outcome& outcome, const std::vector<CurvePoint>& points) {
  const Timeline& timeline = outcome.timeline;
  if (!timeline.injected) return {};
  std::vector<CurveMark> marks{{point_on(points, 0), Mark::kKey, "Fault began"}};
  if (timeline.undone)
    marks.push_back(
        {point_on(points, in_seconds(*timeline.undone - *timeline.injected)), Mark::kOther, "Fault ended"});
  if (const auto back = outcome.impact.time_to_recover; back && *back > Duration(0))
    marks.push_back({point_on(points, in_seconds(*back)), Mark::kVictim, "Steady again"});
  return marks;
}

}  // namespace

Html response_timeline(const Outcome& outcome) {
  const Timeline& timeline = outcome.timeline;
  std::vector<Lane> lanes{moment_lane("Run began", Mark::kFine, timeline.started),
                          moment_lane("Baseline began", Mark::kFine, timeline.steady_since),
                          moment_lane("Fault began", Mark::kKey, timeline.injected),
                          moment_lane("Fault ended", Mark::kOther, timeline.undone)};
  for (const LinkResult& link : outcome.links)
    lanes.push_back(chain_lane(link, timeline.injected.value_or(timeline.started)));
  lanes.push_back(moment_lane("Run ended", Mark::kFine, timeline.finished));
  std::erase_if(lanes, [](const Lane& lane) { return lane.times.empty(); });
  std::ranges::stable_sort(lanes, {}, [](const Lane& lane) { return lane.times.front(); });
  return timeline_chart(lanes).html;
}

Html measure_curve(const Outcome& outcome) {
  const Timeline& timeline = outcome.timeline;
  const Time zero = timeline.injected.value_or(timeline.started);
  const auto points = measure_points(outcome, zero);
  if (points.size() < 2) return {};
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &CurvePoint::y);
  const double least = std::min(lowest.y, 0.0);
  const double most = highest.y - least > 1e-100 ? highest.y : least + 1;
  const auto x =
      round_axis(timeline.injected ? "Seconds since the fault began" : "Seconds since the run began",
                 std::min(points.front().x, 0.0), in_seconds(timeline.finished - zero), 1, number_text);
  return curve_chart(x, round_axis("The measure", least, most, 0, number_text), points,
                     measure_marks(outcome, points));
}

}  // namespace backstay::chaos
