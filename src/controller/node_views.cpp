#include "controller/node_views.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "controller/node_views_common.h"
#include "correlate/views.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kLabelsShown = 12;
constexpr std::size_t kCausesShown = 3;

constexpr std::pair<std::string_view, std::string_view> kOrdered[] = {
    {"quarantine", "Quarantined"},
    {"release", "Released"},
    {"retest", "Asked for a retest of"},
    {"maintenance", "Suspended action on"},
    {"end-maintenance", "Ended the maintenance of"},
    {"forget", "Forgot"},
    {"resume", "The breaker is closed, and action goes on"}};

std::string to_the_second(const Json& time) { return time.text.substr(0, 19) + "Z"; }

void write_findings(std::string_view label, const Json& findings, const Json& told, Page& page) {
  for (const Json& finding : findings.items) {
    const std::string text = finding_text(finding);
    if (std::ranges::any_of(told.items, [&](const Json& one) { return finding_text(one) == text; })) continue;
    page.field(std::exchange(label, ""), text);
  }
}

void write_evidence(const Json& node, Page& page) {
  write_findings("Evidence", node["evidence"], Json(), page);
  if (!node["evidence"].items.empty()) field_if(page, "To do", node["evidence"].items.front()["action"].text);
  write_findings("Faults now", node["faults"], node["evidence"], page);
  write_findings("Waived", node["waived"], Json(), page);
  if (!node.has("bundle")) return;
  page.field("Bundle", node["bundle"].text);
  page.field("", fmt::format("fetch it with `backstay node show {} --bundle FILE`", node["name"].text),
             Style::kFaint);
}

std::string scheduler_text(const Json& node) {
  if (!node.has("scheduler_hold")) return "";
  const std::string& hold = node["scheduler_hold"].text;
  const std::string held = hold == "out" ? "held by backstay" : "held by backstay for tests";
  const std::string work = join(strings_in(node["work"]), ", ");
  return fmt::format("{}; {}{}{}", hold == "none" ? "not held by backstay" : held,
                     is_true(node["busy"]) ? "busy" : "idle", work.empty() ? "" : " with ", work);
}

std::string agent_text(const Json& node) {
  if (!node.has("status")) return "no agent has reported";
  if (!node.has("last_heard"))
    return fmt::format("{}, from before the controller started", node["status"].text);
  return fmt::format("{}, {} ago", node["status"].text, time_between(node["last_heard"], node["time"]));
}

std::string labels_text(const Json& labels) {
  std::vector<std::string> pairs;
  for (const Json& label : labels.items) {
    if (pairs.size() < kLabelsShown) pairs.push_back(label.key + "=" + label.text);
  }
  if (pairs.size() < labels.items.size())
    pairs.push_back(fmt::format("and {} more", labels.items.size() - pairs.size()));
  return join(pairs, " ");
}

std::string risk_text(const Json& node) {
  const std::string& risk = node["risk"].text;
  if (!node.has("last_fault")) return risk == "high" ? "high, for an injected fault" : risk;
  if (node["last_fault"].text == node["time"].text) return risk + "; it has a fault, or is not back from one";
  return fmt::format("{}; its last fault ended {} ago", risk, time_between(node["last_fault"], node["time"]));
}

void write_facts(const Json& node, Page& page) {
  const Json& now = node["time"];
  field_if(page, "Scheduler", scheduler_text(node));
  page.field("Report", agent_text(node));
  if (node.has("maintenance_until"))
    page.field("Paused", fmt::format("for {} more", time_between(now, node["maintenance_until"])));

  if (!node["repairs"].items.empty())
    page.field("Repairs", fmt::format("{} lately, the last {} ago", node["repairs"].items.size(),
                                      time_between(node["repairs"].items.back(), now)));
  if (const auto repeats = count_in(node["repeats"]); repeats > 0)
    page.field("Repeats",
               fmt::format("it failed soon after its return {} in a row", counted(repeats, "time")));
  field_if(page, "Successor", node["replacement"].text);
  if (node.has("tested")) page.field("Tested", time_between(node["tested"], now) + " ago");
  if (const auto speed = parse_double(node["speed"].text))
    page.field("Speed", fmt::format("{:.2f} of nominal, measured {} ago{}{}", *speed,
                                    time_between(node["speed_at"], now), node.has("speed_class") ? "; " : "",
                                    node["speed_class"].text));
  field_if(page, "Risk", risk_text(node));
  field_if(page, "Hardware", node["hardware"].text);
  field_if(page, "Labels", labels_text(node["labels"]));
}

void write_history(const Json& history, Page& page) {
  if (history.items.empty()) return;
  std::vector<std::vector<std::string>> rows{{"TIME", "EVENT", "DETAIL"}};
  for (const Json& record : std::views::reverse(history.items)) {
    std::string detail = record.has("by") ? record["by"].text + ": " : "";
    if (is_true(record["advice"])) detail += "[advice] ";
    if (is_true(record["injected"])) detail += "[injected] ";
    rows.push_back({to_the_second(record["time"]),
                    record.has("to") ? record["from"].text + " > " + record["to"].text : record["kind"].text,
                    detail + record["text"].text});
  }
  page.blank_line();
  page.table(rows);
}

std::string cause_text(const Json& cause) {
  Where where;
  for (const Json& item : cause["where"].items) where.emplace_back(item.key, item.text);
  return fmt::format("{}: {} of {} failed, against {} of {} others", to_string(where), cause["failed"].text,
                     cause["total"].text, cause["other_failed"].text, cause["other_total"].text);
}

void write_incident(const Json& incident, const Json& now, Page& page) {
  const bool open = !incident.has("closed");
  const std::string age = open ? "open for " + time_between(incident["opened"], now)
                               : fmt::format("closed {} ago, after {}", time_between(incident["closed"], now),
                                             time_between(incident["opened"], incident["closed"]));
  page.paragraph(fmt::format("Incident {}  {}, {}", incident["id"].text, incident["kind"].text, age),
                 open ? Style::kAlarm : Style::kBold);
  page.field("What", incident["summary"].text);
  field_if(page, "Nodes", folded(strings_in(incident["nodes"])));
  std::string_view label = "Common";
  for (const Json& cause : incident["common_causes"].items | std::views::take(kCausesShown))
    page.field(std::exchange(label, ""), cause_text(cause));
  if (open) field_if(page, "To do", incident["action"].text);
}

}  // namespace

std::string finding_text(const Json& finding) {
  std::string text = finding["name"].text;
  if (!finding["component"].text.empty()) text += " " + finding["component"].text;
  text += fmt::format(" {}: {}", finding["status"].text, finding["detail"].text);
  if (finding.has("reading"))
    text += fmt::format(" ({}{}{})", finding["reading"].text, finding.has("limit") ? ", limit " : "",
                        finding["limit"].text);
  if (finding.has("glyph")) text += fmt::format(" [{}]", finding["glyph"].text);
  return text + (is_true(finding["injected"]) ? " [injected]" : "");
}

void write_node(const Json& node, Page& page) {
  const std::string& state = node["state"].text;
  const std::string phase = node["phase"].text + " for " + time_between(node["since"], node["time"]);
  page.paragraph(node["name"].text + "  " + (state == node["phase"].text ? phase : state + "; " + phase),
                 style_of_state(state));
  if (!is_true(node["enforcing"]))
    page.field("Advice", "the controller only advises, and changes nothing in the scheduler",
               Style::kCaution);
  write_story(node, page);
  write_evidence(node, page);
  write_facts(node, page);
  write_history(node["history"], page);
}

void write_incidents(const Json& incidents, Page& page) {
  for (const Json& incident : incidents["incidents"].items) {
    if (!page.text().empty()) page.blank_line();
    write_incident(incident, incidents["time"], page);
  }
}

void write_ordered(const Json& ordered, Page& page) {
  const auto* const known =
      std::ranges::find(kOrdered, ordered["verb"].text, [](const auto& row) { return row.first; });
  std::string text(known == std::end(kOrdered) ? "Gave an order about" : known->second);
  if (!ordered["nodes"].items.empty()) text += " " + folded(strings_in(ordered["nodes"]));
  if (ordered.has("until")) text += " until " + to_the_second(ordered["until"]);
  if (!is_true(ordered["enforcing"])) {
    page.paragraph(fmt::format("Recorded as advice: {}{}.", to_lower(text.front()), text.substr(1)));
    page.paragraph(
        "The controller only advises, so nothing will be changed in the scheduler or on any node. To have "
        "it act, start it with --enforce.",
        Style::kCaution);
    return;
  }
  if (ordered["verb"].text == "quarantine")
    text += is_true(ordered["evict"]) ? "; running work is being moved" : "; running work may finish";
  page.paragraph(text + ".");
}

}  // namespace backstay::fleet
