#include <fmt/format.h>

#include "view/chart.h"

namespace backstay {
namespace {

constexpr std::size_t kPitch = kMarkSize + 2;
constexpr std::size_t kLeastColumns = 8;  // room for a label

Html part_filled(const Cell& cell, double x, double y) {
  const double height = std::max(cell.share * kMarkSize, 2.0);
  const Html tooltip = Tag("title")(cell.tooltip);
  Html shapes =
      Tag("path", "track").set("d", fmt::format("M{0:g} {1:g}h{2}v{2}h-{2}z", x, y, kMarkSize))(tooltip);
  return shapes += Tag("path", mark_class(cell.mark))
                       .set("d", fmt::format("M{0:g} {1:g}h{2}v-{3:.1f}h-{2}z", x, y + kMarkSize, kMarkSize,
                                             height))(tooltip);
}

Html picture(const CellBlock& block, std::size_t columns) {
  Html shapes;
  Html on_top;  // a diamond is larger than its cell
  for (std::size_t row = 0; row < block.rows.size(); ++row) {
    for (std::size_t column = 0; column < block.rows[row].size(); ++column) {
      const Cell& cell = block.rows[row][column];
      const auto x = static_cast<double>(column * kPitch + 1);
      const auto y = static_cast<double>(row * kPitch + 1);
      (cell.mark == Mark::kKey ? on_top : shapes) +=
          cell.share < 1 ? part_filled(cell, x, y) : mark_shape(cell.mark, x, y, cell.tooltip);
    }
  }
  const std::size_t width = columns * kPitch;
  const std::size_t height = block.rows.size() * kPitch;
  return Tag("svg")
      .set("width", static_cast<double>(width))
      .set("height", static_cast<double>(height))
      .set("viewBox", fmt::format("0 0 {} {}", width, height))
      .set("role", "img")
      .set("aria-label", block.description)(shapes, on_top);
}

}  // namespace

Html cell_map(const std::vector<CellBlock>& blocks) {
  std::size_t columns = kLeastColumns;
  for (const CellBlock& block : blocks) {
    for (const auto& row : block.rows) columns = std::max(columns, row.size());
  }
  Html items;
  for (const CellBlock& block : blocks) {
    items += Tag("li", block.stands_out ? "stands-out" : "")(
        Tag("div", "caption")(Tag("span")(block.label), " ", Tag("b")(block.note)), picture(block, columns));
  }
  return Tag("ul", "cells")(items);
}

}  // namespace backstay
