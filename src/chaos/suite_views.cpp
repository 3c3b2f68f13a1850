#include <algorithm>

#include "base/text.h"
#include "chaos/report.h"
#include "chaos/report_words.h"
#include "chaos/suite.h"
#include "view/html_page.h"

namespace backstay::chaos {
namespace {

std::string drill_headline(const Drill& drill) {
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < kVerdictNames.size(); ++i) {
    const auto count =
        std::ranges::count(drill.outcomes, static_cast<Outcome::Verdict>(i), &Outcome::verdict);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, kVerdictNames.at(i)));
  }
  if (!drill.not_run().empty()) counts.push_back(fmt::format("{} not run", drill.not_run().size()));
  return fmt::format("{}, with seed {}: {}", drill.name, drill.seed, join(counts, ", "));
}

std::string drill_recovery(const Outcome& outcome) {
  const auto time = outcome.exit_status() < 2 ? outcome.impact.time_to_recover : std::nullopt;
  return time ? span_text(*time) : "-";
}

Html drill_table(const Drill& drill) {
  std::vector<std::vector<Html>> rows;
  rows.reserve(drill.experiments.size());
  for (const Outcome& outcome : drill.outcomes) {
    rows.push_back({Tag("a").link_to("run-" + outcome.experiment.id)(outcome.experiment.name),
                    verdict_badge(outcome.verdict), drill_recovery(outcome),
                    target_text(outcome.experiment.fault)});
  }
  for (const Experiment& experiment : drill.not_run())
    rows.push_back(
        {experiment.name, Tag("span", "badge plain")("not run"), "-", target_text(experiment.fault)});
  return html_table({"Experiment", "Verdict", "Time to recover", "Target"}, rows);
}

}  // namespace

std::string drill_plan_text(const Drill& drill, Terminal terminal) {
  Page page(terminal);
  page.paragraph(fmt::format("{}, with seed {}: {}", drill.name, drill.seed,
                             counted(drill.experiments.size(), "experiment")),
                 Style::kBold);
  std::vector<std::vector<std::string>> rows{{"EXPERIMENT", "FAULT", "ITS SEED", "TARGET"}};
  for (const Experiment& one : drill.experiments)
    rows.push_back(
        {one.name, one.fault.kind, one.is_drawn ? std::to_string(one.seed) : "-", target_text(one.fault)});
  page.table(rows);
  return page.text();
}

std::string drill_summary(const Drill& drill, Terminal terminal) {
  Page page(terminal);
  page.paragraph(drill_headline(drill), drill.exit_status() == 0 ? Style::kGood : Style::kAlarm);
  if (!drill.stopped.empty()) page.paragraph(fmt::format("It stopped, since {}.", drill.stopped));
  std::vector<std::vector<std::string>> rows{{"EXPERIMENT", "VERDICT", "TIME TO RECOVER", "TARGET"}};
  for (const Outcome& one : drill.outcomes) {
    rows.push_back({one.experiment.name, std::string(name_of_verdict(one.verdict)), drill_recovery(one),
                    target_text(one.experiment.fault)});
  }
  for (const Experiment& one : drill.not_run())
    rows.push_back({one.name, "not run", "-", target_text(one.fault)});
  page.table(rows);
  return page.text();
}

std::string drill_json(const Drill& drill) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.chaos-suite/1").key("name").string(drill.name);
  json.key("seed").string(std::to_string(drill.seed)).key("stopped").string_or_null(drill.stopped);
  json.key("drawn").begin_array();
  for (const Experiment& one : drill.experiments) {
    json.begin_object().key("name").string(one.name).key("file").string(one.file);
    json.key("seed").string(std::to_string(one.seed)).key("kind").string(one.fault.kind);
    json.key("node").string(one.fault.node).key("target").string(target_text(one.fault)).end_object();
  }
  json.end_array().key("outcomes").begin_array();
  for (const Outcome& outcome : drill.outcomes) write_outcome(json, outcome);
  return json.end_array().end_object().finish();
}

std::string drill_html(const Drill& drill) {
  const std::string title = drill_headline(drill);
  Html body = Tag("header", "card stack")(
      Tag("h1")(title),
      drill.stopped.empty() ? Html() : Tag("p", "toned alarm")("It stopped, since ", drill.stopped, "."),
      drill_table(drill));
  for (const Outcome& outcome : drill.outcomes)
    body +=
        outcome_cards(outcome, Tag("h2").set("id", "run-" + outcome.experiment.id)(report_headline(outcome)));
  return report_page(title, body);
}

}  // namespace backstay::chaos
