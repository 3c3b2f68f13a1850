#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "view/html.h"

namespace backstay {

// Charts for html_page(), in inline SVG. They need no script, and fit any width.

// Each has its own shape as well as its own colour. In rising order of interest.
enum class Mark { kAbsent, kFine, kOther, kAtRisk, kVictim, kSilent, kFailed, kKey };

// The mark as a small picture within text.
Html mark_icon(Mark mark);
// The mark as part of a picture, in a square of kMarkSize whose top left corner is given.
Html mark_shape(Mark mark, double x, double y, std::string_view tooltip = "");
inline constexpr int kMarkSize = 10;
// The class that gives an element the mark's colour.
std::string_view mark_class(Mark mark);
Html legend(const std::vector<std::pair<Mark, std::string>>& entries);

// "12.5%". Only none is 0% and only all is 100%.
std::string percent_of(std::size_t part, std::size_t whole);
// A bar as wide as its container, filled to `share` (0 to 1), with a line across it at `reference` if that is
// above 0. It repeats numbers that stand beside it, so screen readers skip it.
Html share_bar(double share, Mark mark, double reference = 0);

struct Lane {
  Html label;
  Html note;
  Mark mark = Mark::kFailed;
  std::vector<Time> times;
  // Otherwise its times, where they would squeeze the other lanes, are only counted at the edge.
  bool widens_axis = true;
};

struct TimelineChart {
  Html html;
  Duration step{};  // that a bar stands for; zero if there are marks only
};

// Lanes over one axis in UTC. A lane of many times is a histogram. Some lane must have a time.
TimelineChart timeline_chart(const std::vector<Lane>& lanes);

struct Cell {
  Mark mark = Mark::kFine;
  std::string tooltip;
  double share = 1;  // below 1: the cell stands for many things, and is filled this far
};

struct CellBlock {
  std::string label;
  std::string note;
  std::vector<std::vector<Cell>> rows;
  std::string description;  // for a screen reader
  bool stands_out = false;
};

// Labelled blocks of marks, side by side.
Html cell_map(const std::vector<CellBlock>& blocks);

}  // namespace backstay
