#include <fmt/format.h>

#include <cmath>
#include <map>
#include <optional>

#include "base/text.h"
#include "view/chart.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kLeastBins = 12;
constexpr std::int64_t kMostBins = 48;
constexpr std::int64_t kMostTicks = 7;
constexpr std::size_t kMostMarks = 3;  // with more in any lane, the chart has bars
constexpr double kLaneHeight = 44;
constexpr double kTallestBar = 56;
constexpr double kRoomForCount = 18;

// None is below a second, since most BMCs stamp no finer.
constexpr std::array<Duration, 17> kSteps{1s,    2s,    5s, 10s, 15s, 30s, 1min, 2min, 5min,
                                          10min, 30min, 1h, 2h,  3h,  6h,  12h,  24h};

// The least round duration that is a multiple of `unit` and at least `least`.
Duration round_step(Duration least, Duration unit = 1s) {
  for (const Duration step : kSteps) {
    if (step >= least && step % unit == 0s) return step;
  }
  const Duration days = std::max<Duration>(unit, 24h);
  return (least + days - 1us) / days * days;
}

Time floor_to(Time time, Duration step) { return time - (time.time_since_epoch() % step + step) % step; }

struct Axis {
  Time start;
  Duration step{};
  std::int64_t bins = 0;

  Time end() const { return start + step * bins; }
  bool holds(Time time) const { return time >= start && time < end(); }
  std::int64_t bin_of(Time time) const { return (time - start) / step; }
  // A number of bins as a length along the axis.
  std::string length(double count) const {
    return fmt::format("{:.2f}%", 100 * count / static_cast<double>(bins));
  }
  std::string place(Time time) const { return length(1.0 * (time - start) / step); }

  std::vector<Time> ticks() const {
    const Duration gap = round_step(step * bins / kMostTicks, step);
    const Duration margin = step * bins / 28;  // for half a label
    std::vector<Time> times;
    for (Time time = floor_to(start + margin, gap) + gap; time < end() - margin; time += gap)
      times.push_back(time);
    return times;
  }
};

using Range = std::pair<Time, Time>;

std::optional<Range> range_of(const std::vector<Lane>& lanes, bool every_lane) {
  std::optional<Range> range;
  for (const Lane& lane : lanes) {
    if (lane.times.empty() || !(every_lane || lane.widens_axis)) continue;
    const auto [first, last] = std::ranges::minmax(lane.times);
    range = range ? Range(std::min(range->first, first), std::max(range->second, last)) : Range(first, last);
  }
  return range;
}

Axis axis_of(const std::vector<Lane>& lanes) {
  const Range all = *range_of(lanes, true);
  const Range needed = range_of(lanes, false).value_or(all);
  const auto [first, last] = all.second - all.first <= 3 * (needed.second - needed.first) ? all : needed;
  const Duration step = round_step((last - first) / kMostBins);
  const std::int64_t used = (floor_to(last, step) - floor_to(first, step)) / step + 1;
  const std::int64_t margin = std::max<std::int64_t>((kLeastBins - used + 1) / 2, 2);
  return {floor_to(first, step) - step * margin, step, used + 2 * margin};
}

std::string tick_label(Time time, const Axis& axis) {
  const std::string text = format_time(time);
  const Duration width = axis.end() - axis.start;
  if (width > 6 * 24h) return text.substr(0, 10);
  if (width > 24h) return text.substr(5, 5) + ' ' + text.substr(11, 5);
  return text.substr(11, width > 6min ? 5 : 8);
}

Html axis_labels(const Axis& axis) {
  Html labels;
  for (const Time tick : axis.ticks())
    labels += Tag("text", "tick").set("x", axis.place(tick)).set("y", 14)(tick_label(tick, axis));
  return Tag("svg", "plot").set("height", 20).set("aria-hidden", "true")(labels);
}

using Counts = std::map<std::int64_t, std::size_t>;  // by bin

Counts counts_of(const Lane& lane, const Axis& axis) {
  Counts counts;
  for (const Time time : lane.times) {
    if (axis.holds(time)) ++counts[axis.bin_of(time)];
  }
  return counts;
}

std::size_t peak_of(const Counts& counts) {
  return counts.empty() ? 0 : std::ranges::max_element(counts, {}, &Counts::value_type::second)->second;
}

// A few hosts should not look like a storm, so the scale goes to at least four.
double bar_height(std::size_t count, std::size_t tallest) {
  return std::max(
      kTallestBar * static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(tallest, 4)), 3.0);
}

Html bars(const Counts& counts, Mark mark, const Axis& axis, std::size_t tallest, double base) {
  const auto peak = std::ranges::max_element(counts, {}, &Counts::value_type::second);
  Html shapes;
  for (const auto& [bin, count] : counts) {
    const double height = bar_height(count, tallest);
    const auto left = static_cast<double>(bin);
    shapes += Tag("rect", mark_class(mark))
                  .set("x", axis.length(left + 0.07))
                  .set("y", base - height)
                  .set("width", axis.length(0.86))
                  .set("height", height)(Tag("title")(fmt::format(
                      "{} from {}", with_commas(count), format_time(axis.start + axis.step * bin))));
    if (bin != peak->first && axis.bins > 2 * kLeastBins) continue;
    shapes += Tag("text", bin == peak->first ? "count" : "count minor")
                  .set("x", axis.length(left + 0.5))
                  .set("y", base - height - 4)(with_commas(count));
  }
  return shapes;
}

Html marks(const Lane& lane, const Axis& axis) {
  Html shapes;
  for (const Time time : lane.times) {
    if (!axis.holds(time)) continue;
    shapes += Tag("svg").set("x", axis.place(time))(
        mark_shape(lane.mark, -kMarkSize / 2.0, (kLaneHeight - kMarkSize) / 2, format_time(time)));
  }
  return shapes;
}

Html beyond_the_edges(const Lane& lane, const Axis& axis) {
  const auto before = std::ranges::count_if(lane.times, [&](Time time) { return time < axis.start; });
  const auto after = std::ranges::count_if(lane.times, [&](Time time) { return time >= axis.end(); });
  Html notes;
  if (before > 0)
    notes += Tag("text", "before").set("y", 26)(fmt::format("← {} earlier", with_commas(before)));
  if (after > 0)
    notes +=
        Tag("text", "after").set("x", "100%").set("y", 26)(fmt::format("{} later →", with_commas(after)));
  return notes;
}

Html plot(const Lane& lane, const Axis& axis, std::size_t tallest) {
  Html grid;
  for (const Time tick : axis.ticks())
    grid += Tag("line", "grid").set("x1", axis.place(tick)).set("x2", axis.place(tick)).set("y2", "100%")();
  const auto [first, last] = std::ranges::minmax(lane.times);
  const Counts counts = counts_of(lane, axis);
  const bool has_bars = tallest > 0 && lane.times.size() > 1;
  const double height =
      std::max(kLaneHeight, has_bars ? std::ceil(bar_height(peak_of(counts), tallest)) + kRoomForCount : 0);
  return Tag("svg", "plot")
      .set("height", height)
      .set("role", "img")
      .set("aria-label", fmt::format("{} from {} to {}", counted(lane.times.size(), "time"),
                                     format_time(first), format_time(last)))(
          grid, has_bars ? bars(counts, lane.mark, axis, tallest, height) : marks(lane, axis),
          beyond_the_edges(lane, axis));
}

}  // namespace

TimelineChart timeline_chart(const std::vector<Lane>& lanes) {
  const Axis axis = axis_of(lanes);
  std::size_t tallest = 0;
  if (std::ranges::any_of(lanes, [](const Lane& lane) { return lane.times.size() > kMostMarks; })) {
    for (const Lane& lane : lanes) tallest = std::max(tallest, peak_of(counts_of(lane, axis)));
  }
  Html rows;
  for (const Lane& lane : lanes) {
    if (lane.times.empty()) continue;
    rows += Tag("div", "lane")(
        Tag("div", "label")(mark_icon(lane.mark), Tag("div")(lane.label, Tag("div", "faint")(lane.note))),
        plot(lane, axis, tallest));
  }
  rows += Tag("div", "lane axis")(Tag("div", "label faint")(format_time(axis.start).substr(0, 10) + ", UTC"),
                                  axis_labels(axis));
  return {Tag("div", "timeline")(rows), tallest > 0 ? axis.step : Duration()};
}

}  // namespace backstay
