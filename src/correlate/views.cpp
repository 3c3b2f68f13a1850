#include "correlate/views.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kMostListed = 3;

void write_where(JsonWriter& json, const Where& where) {
  json.begin_object();
  for (const auto& [name, value] : where) json.key(name).string(value);
  json.end_object();
}

std::string share(std::size_t failed, std::size_t total) {
  return fmt::format("{} of {}", with_commas(failed), with_commas(total));
}

std::string percent(std::size_t failed, std::size_t total) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(failed) / static_cast<double>(total));
}

std::string p_value(double p) { return p <= 1e-300 ? "p < 1e-300" : fmt::format("p = {:.0e}", p); }

std::string counts(const CommonCause& cause) {
  return fmt::format("{}: {} failed, against {} others", to_string(cause.where),
                     share(cause.failed, cause.total), share(cause.other_failed, cause.other_total));
}

std::string rates(const CommonCause& cause) {
  const auto shares = fmt::format("{} against {}", percent(cause.failed, cause.total),
                                  percent(cause.other_failed, cause.other_total));
  if (cause.exposure == 0) return fmt::format("{}; {}", shares, p_value(cause.p_value));
  return fmt::format("{}; {:.3g} against {:.3g} per unit of exposure; {}", shares,
                     static_cast<double>(cause.failed) / cause.exposure,
                     static_cast<double>(cause.other_failed) / cause.other_exposure, p_value(cause.p_value));
}

std::string brief(const CommonCause& cause) {
  return fmt::format("{} ({})", to_string(cause.where), share(cause.failed, cause.total));
}

template <typename Items, typename Format>
std::string listed(const Items& items, std::size_t first, std::size_t most, Format format) {
  std::vector<std::string> parts;
  const auto end = std::min(items.size(), first + most);
  for (std::size_t i = first; i < end; ++i) parts.push_back(format(items[i]));
  if (end < items.size()) parts.push_back(fmt::format("and {} more", items.size() - end));
  return join(parts, "; ");
}

void write_equivalents(Page& page, const CommonCause& cause, std::size_t most) {
  if (cause.equivalent.empty()) return;
  const auto names = listed(cause.equivalent, 0, most, [](const Where& where) { return to_string(where); });
  page.field("", "cannot be told apart from " + names, Style::kCaution);
}

void write_in_full(Page& page, const CommonCause& cause) {
  page.blank_line();
  page.field("Common", counts(cause), Style::kBold);
  page.field("", rates(cause), Style::kFaint);
  write_equivalents(page, cause, cause.equivalent.size());
  for (const CommonCause& refinement : cause.refinements) {
    page.field(&refinement == &cause.refinements.front() ? "Within it" : "", counts(refinement));
    page.field("", rates(refinement), Style::kFaint);
    write_equivalents(page, refinement, kMostListed);
  }
}

std::string_view why_none(const Correlation& correlation) {
  if (correlation.failed == 0) return "nothing failed";
  if (correlation.failed == correlation.units) return "every unit failed, so there are none to compare with";
  return "no value, alone or with others, holds more of the failures than chance explains";
}

}  // namespace

std::string to_string(const Where& where) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : where) parts.push_back(fmt::format("{} = {}", name, value));
  return join(parts, " and ");
}

void write_json(JsonWriter& json, const std::vector<CommonCause>& causes) {
  json.begin_array();
  for (const CommonCause& cause : causes) {
    write_where(json.begin_object().key("where"), cause.where);
    json.key("failed").integer(cause.failed).key("total").integer(cause.total);
    json.key("other_failed").integer(cause.other_failed).key("other_total").integer(cause.other_total);
    if (cause.exposure > 0) {
      json.key("exposure").number(cause.exposure).key("other_exposure").number(cause.other_exposure);
    }
    json.key("p_value").number(cause.p_value).key("equivalent").begin_array();
    for (const Where& where : cause.equivalent) write_where(json, where);
    write_json(json.end_array().key("refinements"), cause.refinements);
    json.end_object();
  }
  json.end_array();
}

void write_causes(Page& page, const std::vector<CommonCause>& causes) {
  if (causes.empty()) return;
  const CommonCause& first = causes.front();
  page.field("Common", fmt::format("{} ({})", counts(first), p_value(first.p_value)), Style::kBold);
  write_equivalents(page, first, kMostListed);
  if (!first.refinements.empty())
    page.field("", "worst within it: " + listed(first.refinements, 0, 2, brief));
  if (causes.size() > 1) page.field("", "also " + listed(causes, 1, kMostListed, brief));
}

std::string to_json(const Correlation& correlation) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.correlation/1");
  json.key("units").integer(correlation.units).key("failed").integer(correlation.failed);
  write_json(json.key("common_causes"), correlation.causes);
  return json.key("warnings").strings(correlation.warnings).end_object().finish();
}

void write_correlation(Page& page, const Correlation& correlation) {
  page.paragraph(fmt::format("{} of {} failed. Compared by {}.", with_commas(correlation.failed),
                             counted(correlation.units, "unit"),
                             counted(correlation.attributes.size(), "column")));
  for (const CommonCause& cause : correlation.causes) write_in_full(page, cause);
  if (!correlation.causes.empty()) return;
  page.blank_line();
  page.paragraph(fmt::format("No common cause: {}.", why_none(correlation)), Style::kBold);
}

}  // namespace backstay
