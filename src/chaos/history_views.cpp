#include <algorithm>

#include "base/text.h"
#include "chaos/history_trend.h"
#include "chaos/report.h"
#include "chaos/report_words.h"
#include "view/chart_curve.h"
#include "view/html_page.h"

namespace backstay::chaos {
namespace {

constexpr std::size_t kWeeksInTerminal = 12;

std::string trends_headline(const std::vector<ExperimentTrend>& trends) {
  const auto worse =
      std::ranges::count_if(trends, [](const ExperimentTrend& one) { return !one.worse.empty(); });
  const auto unpassed = std::ranges::count_if(trends, [](const ExperimentTrend& one) {
    return one.runs.back().verdict != Outcome::Verdict::kPassed;
  });
  return fmt::format("Of {}, {} {} getting worse, and {} did not pass last time",
                     counted(trends.size(), "experiment"), worse, worse == 1 ? "is" : "are", unpassed);
}

std::string latest_run_sentence(const PastRun& run) {
  return fmt::format("The latest run, on {}: {}{}{}.{}", history_date(run.started),
                     name_of_verdict(run.verdict), run.reason.empty() ? "" : ", ", run.reason,
                     run.has_blind_spot ? " It found a blind spot." : "");
}

std::vector<std::string> week_row(const HistoryWeek& week) {
  std::vector<std::string> verdicts, recovery;
  for (std::size_t i = 0; i < week.verdicts.size(); ++i) {
    if (week.verdicts.at(i) > 0)
      verdicts.push_back(fmt::format("{} {}", week.verdicts.at(i), kVerdictNames.at(i)));
  }
  if (week.time_to_recover) recovery.push_back(span_text(*week.time_to_recover));
  if (week.unrecovered > 0)
    recovery.push_back(fmt::format("not seen in {}", counted(week.unrecovered, "run")));
  return {history_date(week.monday), join(verdicts, ", "), recovery.empty() ? "-" : join(recovery, "; ")};
}

void show_trend(Page& page, const ExperimentTrend& trend) {
  page.blank_line();
  page.paragraph(fmt::format("{} ({})", trend.name, trend.runs.back().kind), Style::kBold);
  if (!trend.worse.empty()) page.paragraph("Getting worse. " + join(trend.worse, " "), Style::kAlarm);
  page.paragraph(latest_run_sentence(trend.runs.back()));
  const auto shown = std::span(trend.weeks).last(std::min(kWeeksInTerminal, trend.weeks.size()));
  std::vector<std::vector<std::string>> rows{{"WEEK OF", "RUNS", "TIME TO RECOVER"}};
  for (const HistoryWeek& week : shown) rows.push_back(week_row(week));
  page.table(rows);
  if (const auto earlier = trend.weeks.size() - shown.size(); earlier > 0)
    page.paragraph(fmt::format("--json and --html have {} more.", counted(earlier, "week")), Style::kFaint);
}

void write_history_week(JsonWriter& json, const HistoryWeek& week) {
  json.begin_object().key("monday").string(history_date(week.monday));
  for (std::size_t i = 0; i < week.verdicts.size(); ++i)
    json.key(kVerdictNames.at(i)).integer(week.verdicts.at(i));
  write_seconds(json, "time_to_recover_s", week.time_to_recover);
  json.key("unrecovered").integer(week.unrecovered).end_object();
}

Html recovery_curve(const std::vector<HistoryWeek>& weeks) {
  std::vector<CurvePoint> points;
  for (const HistoryWeek& week : weeks) {
    if (!week.time_to_recover) continue;
    points.push_back({static_cast<double>((week.monday - weeks.front().monday) / std::chrono::weeks(1)),
                      std::chrono::duration<double>(*week.time_to_recover).count()});
  }
  if (points.size() < 2) return {};
  const double longest = std::ranges::max(points, {}, &CurvePoint::y).y;
  return curve_chart(
      round_axis("Weeks since " + history_date(weeks.front().monday), 0, points.back().x, 1, number_text),
      round_axis("Time to recover", 0, std::max(longest, 1.0), 1,
                 [](double seconds) { return number_text(seconds) + 's'; }),
      points, {{points.back(), Mark::kKey, "The latest time to recover"}});
}

Html trend_card(const ExperimentTrend& trend) {
  std::vector<std::vector<Html>> rows;
  for (const HistoryWeek& week : trend.weeks) {
    const auto row = week_row(week);
    rows.emplace_back(row.begin(), row.end());
  }
  const PastRun& latest = trend.runs.back();
  return Tag("section", "card stack")(
      Tag("h2")(trend.name, " ", verdict_badge(latest.verdict)), Tag("p", "faint")(latest.kind),
      trend.worse.empty() ? Html()
                          : Tag("p", "toned alarm")(Tag("b")("Getting worse. "), join(trend.worse, " ")),
      Tag("p")(latest_run_sentence(latest)), recovery_curve(trend.weeks),
      html_table({"Week of", "Runs", "Time to recover"}, rows));
}

}  // namespace

std::string trends_text(const std::vector<ExperimentTrend>& trends, Terminal terminal) {
  Page page(terminal);
  page.paragraph(trends_headline(trends) + '.', Style::kBold);
  for (const ExperimentTrend& trend : trends) show_trend(page, trend);
  return page.text();
}

std::string trends_json(const std::vector<ExperimentTrend>& trends) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.chaos-trends/1").key("experiments").begin_array();
  for (const ExperimentTrend& trend : trends) {
    json.begin_object()
        .key("name")
        .string(trend.name)
        .key("worse")
        .strings(trend.worse)
        .key("weeks")
        .begin_array();
    for (const HistoryWeek& week : trend.weeks) write_history_week(json, week);
    json.end_array().key("runs").begin_array();
    for (const PastRun& run : trend.runs) write_past_run(json, run);
    json.end_array().end_object();
  }
  return json.end_array().end_object().finish();
}

std::string trends_html(const std::vector<ExperimentTrend>& trends) {
  const std::string title = trends_headline(trends);
  Html body = Tag("header", "card")(Tag("h1")(title));
  for (const ExperimentTrend& trend : trends) body += trend_card(trend);
  return report_page(title, body);
}

}  // namespace backstay::chaos
