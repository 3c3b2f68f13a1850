#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "view/chart.h"

namespace backstay {

// Charts of numbers against numbers. A page with one needs curve_chart_style().

struct CurveAxis {
  struct Tick {
    double value = 0;
    std::string label;
  };

  std::string title;
  double least = 0, most = 1;  // they must differ
  bool logarithmic = false;
  std::vector<Tick> ticks;
};

// From a round number at or below `least` to one at or above `most`, in steps of at least `least_step`.
CurveAxis round_axis(std::string title, double least, double most, double least_step,
                     std::string (*label)(double));

struct CurvePoint {
  double x = 0, y = 0;
};

struct CurveMark {
  CurvePoint at;
  Mark mark = Mark::kKey;
  std::string meaning;
};

// One line through the points, which lie within the axes, and a legend for the marks.
Html curve_chart(const CurveAxis& x, const CurveAxis& y, const std::vector<CurvePoint>& points,
                 const std::vector<CurveMark>& marks);

struct RangeRow {
  std::string label;
  std::string note;  // the figures in words
  double low = 0, middle = 0, high = 0;
};

// A bar from low to high for each row, with a mark at its middle.
Html range_chart(const CurveAxis& axis, const std::vector<RangeRow>& rows);

std::string_view curve_chart_style();

}  // namespace backstay
