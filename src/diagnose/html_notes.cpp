#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostWarnings = 50;
constexpr std::size_t kMostAdjustments = 12;
constexpr std::size_t kMostNotices = 40;

Html warnings(const Diagnosis& diagnosis) {
  if (diagnosis.warnings.empty()) return {};
  Html items;
  for (const std::string& warning : at_most(diagnosis.warnings, kMostWarnings))
    items += Tag("li")(abridged(warning, kMaxTextBytes));
  return Tag("section", "stack")(Tag("h3")("Warnings"), Tag("ul", "bullets")(items),
                                 and_more(kMostWarnings, diagnosis.warnings.size(), "warning"));
}

std::string error_of(const ClockAdjustment& adjustment) {
  if (!adjustment.added) return "no dates";
  return format_duration(*adjustment.added) + (*adjustment.added > Duration() ? " behind" : " ahead");
}

Html clock_adjustments(const Diagnosis& diagnosis) {
  if (diagnosis.clock_adjustments.empty()) return {};
  auto adjustments = diagnosis.clock_adjustments;
  std::ranges::stable_sort(adjustments, std::greater(), [](const ClockAdjustment& adjustment) {
    return std::chrono::abs(adjustment.added.value_or(Duration()));
  });
  std::vector<std::vector<Html>> rows;
  for (const ClockAdjustment& adjustment : at_most(adjustments, kMostAdjustments)) {
    const bool names_host = contains(adjustment.file, adjustment.host);
    rows.push_back({code(names_host ? adjustment.file : adjustment.host + ", " + adjustment.file),
                    error_of(adjustment), abridged(adjustment.by, kMaxTextBytes)});
  }
  return Tag("section", "stack")(
      Tag("h3")("Clock adjustments"),
      faint("Times in this report are corrected; quoted lines keep the stamps that they had."),
      html_table({"Log", "Its clock", "Aligned by"}, rows),
      and_more(kMostAdjustments, adjustments.size(), "log"));
}

Html notices(const Diagnosis& diagnosis) {
  if (diagnosis.notices.empty()) return {};
  std::vector<std::vector<Html>> rows;
  for (const Notice& notice : at_most(diagnosis.notices, kMostNotices)) {
    rows.push_back(
        {Tag("span")(code(notice.glyph), " ", Tag("span", "faint")(meaning_of(notice.glyph, diagnosis))),
         with_commas(notice.count), with_commas(notice.hosts)});
  }
  return Tag("section", "stack")(Tag("h3")("Seen, but no incident"),
                                 html_table({"Glyph", "Times", "Hosts"}, rows, {"Times", "Hosts"}),
                                 and_more(kMostNotices, diagnosis.notices.size(), "glyph"));
}

}  // namespace

Html notes_of(const Diagnosis& diagnosis) {
  Html notes = warnings(diagnosis);
  notes += clock_adjustments(diagnosis);
  return notes += notices(diagnosis);
}

}  // namespace backstay
