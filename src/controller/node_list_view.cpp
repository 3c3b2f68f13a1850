#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/unicode.h"
#include "controller/node_views.h"
#include "controller/node_views_common.h"
#include "controller/overview.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kStoriesShown = 6;  // of each state

constexpr std::chrono::days kExpiresSoon{30};

using Listed = std::vector<const Json*>;

std::string capacity_text(const Json& status) {
  const Json& capacity = status["capacity"];
  std::string text = fmt::format("{} of {} in service", with_commas(count_in(capacity["serving"])),
                                 counted(count_in(capacity["nodes"]), "node"));
  if (const auto lost = count_in(capacity["lost"]); lost > 0)
    text += fmt::format(", {} {} for faults (limit {})", with_commas(lost),
                        is_true(status["enforcing"]) ? "out" : "to take out",
                        with_commas(count_in(status["breaker"]["limit"])));
  if (const auto spares = count_in(capacity["spares"]); spares > 0) text += ", " + counted(spares, "spare");
  if (const auto short_by = count_in(capacity["short_by"]); short_by > 0)
    text += fmt::format(", {} short for {}", with_commas(short_by),
                        time_between(capacity["short_since"], status["time"]));
  return text;
}

void write_expiry(const Json& status, Page& page) {
  const auto expires = health::time_from(status["certificate_expires"]);
  const auto now = health::time_from(status["time"]);
  if (!expires || !now || *expires - *now > kExpiresSoon) return;
  page.paragraph(
      fmt::format(
          "The controller's certificate expires in {}; renew it with `backstay controller init --renew`.",
          time_between(status["time"], status["certificate_expires"])),
      Style::kCaution);
}

std::string reason_of(const Json& node) {
  if (!node["reason"].text.empty()) return node["reason"].text;
  return node["status"].text == "unknown" && !is_true(node["agent_lost"])
             ? "its agent cannot tell whether it is healthy"
             : "";
}

// Nodes that share one are told of together.
auto story_of(const Json& node) {
  return std::tuple(reason_of(node), node["waiting_for"].text, node["suspension"].text, node["obstacle"].text,
                    node["injected"].text, node["agent_lost"].text);
}

std::string names_of(const Listed& nodes, bool in_full) {
  std::vector<std::string> names;
  for (const Json* node : nodes) names.push_back((*node)["name"].text);
  return in_full ? join(compress_host_list(std::move(names)), ",") : folded(std::move(names));
}

// The newest first. Times sort as text.
std::vector<Listed> by_story(Listed nodes) {
  std::ranges::stable_sort(
      nodes, [](const Json* a, const Json* b) { return (*a)["since"].text > (*b)["since"].text; });
  std::map<decltype(story_of(Json())), std::size_t> places;
  std::vector<Listed> stories;
  for (const Json* node : nodes) {
    const auto [place, is_new] = places.emplace(story_of(*node), stories.size());
    (is_new ? stories.emplace_back() : stories[place->second]).push_back(node);
  }
  return stories;
}

void write_troubled(const std::string& state, const Listed& nodes, const Json& now, bool in_full,
                    Page& page) {
  Listed rest;
  std::size_t shown = 0;
  for (const Listed& story : by_story(nodes)) {
    if (++shown > kStoriesShown && !in_full) {
      rest.insert(rest.end(), story.begin(), story.end());
      continue;
    }
    const Json& oldest = *story.back();
    std::string head = fmt::format("{}  {}", names_of(story, in_full), state);
    // "since" is the phase's.
    if (oldest["phase"].text == state)
      head += fmt::format(" for {}{}", story.size() > 1 ? "up to " : "", time_between(oldest["since"], now));
    if (story.size() > 1) head += fmt::format(" ({})", counted(story.size(), "node"));
    page.blank_line();
    page.paragraph(head, style_of_state(state));
    write_story(oldest, page);
  }
  if (rest.empty()) return;
  page.blank_line();
  page.paragraph(fmt::format("{}  {} ({} more; --all gives their reasons)", names_of(rest, false), state,
                             with_commas(rest.size())),
                 style_of_state(state));
}

void write_waived(const Json& nodes, bool in_full, Page& page) {
  Listed waived;
  for (const Json& node : nodes["nodes"].items) {
    const std::string& status = node["status"].text;
    if (is_settled(node["state"].text) && (status == "degraded" || status == "failed"))
      waived.push_back(&node);
  }
  if (!waived.empty())
    page.paragraph("In service with a fault that does not count, or is waived: " + names_of(waived, in_full),
                   Style::kCaution);
}

// As after a release that came only once `enforce` was turned off.
void write_still_held(const Json& nodes, bool in_full, Page& page) {
  Listed held;
  for (const Json& node : nodes["nodes"].items) {
    if (node["hold"].text == "none" && node.has("scheduler_hold") && node["scheduler_hold"].text != "none")
      held.push_back(&node);
  }
  if (!held.empty())
    page.paragraph(fmt::format("Released, but still held in the scheduler: {}. Only an enforcing controller "
                               "gives nodes back; otherwise resume them there.",
                               names_of(held, in_full)),
                   Style::kCaution);
}

std::string speed_of(const Json& node) {
  const auto speed = parse_double(node["speed"].text);
  return speed ? fmt::format("{:.3f}", *speed) : "";
}

}  // namespace

void write_status(const Json& status, Page& page) {
  const std::string& scheduler = status["scheduler"].text;
  const std::string where = scheduler == "none" ? "with no scheduler" : "on " + scheduler;
  page.paragraph(fmt::format("{} {}: {}.", is_true(status["enforcing"]) ? "Enforcing" : "Advising only,",
                             where, capacity_text(status)),
                 Style::kBold);
  if (!is_true(status["enforcing"]))
    page.paragraph("Nothing is changed in the scheduler: the states below are advice.", Style::kCaution);
  if (is_true(status["breaker"]["stopped"]))
    page.paragraph("The breaker has stopped all action after a storm; `backstay node resume` lets it go on.",
                   Style::kAlarm);
  if (const auto open = count_in(status["open_incidents"]); open > 0)
    page.paragraph(counted(open, "open incident") + ": see `backstay node incidents`.", Style::kAlarm);
  if (status.has("scheduler_error")) {
    const std::string seen =
        status.has("last_look")
            ? fmt::format("last were {} ago", time_between(status["last_look"], status["time"]))
            : "have not been since the start";
    page.paragraph(
        fmt::format("The scheduler's nodes cannot be read, and {}: {}", seen, status["scheduler_error"].text),
        Style::kAlarm);
  }
  for (const std::string& line :
       unmatched_lines(strings_in(status["unknown_agents"]), strings_in(status["agentless_nodes"])))
    page.paragraph(line, Style::kCaution);
  if (status.has("inventory_error"))
    page.paragraph(
        "The inventory cannot be read, so labels stay as they were: " + status["inventory_error"].text,
        Style::kCaution);
  if (status.has("publish_error"))
    page.paragraph(
        "Speed classes and risks in the scheduler are out of date: " + status["publish_error"].text,
        Style::kCaution);
  write_expiry(status, page);
  if (status.has("store_error"))
    page.paragraph(
        "The database cannot be written, so no report or order is taken: " + status["store_error"].text,
        Style::kAlarm);
}

void write_story(const Json& node, Page& page) {
  const std::string& waiting_for = node["waiting_for"].text;
  const auto unless_said = [&](const std::string& text) { return contains(waiting_for, text) ? "" : text; };
  field_if(page, "Reason", reason_of(node) + (is_true(node["injected"]) ? " [injected]" : ""));
  field_if(page, "Suspended", unless_said(node["suspension"].text));
  field_if(page, "Waits for", waiting_for);
  field_if(page, "Obstacle", unless_said(node["obstacle"].text), Style::kCaution);
  if (is_true(node["agent_lost"])) page.field("Agent", "has fallen silent", Style::kCaution);
}

void write_node_list(const Json& nodes, bool in_full, Page& page) {
  // A state that only a newer controller knows comes first.
  std::map<std::pair<std::ptrdiff_t, std::string>, Listed> by_state;
  for (const Json& node : nodes["nodes"].items) {
    const auto* const known = std::ranges::find(kNodeStates, node["state"].text);
    by_state[{known == kNodeStates.end() ? -1 : known - kNodeStates.begin(), node["state"].text}].push_back(
        &node);
  }
  bool is_first_settled = true;
  for (const auto& [key, listed] : by_state) {
    const std::string& state = key.second;
    if (!is_settled(state)) {
      write_troubled(state, listed, nodes["time"], in_full, page);
      continue;
    }
    if (std::exchange(is_first_settled, false)) page.blank_line();
    page.field(state, fmt::format("{} ({})", names_of(listed, in_full), with_commas(listed.size())),
               state == "healthy" ? Style::kGood : Style::kPlain);
  }
  write_waived(nodes, in_full, page);
  write_still_held(nodes, in_full, page);
}

// Names and states have nothing that would need quoting.
std::string nodes_csv(const Json& nodes) {
  Listed listed;
  for (const Json& node : nodes["nodes"].items) listed.push_back(&node);
  std::ranges::sort(listed, [](const Json* a, const Json* b) {
    return natural_less((*a)["name"].text, (*b)["name"].text);
  });
  std::string csv = "host,state,speed,busy,risk\n";
  for (const Json* node : listed)
    csv += printable(fmt::format("{},{},{},{},{}", (*node)["name"].text, (*node)["state"].text,
                                 speed_of(*node), (*node)["busy"].text, (*node)["risk"].text)) +
           '\n';
  return csv;
}

}  // namespace backstay::fleet
