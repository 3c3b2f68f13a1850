#include "planning/plan_charts.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "planning/plan_words.h"
#include "view/chart_curve.h"

namespace backstay::planning {
namespace {

constexpr int kSamples = 60;

std::string share_label(double share) { return fmt::format("{:.4g}%", 100 * share); }

std::string count_label(double count) {
  for (const auto& [size, letter] : {std::pair{1e9, "B"}, {1e6, "M"}, {1e3, "k"}}) {
    if (count >= size) return fmt::format("{:.3g}{}", count / size, letter);
  }
  return fmt::format("{:.3g}", count);
}

std::string money_label(double dollars) {
  return (dollars < 0 ? "-$" : "$") + count_label(std::abs(dollars));
}

CurveAxis goodput_axis(double least, double most) {
  return round_axis("Goodput", least, std::max(most, 1e-4), 1e-4, share_label);
}

CurveAxis goodput_axis(const std::vector<CurvePoint>& points) {
  const auto [least, most] = std::ranges::minmax(points, {}, &CurvePoint::y);
  return goodput_axis(least.y, most.y);
}

template <typename Function>
std::vector<CurvePoint> sampled(const CurveAxis& x, const Function& y_of) {
  std::vector<CurvePoint> points;
  for (int sample = 0; sample <= kSamples; ++sample) {
    const double at = x.least * std::pow(x.most / x.least, 1.0 * sample / kSamples);
    points.push_back({at, y_of(at)});
  }
  return points;
}

// Ticks at round times where the axis has some, no more than five.
CurveAxis interval_axis(double least_s, double most_s) {
  CurveAxis axis{"Training between checkpoints", least_s, most_s, true};
  const double apart = std::pow(most_s / least_s, 0.2);
  for (const double round_s : {0.001, 0.01, 0.1, 1.0, 3.0, 10.0, 30.0, 60.0, 180.0, 600.0, 1800.0, kHourS,
                               3 * kHourS, 8 * kHourS, kDayS, 3 * kDayS, 10 * kDayS, 30 * kDayS, kYearS}) {
    const bool fits = axis.ticks.empty() ? round_s >= least_s : round_s >= apart * axis.ticks.back().value;
    if (fits && round_s <= most_s) axis.ticks.push_back({round_s, time_text(round_s)});
  }
  if (axis.ticks.size() < 2) axis.ticks = {{least_s, time_text(least_s)}, {most_s, time_text(most_s)}};
  return axis;
}

RangeRow range_of(std::string label, const Spread& goodput) {
  return {std::move(label), goodput_range(goodput), goodput.p5, goodput.median, goodput.p95};
}

}  // namespace

Html interval_chart(const Plan& plan) {
  const JobModel job = plan.inputs.job();
  const double middle_s = plan.interval_s > 0 ? plan.interval_s : job.mtbf_s / 100;
  const double own_s = plan.inputs.own_interval_s.value_or(middle_s);
  const CurveAxis x =
      interval_axis(std::max(std::min(middle_s / 10, own_s), job.flush_s), std::max(middle_s * 10, own_s));
  const auto points = sampled(x, [&](double interval_s) { return goodput_at(job, interval_s); });
  std::vector<CurveMark> marks;
  const auto mark = [&](double interval_s, Mark shape, std::string_view whose) {
    const double goodput = goodput_at(job, interval_s);
    marks.push_back({{interval_s, goodput},
                     shape,
                     fmt::format("{}: {}, {}", whose, time_text(interval_s), percent_text(goodput))});
  };
  if (plan.interval_s > 0) mark(plan.interval_s, Mark::kKey, "Best");
  if (plan.inputs.own_interval_s >= job.flush_s) mark(own_s, Mark::kOther, "Yours");
  return curve_chart(x, goodput_axis(points), points, marks);
}

Html size_chart(const Plan& plan) {
  const auto nodes = static_cast<double>(plan.inputs.nodes);
  CurveAxis x{"Nodes", std::max(nodes / 16, 1.0), nodes * 16, true};
  for (const double times : {1.0 / 16, 1.0 / 4, 1.0, 4.0, 16.0}) {
    const double count = std::ceil(nodes * times);
    if (nodes * times >= 1) x.ticks.push_back({count, count < 1e4 ? number_text(count) : count_label(count)});
  }
  const auto points = sampled(x, [&](double count) {
    JobModel job = plan.inputs.job();
    job.mtbf_s *= nodes / count;
    return goodput_at(job, best_interval_s(job));
  });
  const std::string meaning =
      fmt::format("This job: {}, {}", counted(plan.inputs.nodes, "node"), percent_text(plan.goodput));
  return curve_chart(x, goodput_axis(points), points, {{{nodes, plan.goodput}, Mark::kKey, meaning}});
}

Html spares_chart(const Plan& plan) {
  const SpareChoice& choice = plan.comparison.spares;
  std::vector<CurvePoint> points;
  points.reserve(choice.curve.size());
  for (const auto& point : choice.curve) points.push_back({static_cast<double>(point.spares), point.net});
  const double worst = std::ranges::min(points, {}, &CurvePoint::y).y;
  const CurveMark best{.at = {static_cast<double>(choice.best.spares), choice.best.net},
                       .meaning = fmt::format("Best: {}, {}", counted(choice.best.spares, "spare"),
                                              money_text(choice.best.net))};
  return curve_chart(round_axis("Warm spares", 0, points.back().x, 1, count_label),
                     round_axis("Net gain", worst, choice.best.net, 0.01, money_label), points, {best});
}

Html tiers_chart(const Plan& plan) {
  const Comparison& all = plan.comparison;
  std::vector<RangeRow> rows;
  rows.reserve(all.tiers.size() + 2);
  for (const Tier& tier : all.tiers) rows.push_back(range_of(tier.label, tier.simulated.goodput));
  rows.push_back(range_of("For comparison: no spares, but shrinking", all.shrinking.goodput));
  rows.push_back(range_of("For comparison: a node always at hand, no outage", all.at_hand.goodput));
  return range_chart(goodput_axis(std::ranges::min(rows, {}, &RangeRow::low).low,
                                  std::ranges::max(rows, {}, &RangeRow::high).high),
                     rows);
}

}  // namespace backstay::planning
