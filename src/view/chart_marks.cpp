#include <fmt/format.h>

#include "view/chart.h"

namespace backstay {
namespace {

struct Look {
  std::string_view name;
  std::string_view path;  // from the top left corner
};

// In the order of Mark: a dash, a dot, a triangle, a ring, a disc, a cross, a square and a diamond.
constexpr std::array<Look, 8> kLooks{{
    {"m-absent", "m2 4.4h6v1.2h-6z"},
    {"m-fine", "m3 3h4v4h-4z"},
    {"m-other", "m5 .5l5 9h-10z"},
    {"m-risk", "m2 5a3 3 0 1 0 6 0a3 3 0 1 0-6 0"},
    {"m-victim", "m.8 5a4.2 4.2 0 1 0 8.4 0a4.2 4.2 0 1 0-8.4 0"},
    {"m-silent", "m1 1l8 8m0-8l-8 8"},
    {"m-failed", "h10v10h-10z"},
    {"m-key", "m5-2.5l7.5 7.5l-7.5 7.5l-7.5-7.5z"},
}};

}  // namespace

std::string_view mark_class(Mark mark) { return kLooks[static_cast<std::size_t>(mark)].name; }

Html mark_shape(Mark mark, double x, double y, std::string_view tooltip) {
  const Look& look = kLooks[static_cast<std::size_t>(mark)];
  return Tag("path", look.name)
      .set("d",
           fmt::format("M{:g} {:g}{}", x, y, look.path))(tooltip.empty() ? Html() : Tag("title")(tooltip));
}

Html mark_icon(Mark mark) {
  return Tag("svg", "icon").set("viewBox", "-2 -2 14 14").set("aria-hidden", "true")(mark_shape(mark, 0, 0));
}

Html legend(const std::vector<std::pair<Mark, std::string>>& entries) {
  Html items;
  for (const auto& [mark, meaning] : entries) items += Tag("li")(mark_icon(mark), meaning);
  return Tag("ul", "legend").set("aria-label", "Legend")(items);
}

std::string percent_of(std::size_t part, std::size_t whole) {
  if (part == 0) return "0%";
  if (part == whole) return "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 0.1 ? "<0.1%" : fmt::format("{:.1f}%", std::min(percent, 99.9));
}

Html share_bar(double share, Mark mark, double reference) {
  const auto percent = [](double part) { return fmt::format("{:.1f}%", 100 * part); };
  Html parts = Tag("rect", "track").set("y", 2).set("width", "100%").set("height", 10)();
  if (share > 0) {
    parts += Tag("rect", mark_class(mark))
                 .set("y", 2)
                 .set("width", percent(std::max(share, 0.015)))
                 .set("height", 10)();
  }
  if (reference > 0)
    parts +=
        Tag("line", "reference").set("x1", percent(reference)).set("x2", percent(reference)).set("y2", 14)();
  return Tag("svg", "bar").set("height", 14).set("aria-hidden", "true")(parts);
}

}  // namespace backstay
