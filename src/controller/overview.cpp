#include "controller/overview.h"

#include <algorithm>
#include <map>

#include "catalog/spelling.h"
#include "controller/engine_batch.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kNodesAtOnce = 200;
constexpr std::size_t kRecordsAtOnce = 500;
constexpr int kMostPages = 100;

NodeCopy copy_of(const Node& node, const Vitals& vitals) {
  const auto heard = vitals.last_heard.find(node.name);
  return {node, heard == vitals.last_heard.end() ? std::nullopt : std::optional(heard->second)};
}

void count(const Node& node, Overview& overview) {
  ++overview.phases.at(static_cast<std::size_t>(node.phase));
  ++overview.states.at(std::ranges::find(kNodeStates, state_of(node)) - kNodeStates.begin());
  overview.agents += node.report ? 1 : 0;
  overview.lost_agents += node.agent_lost ? 1 : 0;
  if (node.seen && !node.report) overview.agentless_nodes.push_back(node.name);
  if (node.has_agent() && !node.seen && overview.vitals.last_look)
    overview.unknown_agents.push_back(node.name);
}

// "N04.cluster" gives "n4".
std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char c : short_host_name(name)) {
    if (c != '0' || (!plain.empty() && is_digit(plain.back()))) plain += c;
  }
  return plain;
}

std::string digits_of(std::string text) {
  std::erase_if(text, [](char c) { return !is_digit(c); });
  return text;
}

}  // namespace

std::string_view state_of(const Node& node) {
  if (node.blocked) return "faulty";
  if (!is_settled(name_of(node.phase))) return name_of(node.phase);
  if (node.maintenance || (node.seen && !node.seen->maintenance.empty())) return "maintenance";
  if (node.seen && !node.seen->up) return "down";
  if (node.seen && !node.seen->others_hold.empty()) return "drained";
  if (node.agent_lost || (node.report && node.report->status == Status::kUnknown)) return "unknown";
  return name_of(node.phase);
}

Overview overview_of(const Engine& engine) {
  Overview overview;
  engine.read([&](const Fleet& fleet, const Vitals& vitals) {
    overview.enforcing = fleet.policy().enforce;
    overview.capacity = fleet.capacity();
    overview.incidents = fleet.state().incidents;
    overview.vitals = {.started = vitals.started,
                       .scheduler = vitals.scheduler,
                       .last_look = vitals.last_look,
                       .scheduler_error = vitals.scheduler_error,
                       .inventory_error = vitals.inventory_error,
                       .store_error = vitals.store_error,
                       .publish_error = vitals.publish_error,
                       .reports = vitals.reports,
                       .store_failures = vitals.store_failures,
                       .scheduler_failures = vitals.scheduler_failures};
    for (const auto& [name, node] : fleet.state().nodes) count(node, overview);
  });
  return overview;
}

std::vector<std::string> unmatched_lines(const std::vector<std::string>& unknown_agents,
                                         const std::vector<std::string>& agentless_nodes) {
  std::vector<std::string> lines;
  if (const std::size_t agents = unknown_agents.size(); agents > 0)
    lines.push_back(fmt::format("{} {} unknown to the scheduler: {}", counted(agents, "agent"),
                                agents == 1 ? "is" : "are", folded(unknown_agents)));
  if (const std::size_t nodes = agentless_nodes.size(); nodes > 0)
    lines.push_back(fmt::format("{} {} no agent: {}", counted(nodes, "node"), nodes == 1 ? "has" : "have",
                                folded(agentless_nodes)));
  return lines;
}

// One with another number is a neighbour, and no likely meaning.
std::string no_such_node_text(const Fleet& fleet, std::string_view name) {
  const std::string plain = plain_name(name);
  const std::string digits = digits_of(plain);
  std::map<std::string, std::string> by_plain_name;
  for (const auto& entry : fleet.state().nodes) {
    if (std::string other = plain_name(entry.first); digits_of(other) == digits)
      by_plain_name.emplace(std::move(other), entry.first);
  }
  std::vector<std::string_view> known;
  known.reserve(by_plain_name.size());
  for (const auto& entry : by_plain_name) known.emplace_back(entry.first);
  const auto near = near_spellings(plain, known, 1);
  return fmt::format(R"(there is no node "{:.80}"{})", name,
                     near.empty() ? "; `backstay node list` shows those whose agents have reported"
                                  : fmt::format(R"(; did you mean "{}"?)", by_plain_name.at(near.front())));
}

std::optional<NodeCopy> copy_of_node(const Engine& engine, std::string_view name) {
  std::optional<NodeCopy> copy;
  engine.read([&](const Fleet& fleet, const Vitals& vitals) {
    const Node* node = fleet.find(name);
    if (node == nullptr) node = engine::Roster(fleet).find(fleet, std::string(name));
    if (node != nullptr) copy = copy_of(*node, vitals);
  });
  return copy;
}

void each_node(const Engine& engine, std::string after, const std::function<bool(const NodeCopy&)>& take) {
  for (std::vector<NodeCopy> some;; some.clear()) {
    engine.read([&](const Fleet& fleet, const Vitals& vitals) {
      const Nodes& nodes = fleet.state().nodes;
      for (auto at = nodes.upper_bound(after); at != nodes.end() && some.size() < kNodesAtOnce; ++at)
        some.push_back(copy_of(at->second, vitals));
    });
    if (!std::ranges::all_of(some, take) || some.size() < kNodesAtOnce) return;
    after = some.back().node.name;
  }
}

Result<std::uint64_t> newest_audit_id(const Store& store) {
  const auto newest = store.audit({.most = 1});
  if (!newest) return fail(newest.error());
  return newest->empty() ? 0 : newest->front().id;
}

Result<void> follow_audit(const Store& store, std::uint64_t& cursor,
                          const std::function<void(const AuditRecord&)>& take) {
  for (int page = 0; page < kMostPages; ++page) {
    const auto records = store.audit({.after = cursor, .most = kRecordsAtOnce, .newest_first = false});
    if (!records) return fail(records.error());
    for (const AuditRecord& record : *records) {
      take(record);
      cursor = record.id;
    }
    if (records->size() < kRecordsAtOnce) break;
  }
  return {};
}

}  // namespace backstay::fleet
