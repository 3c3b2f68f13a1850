#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "formats/json.h"
#include "os/interrupt.h"
#include "records/fault_history.h"
#include "records/fault_history_audit.h"
#include "records/readings_json.h"

namespace backstay {
namespace {

constexpr std::size_t kMostAuditEntries = 5'000'000;
constexpr std::size_t kMostListedNodes = 1'000'000;

// The pauses add up to 20 s. The first is as long as the controller takes to allow another read.
Result<std::string> get_when_allowed(fleet::ControllerClient& client, const std::string& target) {
  for (Duration pause = std::chrono::milliseconds(20);; pause *= 2) {
    auto body = client.get(target);
    const bool is_busy = client.last_status() == 429 || client.last_status() == 503;
    if (!is_busy || pause > std::chrono::seconds(15) || interrupted()) return body;
    pause_for(pause);
  }
}

Result<Json> get_document(fleet::ControllerClient& client, const std::string& route,
                          std::string_view schema) {
  const auto body = get_when_allowed(client, "/api/v1/" + route);
  if (!body) return fail(body.error());
  auto json = parse_json(*body);
  if (!json || (*json)["schema"].text != schema)
    return fail("{} did not answer with {}", client.url(), schema);
  return json;
}

// Both lists go on from `after`, until there is no `next`.
Result<void> for_each_page(fleet::ControllerClient& client, const std::string& route, std::string_view schema,
                           std::string after, const std::function<Result<void>(const Json&)>& take) {
  for (;;) {
    const auto page =
        get_document(client, after.empty() ? route : fmt::format("{}&after={}", route, after), schema);
    if (!page) return fail(page.error());
    if (auto taken = take(*page); !taken) return fail("{}: {}", client.url(), taken.error().message);
    if (!page->has("next") || (*page)["next"].text == after) return {};
    after = (*page)["next"].text;
  }
}

struct ListedFleet {
  std::set<std::string> names;
  std::size_t watched = 0;  // a node that has never had an agent can show no fault
  Time time;
};

Result<void> add_listed_nodes(const Json& page, ListedFleet& fleet) {
  const auto time = health::time_from(page["time"]);
  if (!time) return fail(time.error());
  fleet.time = *time;
  for (const Json& node : page["nodes"].items) {
    if (fleet.names.insert(node["name"].text).second && node.has("status")) ++fleet.watched;
  }
  if (fleet.names.size() > kMostListedNodes)
    return fail("it lists more than {}", counted(kMostListedNodes, "node"));
  return {};
}

// The kinds are fetched in turn, so what comes after `until` would be there for only some.
Result<void> add_audit_entries(const Json& page, Time until, std::vector<AuditEntry>& entries) {
  for (const Json& record : page["records"].items) {
    auto entry = audit_entry_from(record);
    if (!entry) return fail(entry.error());
    if (entry->time <= until) entries.push_back(std::move(*entry));
  }
  if (entries.size() > kMostAuditEntries)
    return fail("its audit has more than {}", counted(kMostAuditEntries, "record"));
  return {};
}

}  // namespace

Result<FaultHistory> fetch_fault_history(fleet::ControllerClient& client) {
  ListedFleet fleet;
  const auto add_nodes = [&](const Json& page) { return add_listed_nodes(page, fleet); };
  if (auto read = for_each_page(client, "nodes?limit=1000", "backstay.nodes/1", "", add_nodes); !read)
    return fail(read.error());
  std::vector<AuditEntry> entries;
  const auto add_entries = [&](const Json& page) { return add_audit_entries(page, fleet.time, entries); };
  for (const auto* kind : {"phase", "fault", "note", "suspension", "order"}) {
    const std::string route = fmt::format("audit?limit=1000&kind={}", kind);
    if (auto read = for_each_page(client, route, "backstay.audit/1", "0", add_entries); !read)
      return fail(read.error());
  }
  std::ranges::sort(entries, {}, &AuditEntry::id);
  FaultHistory history = history_of_audit(entries, fleet.names, fleet.time);
  if (fleet.watched == 0 || history.end <= history.start)
    return fail("the controller at {} has no history yet: no agent has reported to it", client.url());
  history.nodes = std::max(fleet.watched, history.names.size());
  return history;
}

}  // namespace backstay
