#include <algorithm>

#include "base/text.h"
#include "controller/lifecycle.h"
#include "correlate/views.h"

namespace backstay::fleet {
namespace {

// The first nodes of a storm may reach the limit. This keeps that from being an incident of its own.
constexpr std::chrono::seconds kWaitForStorm{5};
constexpr std::size_t kMostAttributes = 64;

std::size_t storm_size(const Turn& turn) {
  return std::max<std::size_t>(2, turn.policy.breaker.storm.of(turn.census().count(Group::kMembers)));
}

std::set<std::string> failed_since(Turn& turn, Time since) {
  std::set<std::string> names;
  for (const Node* node : turn.nodes(Group::kFaulty)) {
    if (node->failed && *node->failed >= since) names.insert(node->name);
  }
  return names;
}

// Agents choose their own labels, so only the most widespread are looked at.
std::vector<Attribute> attributes_of(const std::vector<Node*>& nodes) {
  std::vector<Labels> labels;
  std::map<std::string, std::size_t> spread;
  for (const Node* node : nodes) {
    Labels& own = labels.emplace_back(node->labels());
    if (node->report && !node->report->hardware.empty()) own.emplace("hardware", node->report->hardware);
    for (const auto& label : own) ++spread[label.first];
  }
  std::vector<Attribute> attributes;
  attributes.reserve(spread.size());
  for (const auto& entry : spread) attributes.push_back({.name = entry.first});
  std::ranges::stable_sort(attributes, std::greater(),
                           [&](const Attribute& one) { return spread[one.name]; });
  attributes.resize(std::min(attributes.size(), kMostAttributes));
  for (Attribute& attribute : attributes) {
    for (const Labels& own : labels) {
      const auto found = own.find(attribute.name);
      attribute.values.push_back(found == own.end() ? "" : found->second);
    }
  }
  return attributes;
}

std::string commonest_fault(Turn& turn, const std::set<std::string>& names) {
  std::map<std::string, std::size_t> counts;
  for (const std::string& name : names) {
    const Node* node = turn.find(name);
    if (node == nullptr || node->evidence.empty()) continue;
    const Finding& worst = node->evidence.front();
    ++counts[worst.glyph.empty() ? worst.name : worst.glyph];
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most == counts.end() ? "" : fmt::format(", {} of them with {}", most->second, most->first);
}

void explain_storm(Turn& turn, Incident& storm) {
  const std::vector<Node*> members = turn.nodes(Group::kMembers);
  Population population{.attributes = attributes_of(members)};
  for (const Node* node : members) population.failed.push_back(storm.nodes.contains(node->name));
  storm.common_causes = find_common_causes(population);
  storm.summary = fmt::format(
      "{} failed together{}; {}", counted(storm.nodes.size(), "node"), commonest_fault(turn, storm.nodes),
      storm.common_causes.empty()
          ? "no label sets them apart"
          : fmt::format("they have {} in common", to_string(storm.common_causes.front().where)));
}

void mark_first_of_storm(Turn& turn, const Incident& storm) {
  for (const std::string& name : storm.nodes) {
    Node& node = *turn.find(name);
    node.in_storm =
        node.phase != Phase::kNeedsHuman && (node.repairs.empty() || node.repairs.back() < node.failed);
    turn.touch(node);
  }
}

}  // namespace

void review_storm(Turn& turn) {
  const Incident* found = find_incident(turn.state(), Incident::Kind::kStorm);
  if (found == nullptr) return;
  const Incident& open = *found;
  const Duration window = turn.policy.breaker.storm_window;
  std::set<std::string> nodes = failed_since(turn, open.opened - window);
  nodes.insert(open.nodes.begin(), open.nodes.end());
  if (nodes.size() > open.nodes.size()) {
    Incident storm = open;
    storm.nodes = std::move(nodes);
    explain_storm(turn, storm);
    const auto lead = [](const Incident& one) {
      return one.common_causes.empty() ? Where() : one.common_causes.front().where;
    };
    if (lead(storm) != lead(open))
      turn.record(AuditRecord::Kind::kNote, nullptr, storm.summary).incident = storm.id;
    return turn.revise(storm);
  }
  if (turn.now - open.opened < window || !failed_since(turn, turn.now - window).empty()) return;
  const auto still = std::ranges::count_if(open.nodes, [&](const std::string& name) {
    const Node* node = turn.find(name);
    return node != nullptr && !node->faults().empty();
  });
  if (2 * static_cast<std::size_t>(still) <= storm_size(turn)) end_storm(turn, "its nodes have recovered");
}

void review_limit(Turn& turn) {
  const Incident* open = find_incident(turn.state(), Incident::Kind::kLimit);
  const std::vector<Node*> blocked = turn.nodes(Group::kBlocked);
  if (blocked.empty() || turn.is_stopped()) {
    if (open != nullptr)
      turn.close(*open, blocked.empty() ? "no node waits any more" : "it is part of a storm");
    return;
  }
  Incident limit = open == nullptr ? Incident{.kind = Incident::Kind::kLimit} : *open;
  limit.nodes = {turn.census().of(Group::kBlocked).begin(), turn.census().of(Group::kBlocked).end()};
  if (open != nullptr && open->nodes == limit.nodes) return;
  limit.summary = fmt::format("the circuit breaker keeps {} with a fault in service: {}",
                              counted(blocked.size(), "node"), breaker_refusal(turn, *blocked.front()));
  limit.action = "Bring nodes back, raise the limit, or take these out with 'backstay node quarantine'.";
  if (open != nullptr) return turn.revise(limit);
  if (std::ranges::any_of(blocked, [&](const Node* node) { return turn.now - node->since >= kWaitForStorm; }))
    turn.open(std::move(limit));
}

bool is_more_urgent(const Node* a, const Node* b) {
  return std::pair(!a->fatal, a->since) < std::pair(!b->fatal, b->since);
}

std::string breaker_refusal(const Turn& turn, const Node& node) {
  if (turn.is_stopped()) return "a storm has stopped all action";
  const Policy::Breaker& breaker = turn.policy.breaker;
  const Census& census = turn.census();
  const std::size_t fleet_limit = breaker.fleet.of(census.count(Group::kMembers));
  if (census.count(Group::kOut) >= fleet_limit)
    return fmt::format("the fleet may have only {} out", counted(fleet_limit, "node"));
  const std::string_view rack = node.label(breaker.rack_label);
  const std::size_t rack_limit = breaker.rack.of(census.rack_size(rack));
  if (!rack.empty() && census.out_in_rack(rack) >= rack_limit)
    return fmt::format("{} {} may have only {} out", breaker.rack_label, rack, counted(rack_limit, "node"));
  return "";
}

void look_for_storm(Turn& turn, Node& node) {
  node.in_storm = turn.is_stopped();
  // Nodes that are being worked on fail together as a matter of course.
  if (node.suspended || !turn.is_member(node)) return;
  node.failed = turn.now;
  turn.recount();
  if (turn.is_stopped() || turn.census().count(Group::kFaulty) < storm_size(turn)) return;
  Incident storm{.kind = Incident::Kind::kStorm,
                 .nodes = failed_since(turn, turn.now - turn.policy.breaker.storm_window)};
  if (storm.nodes.size() < storm_size(turn)) return;
  explain_storm(turn, storm);
  storm.action =
      "Nothing more is taken out, evicted or repaired. Find the cause, with 'backstay collect' and "
      "'backstay diagnose' if the labels do not show it. Action goes on once the nodes recover, or after "
      "'backstay node resume'.";
  mark_first_of_storm(turn, storm);
  turn.open(std::move(storm));
}

void end_storm(Turn& turn, std::string_view why) {
  const Incident* storm = find_incident(turn.state(), Incident::Kind::kStorm);
  if (storm == nullptr) return;
  turn.close(*storm, why);
  // Or the next fault would raise the same storm again.
  for (Node* node : turn.nodes(Group::kFaulty)) {
    node->failed.reset();
    turn.touch(*node);
  }
}

void review_advice(Turn& turn) {
  if (!turn.policy.enforce) return;
  std::vector<Node*> advised = turn.nodes(Group::kOut);
  // Only an enforcer counts a loss.
  std::erase_if(advised, [&](const Node* node) {
    return node->loss || node->step != Step::kEmpty || node->phase == Phase::kRetest ||
           (turn.has_scheduler && turn.is_in_place(*node));
  });
  for (Node* node : advised) review_evidence(turn, *node);
  std::ranges::stable_sort(advised, is_more_urgent);
  for (Node* node : advised) turn.hold(*node, Hold::kNone);
  turn.recount();
  for (Node* node : advised) {
    if (breaker_refusal(turn, *node).empty()) {
      turn.hold(*node, Hold::kOut);
    } else {
      // It is counted when it is taken out after all.
      if (node->repeats > 0 && !node->injected) --node->repeats;
      turn.move(*node, Phase::kSuspect, Step::kNone, "the circuit breaker has no room for it");
    }
    turn.take_touched();
  }
}

}  // namespace backstay::fleet
