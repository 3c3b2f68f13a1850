#include "base/text.h"
#include "planning/plan_charts.h"
#include "planning/plan_views.h"
#include "planning/plan_words.h"
#include "view/chart_curve.h"
#include "view/html_page.h"

namespace backstay::planning {
namespace {

constexpr std::string_view kStyle = R"(
.answers { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0.5rem 1.25rem; }
.answers dt { font-weight: 600; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 1rem; }
.wide { overflow-x: auto; }
.wide th, .wide td { overflow-wrap: normal; }
)";

template <typename... Children>
Html card(std::string_view id, std::string_view title, std::string_view note, const Children&... children) {
  return Tag("section", "card stack")
      .set("id", id)(Tag("h2")(title), note.empty() ? Html() : Tag("p", "faint")(note), children...);
}

Html answer_list(const std::vector<Answer>& said) {
  Html items;
  for (const Answer& answer : said) {
    items += Tag("dt")(answer.topic);
    items += Tag("dd")(answer.text);
  }
  return Tag("dl", "answers")(items);
}

Html table_of(const TextRows& text, bool of_numbers = false) {
  const std::vector<std::string_view> headings(text[0].begin(), text[0].end());
  std::vector<std::vector<Html>> rows;
  for (std::size_t i = 1; i < text.size(); ++i) rows.emplace_back(text[i].begin(), text[i].end());
  const std::vector<std::string_view> numbers(of_numbers ? headings.begin() + 1 : headings.end(),
                                              headings.end());
  return Tag("div", "wide")(html_table(headings, rows, numbers));
}

Html warnings(const Plan& plan) {
  Html lines;
  for (const std::string& warning : plan.warnings)
    lines += Tag("p")(Tag("span", "badge caution")("Warning"), " ", warning);
  return lines;
}

Html history(const Plan& plan) {
  if (!plan.history) return {};
  const HistoryStatistics& seen = plan.inputs.history->statistics;
  return card("history", "The history",
              fmt::format("{} on {} in {}.", counted(seen.faults, "fault"), counted(seen.nodes, "node"),
                          time_text(seen.days * kDayS)),
              answer_list(history_answers(plan)));
}

}  // namespace

std::string to_html(const Plan& plan) {
  const std::string title = "A plan for " + job_title(plan);
  const Html body = Tag("main")(
      Tag("header", "card stack")(Tag("h1")(title), answer_list(answers(plan)), warnings(plan)),
      Tag("div", "pair")(card("interval", "Goodput against the interval",
                              "By the formula, with a node always at hand.", interval_chart(plan)),
                         card("size", "Goodput against the job's size",
                              "Each at its best interval, with this pause and restart.", size_chart(plan))),
      card("spares", "Net gain against spares",
           "Simulated: the worth of the added goodput, less their price.", spares_chart(plan)),
      card("tiers", "Tiers", tiers_preface(plan), table_of(tier_rows(plan), true),
           Tag("p", "faint")(tiers_key(plan),
                             " Bars run from the 5th to the 95th percentile, about the median."),
           tiers_chart(plan)),
      history(plan),
      card("assumed", "Assumed", "Give an option to replace its default, or --assume KEY=VALUE for a key.",
           plan.inputs.defaulted.empty() ? Html() : table_of(default_rows(plan)),
           table_of(assumption_rows(plan))));
  return html_page(title, body, fmt::format("{}{}", curve_chart_style(), kStyle));
}

}  // namespace backstay::planning
