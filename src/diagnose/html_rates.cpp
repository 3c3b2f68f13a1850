#include "base/text.h"
#include "diagnose/html_parts.h"

namespace backstay {
namespace {

constexpr std::size_t kMostAttributes = 24;
constexpr std::size_t kMostCauses = 4;

double share_of(const Rate& rate) {
  return rate.total == 0 ? 0 : static_cast<double>(rate.failed) / static_cast<double>(rate.total);
}

// All that the causes name, with their equivalents and refinements.
void add_suspects(const std::vector<CommonCause>& causes, Where& suspects) {
  for (const CommonCause& cause : causes) {
    suspects.insert(suspects.end(), cause.where.begin(), cause.where.end());
    for (const Where& twin : cause.equivalent) suspects.insert(suspects.end(), twin.begin(), twin.end());
    add_suspects(cause.refinements, suspects);
  }
}

Html row(const Html& label, const Rate& rate, bool is_suspect, double reference) {
  return Tag("tr", is_suspect ? "suspect" : "")(
      Tag("th").set("scope", "row")(is_suspect ? mark_icon(Mark::kFailed) : Html(), label),
      Tag("td", "share")(share_bar(share_of(rate), is_suspect ? Mark::kFailed : Mark::kFine, reference)),
      Tag("td", "number")(percent_of(rate.failed, rate.total)),
      Tag("td", "number faint")(fmt::format("{}/{}", with_commas(rate.failed), with_commas(rate.total))));
}

Html panel(std::string_view title, const Html& rows) {
  return Tag("div", "panel")(Tag("p")(Tag("b")(title)),
                             Tag("table").set("aria-label", title)(Tag("tbody")(rows)));
}

// No one attribute's panel shows a cause that takes several together.
Html conjunction_panel(const CommonCause& cause, double reference) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : cause.where) {
    names.push_back(name);
    values.push_back(value);
  }
  Html rows = row(code(join(values, " + ")), {"", cause.failed, cause.total}, true, reference);
  rows +=
      row(Tag("span", "faint")("the others"), {"", cause.other_failed, cause.other_total}, false, reference);
  return panel(abridged(join(names, " + "), kMaxNameBytes), rows);
}

Html attribute_panel(const AttributeRates& attribute, const Where& suspects, double reference) {
  auto rates = attribute.rates;
  std::ranges::stable_sort(rates, std::greater(), share_of);
  Html rows;
  for (const Rate& rate : rates) {
    const bool is_suspect = std::ranges::count(suspects, std::pair(attribute.name, rate.value)) > 0;
    rows += row(code(rate.value), rate, is_suspect, reference);
  }
  const auto add = [&](const std::string& label, const Rate& rate) {
    if (rate.total > 0) rows += row(Tag("span", "faint")(label), rate, false, reference);
  };
  add(counted(attribute.other_values, "other"), attribute.others);
  add("not known", attribute.unknown);
  return panel(abridged(attribute.name, kMaxNameBytes), rows);
}

Rate overall(const AttributeRates& attribute) {
  Rate all{"", attribute.others.failed + attribute.unknown.failed,
           attribute.others.total + attribute.unknown.total};
  for (const Rate& rate : attribute.rates) {
    all.failed += rate.failed;
    all.total += rate.total;
  }
  return all;
}

}  // namespace

Html rates_of(const Incident& incident) {
  if (incident.charts.rates.empty()) return {};
  const Rate all = overall(incident.charts.rates.front());
  Where suspects;
  add_suspects(incident.common_causes, suspects);
  const auto is_named = [&](const AttributeRates& attribute) {
    return std::ranges::count(suspects, attribute.name, &Where::value_type::first) > 0;
  };
  auto attributes = incident.charts.rates;
  std::ranges::stable_partition(attributes, is_named);

  Html named;
  Html rest;
  for (const CommonCause& cause : at_most(incident.common_causes, kMostCauses)) {
    if (cause.where.size() > 1) named += conjunction_panel(cause, share_of(all));
  }
  for (const AttributeRates& attribute : at_most(attributes, kMostAttributes))
    (is_named(attribute) ? named : rest) += attribute_panel(attribute, suspects, share_of(all));

  Html content = faint(fmt::format(
      "The share of hosts that failed, by attribute. The upright line is the whole fleet's: {}. {}",
      percent_of(all.failed, all.total),
      named.empty() ? "No value holds more of the failures than chance explains."
                    : "A square marks the values of the common cause."));
  if (!named.empty()) content += Tag("div", "panels named")(named);
  if (!named.empty() && !rest.empty())
    content += faint("For comparison; none of these explains the failures better:");
  if (!rest.empty()) content += Tag("div", "panels")(rest);
  if (attributes.size() > kMostAttributes)
    content +=
        faint(fmt::format("Left out: {}.", counted(attributes.size() - kMostAttributes, "more attribute")));
  return content;
}

}  // namespace backstay
