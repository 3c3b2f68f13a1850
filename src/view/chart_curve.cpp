#include "view/chart_curve.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace backstay {
namespace {

constexpr double kMostSteps = 4;

// From 0 to 100.
double along(const CurveAxis& axis, double value) {
  const auto scaled = [&](double one) { return axis.logarithmic ? std::log(one) : one; };
  const double share = (scaled(value) - scaled(axis.least)) / (scaled(axis.most) - scaled(axis.least));
  return 100 * std::clamp(share, 0.0, 1.0);
}

std::string across(const CurveAxis& axis, double value) { return fmt::format("{:.2f}%", along(axis, value)); }
std::string down(const CurveAxis& axis, double value) {
  return fmt::format("{:.2f}%", 100 - along(axis, value));
}

Html upright_grid(const CurveAxis& x) {
  Html lines;
  for (const auto& tick : x.ticks) {
    const std::string at = across(x, tick.value);
    lines += Tag("line", "grid").set("x1", at).set("x2", at).set("y2", "100%")();
  }
  return lines;
}

Html level_grid(const CurveAxis& y) {
  Html lines;
  for (const auto& tick : y.ticks) {
    const std::string at = down(y, tick.value);
    lines += Tag("line", "grid").set("x2", "100%").set("y1", at).set("y2", at)();
    lines += Tag("text", "level").set("x", -8).set("y", at)(tick.label);
  }
  return lines;
}

Html labels_below(const CurveAxis& x) {
  Html labels;
  for (const auto& tick : x.ticks)
    labels += Tag("text").set("x", across(x, tick.value)).set("y", 18)(tick.label);
  labels += Tag("text").set("x", "50%").set("y", 36)(x.title);
  return Tag("svg", "plot below").set("height", 40).set("aria-hidden", "true")(labels);
}

// Only the line is stretched with the page, so that text and marks keep their shape.
Html line_through(const CurveAxis& x, const CurveAxis& y, const std::vector<CurvePoint>& points) {
  std::string path;
  for (const CurvePoint& point : points)
    path +=
        fmt::format("{}{:.2f} {:.2f}", path.empty() ? 'M' : 'L', along(x, point.x), 100 - along(y, point.y));
  return Tag("svg")
      .set("viewBox", "0 0 100 100")
      .set("preserveAspectRatio", "none")(Tag("path", "trace").set("d", path)());
}

Html mark_at(const std::string& x, const std::string& y, Mark mark, std::string_view tooltip) {
  return Tag("svg").set("x", x).set("y", y)(mark_shape(mark, -kMarkSize / 2.0, -kMarkSize / 2.0, tooltip));
}

Html range_bar(const CurveAxis& axis, const RangeRow& row) {
  const std::string width = fmt::format("{:.2f}%", along(axis, row.high) - along(axis, row.low));
  return Tag("svg", "plot")
      .set("height", 44)
      .set("aria-hidden", "true")(upright_grid(axis),
                                  Tag("rect", "span")
                                      .set("x", across(axis, row.low))
                                      .set("y", 17)
                                      .set("width", width)
                                      .set("height", 10)(),
                                  mark_at(across(axis, row.middle), "22", Mark::kKey, row.note));
}

}  // namespace

CurveAxis round_axis(std::string title, double least, double most, double least_step,
                     std::string (*label)(double)) {
  const double wanted = std::max((most - least) / kMostSteps, least_step);
  const double power = std::pow(10, std::floor(std::log10(wanted)));
  const double step = power * (wanted <= power ? 1 : wanted <= 2 * power ? 2 : wanted <= 5 * power ? 5 : 10);
  // Rounding must not add a step beyond a bound that is round already, such as 100%.
  const auto last = std::llround(std::ceil(most / step - 1e-9));
  const auto first = std::min(std::llround(std::floor(least / step + 1e-9)), last - 1);
  CurveAxis axis{std::move(title), static_cast<double>(first) * step, static_cast<double>(last) * step};
  for (auto steps = first; steps <= last; ++steps) {
    const double value = static_cast<double>(steps) * step;
    axis.ticks.push_back({value, label(value)});
  }
  return axis;
}

Html curve_chart(const CurveAxis& x, const CurveAxis& y, const std::vector<CurvePoint>& points,
                 const std::vector<CurveMark>& marks) {
  Html shapes;
  std::vector<std::pair<Mark, std::string>> meanings;
  for (const CurveMark& mark : marks) {
    shapes += mark_at(across(x, mark.at.x), down(y, mark.at.y), mark.mark, mark.meaning);
    meanings.emplace_back(mark.mark, mark.meaning);
  }
  const Html plot = Tag("svg", "plot")
                        .set("height", 200)
                        .set("role", "img")
                        .set("aria-label", fmt::format("{} against {}", y.title, x.title))(
                            upright_grid(x), level_grid(y), line_through(x, y, points), shapes);
  return Tag("div")(Tag("div", "curve")(plot, labels_below(x)), legend(meanings));
}

Html range_chart(const CurveAxis& axis, const std::vector<RangeRow>& rows) {
  Html lanes;
  for (const RangeRow& row : rows) {
    lanes += Tag("div", "lane")(Tag("div", "label")(Tag("div")(row.label, Tag("div", "faint")(row.note))),
                                range_bar(axis, row));
  }
  return Tag("div", "timeline ranges")(lanes,
                                       Tag("div", "lane axis")(Tag("div", "label")(), labels_below(axis)));
}

std::string_view curve_chart_style() {
  return R"(
.curve { padding: 0.5rem 1.5rem 0.25rem 3.75rem; break-inside: avoid; }
.curve .plot { min-height: 0; }
.curve .level { text-anchor: end; dominant-baseline: middle; }
.trace { fill: none; stroke: var(--calm); stroke-width: 2; vector-effect: non-scaling-stroke; }
.ranges { padding: 0 1.25rem 0 0; }
.ranges .span { fill: var(--calm); }
)";
}

}  // namespace backstay
