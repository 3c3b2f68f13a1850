#include "base/text.h"
#include "chaos/report.h"
#include "chaos/report_charts.h"
#include "chaos/report_words.h"
#include "view/chart_curve.h"
#include "view/html_page.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kReportStyle = R"(
.facts { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0.5rem 1.25rem; }
.facts dt { font-weight: 600; }
.verdict { border-left: 6px solid var(--tone); }
.toned { color: var(--tone); }
.lines { padding: 0.75rem 1rem; border-radius: 6px; background: var(--well); }
.lines code { display: block; min-height: 1.5em; line-height: 1.5; white-space: pre-wrap; }
.wide { overflow-x: auto; }
.wide th, .badge { white-space: nowrap; }
)";

std::string tone_class(Style style) {
  return style == Style::kAlarm     ? "alarm"
         : style == Style::kCaution ? "caution"
         : style == Style::kGood    ? "good"
                                    : "";
}

Html report_card(std::string_view name, std::string_view title, std::string_view note, const Html& content) {
  if (content.empty()) return {};
  return Tag("section", fmt::format("card stack {}", name))(
      Tag("h3")(title), note.empty() ? Html() : Tag("p", "faint")(note), content);
}

Html fact_list(const Outcome& outcome) {
  Html items;
  for (const ReportFact& fact : report_facts(outcome)) {
    items += Tag("dt")(fact.label);
    items += Tag("dd", fact.style == Style::kPlain ? "" : "toned " + tone_class(fact.style))(fact.text);
  }
  return Tag("dl", "facts")(items);
}

Html chain_table(const std::vector<LinkResult>& links) {
  if (links.empty()) return {};
  const auto shown = [](std::optional<Duration> duration) { return duration ? span_text(*duration) : ""; };
  std::vector<std::vector<Html>> rows;
  rows.reserve(links.size());
  for (const LinkResult& link : links) {
    rows.push_back(
        {link_name(link.link),
         Tag("span", "badge " + tone_class(style_of_link(link.state)))(name_of_link_state(link.state)),
         shown(link.after), shown(link.within), Tag("div")(link.what, Tag("div", "faint")(link.detail))});
  }
  return Tag("div",
             "wide")(html_table({"Link", "State", "After", "Limit", "Expected"}, rows, {"After", "Limit"}));
}

Html code_lines(std::string_view text) {
  if (text.empty()) return {};
  Html lines;
  for (const auto line : split(trim_right(text), '\n')) lines += Tag("code")(line);
  return Tag("div", "lines")(lines);
}

Html blind_spot_card(const std::optional<BlindSpot>& spot) {
  if (!spot) return {};
  Html content = Tag("p")(spot->says);
  return report_card("blind-spot", "Blind spot", "", content += code_lines(spot->rule));
}

}  // namespace

Html verdict_badge(Outcome::Verdict verdict) {
  return Tag("span", "badge " + tone_class(style_of_verdict(verdict)))(name_of_verdict(verdict));
}

Html outcome_cards(const Outcome& outcome, const Html& heading) {
  return Tag("article")(
      Tag("header", "card stack verdict " + tone_class(style_of_verdict(outcome.verdict)))(
          heading, fact_list(outcome), Tag("p", "faint")(report_footer(outcome))),
      report_card("chain", "The response", "Times count from the start of the fault.",
                  chain_table(outcome.links)),
      blind_spot_card(outcome.blind_spot), report_card("moments", "Timeline", "", response_timeline(outcome)),
      report_card("measure", "The measure",
                  "The steady state: " + steady_text(outcome.experiment.steady_state) + '.',
                  measure_curve(outcome)),
      report_card("output", "The job's last lines", "", code_lines(outcome.timeline.job_output)));
}

std::string report_page(std::string_view title, const Html& body) {
  return html_page(title, Tag("main")(body), fmt::format("{}{}", curve_chart_style(), kReportStyle));
}

std::string outcome_html(const Outcome& outcome) {
  const std::string title = report_headline(outcome);
  return report_page(title, outcome_cards(outcome, Tag("h1")(title)));
}

}  // namespace backstay::chaos
