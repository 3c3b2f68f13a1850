// The page of one node.
#include <algorithm>

#include "base/text.h"
#include "controller/dashboard_parts.h"
#include "controller/standing.h"
#include "view/html_page.h"

namespace backstay::fleet::dashboard {
namespace {

constexpr std::size_t kMostRecords = 40;
constexpr std::size_t kLongestText = 600;

// Nothing if it has no value.
Html fact(std::string_view name, const Html& value) {
  Html pair;
  if (value.empty()) return pair;
  pair += Tag("dt")(name);
  return pair += Tag("dd")(value);
}

Html in_scheduler(const Node& node) {
  if (!node.seen) return "does not have it";
  constexpr std::array<std::string_view, 3> kHolds{"", "taken out by us", "kept for our tests"};
  std::vector<std::string> words{node.seen->up ? "up" : "down", node.seen->busy ? "has work" : "idle"};
  if (node.seen->hold != Hold::kNone)
    words.emplace_back(kHolds.at(static_cast<std::size_t>(node.seen->hold)));
  if (!node.seen->others_hold.empty()) words.emplace_back("held by someone else");
  return join(words, ", ");
}

Html its_agent(const NodeCopy& copy, Time now) {
  const auto& report = copy.node.report;
  if (!report) return "has never reported";
  Html words = copy.node.agent_lost ? badge("caution", "lost")
                                    : Tag("span")("finds it ", status_badge(report->status));
  words += copy.last_heard ? Tag("span")(" heard ", ago(*copy.last_heard, now))
                           : Html(" not heard since the controller started");
  if (report->busy) words += ", GPUs in use";
  if (report->gpu_released) words += ", GPUs released";
  return words;
}

Html facts_of(const NodeCopy& copy, const Visit& visit) {
  const Node& node = copy.node;
  const auto when = [&](const std::optional<Time>& time) { return time ? ago(*time, visit.now) : Html(); };
  Html facts = fact("Phase", Tag("span")(name_of(node.phase), ", entered ", ago(node.since, visit.now)));
  facts += fact("Agent", its_agent(copy, visit.now));
  if (visit.overview.vitals.scheduler != "none") facts += fact("Scheduler", in_scheduler(node));
  facts += fact("Work", abridged(join(node.work, ", "), kLongestText));
  facts += fact("Hardware", node.report ? node.report->hardware : "");
  facts += fact(
      "Speed", node.speed ? Tag("span")(percent_of_nominal(*node.speed), " of nominal, ", when(node.speed_at))
                          : Html("not measured"));
  facts += fact("Risk", std::string(name_of_risk(risk_of(node, visit.now))));
  facts += fact("Passed a test", node.tested ? when(node.tested) : Html("never"));
  facts += fact("Last complaint", when(node.complained));
  if (!node.repairs.empty())
    facts += fact("Repairs", Tag("span")(fmt::format("{} of late, the last ", node.repairs.size()),
                                         when(node.repairs.back())));
  if (node.repeats > 0) facts += fact("Repeats", fmt::format("{} in a row", node.repeats));
  if (node.replacement) {
    facts += fact("Replacement",
                  Tag("span")("ordered ", when(node.replacement->since), " ",
                              node.replacement->name.empty() ? Html() : node_link(node.replacement->name)));
  }
  if (!node.bundle.empty())
    facts += fact("Bundle", Tag("a").link_to_page("api/v1/nodes/*/bundle", {},
                                                  node.name)("Download the evidence for the vendor"));
  return Tag("dl", "facts")(facts);
}

Html labels_of(const Node& node) {
  Html facts;
  for (const auto& [key, value] : node.labels())
    facts += fact(abridged(key, 80), label_link(key, value, abridged(value, 160)));
  return facts.empty() ? faint("It has none.") : Tag("dl", "facts")(facts);
}

Html standing_of(const Node& node) {
  const std::string_view tone = look_of(state_of(node)).tone;
  Html notices;
  if (!is_settled(name_of(node.phase)) && !node.reason.empty())
    notices += notice(tone, "Why:", abridged(node.reason, kLongestText));
  if (const std::string awaited = node.waiting_for(); !awaited.empty())
    notices += notice("calm", "Waits for", abridged(awaited, kLongestText) + '.');
  return notices;
}

// What the agent finds now may be more than what it was taken out for, or less.
Html faults_of(const Node& node) {
  Html cards;
  if (!node.evidence.empty()) cards += card("evidence", "Evidence", findings(node.evidence));
  auto others = node.faults();
  std::erase_if(others, [&](const Finding& fault) {
    return std::ranges::any_of(node.evidence, [&](const Finding& known) { return same_fault(fault, known); });
  });
  if (!others.empty())
    cards += card("faults", node.evidence.empty() ? "Faults now" : "Further faults now", findings(others));
  if (!node.waived.empty()) cards += card("waived", "Released in spite of", findings(node.waived));
  return cards;
}

}  // namespace

Content node_page(const Visit& visit) {
  const std::string name = visit.parameter("name");
  const std::string title = abridged(name, 253);
  const auto copy = copy_of_node(visit.engine, name);
  const Html history = Tag("a").link_to_page("history", {{"node", name}})("All its history");
  if (!copy) {
    Html body = heading(Tag("h1")("No such node"));
    body += Tag("p", "card")("The controller has no node called ", Tag("b")(title), ". ", history,
                             " may tell of one that was forgotten.");
    return {"No such node", body, 404};
  }
  const Node& node = copy->node;
  Html body = Tag("div", "heading")(Tag("h1")(title), state_badge(state_of(node)),
                                    node.injected ? badge("key", "injected") : Html());
  body += standing_of(node);
  body += faults_of(node);
  body += Tag("div", "pair")
              .set("id", "about")(card("facts", "Now", facts_of(*copy, visit)),
                                  card("labels", "Labels", labels_of(node)));
  body += card("history", "History",
               audit_table(visit.store.audit({.node = node.name, .most = kMostRecords}), false), history);
  return {title, body};
}

}  // namespace backstay::fleet::dashboard
