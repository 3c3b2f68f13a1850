#include "records/fault_history_trace.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.h"
#include "formats/json.h"
#include "formats/table.h"

namespace backstay {
namespace {

constexpr double kLastTraceDay = 3660;

std::string fault_type_of(const Json& type) {
  std::vector<std::string> parts;
  for (const auto* key : {"Level", "Class", "Desc"}) {
    if (type.has(key)) parts.push_back(type[key].text);
  }
  return parts.empty() ? type.text : join(parts, ": ");
}

Result<FaultEvent> fault_event_from(const Json& object) {
  const std::string& node = object["node_id"].text;
  if (node.empty()) return fail("expected a \"node_id\"");
  const auto day = parse_double(object["event_time"].text);
  if (!day || !(*day >= 0 && *day <= kLastTraceDay)) {
    return fail("expected an \"event_time\" of 0 to {} days, found \"{:.40}\"", kLastTraceDay,
                object["event_time"].text);
  }
  const std::string& kind = object["event_type"].text;
  if (kind != "fault_start" && kind != "fault_end") {
    return fail("expected the \"event_type\" fault_start or fault_end, found \"{:.40}\"", kind);
  }
  const Time time(
      std::chrono::round<Duration>(std::chrono::duration<double, std::chrono::days::period>(*day)));
  return FaultEvent{time, node, kind == "fault_start", fault_type_of(object["fault_type"])};
}

class EventPairer {
 public:
  void start(const FaultEvent& event) {
    const auto [found, is_new] = nodes_.try_emplace(event.node, NodeEvents{.place = history.names.size()});
    if (is_new) history.names.push_back(event.node);
    found->second.open[heading_key(event.type)].push_back(history.faults.size());
    history.faults.push_back({.node = found->second.place, .start = event.time, .kind = event.type});
  }

  // Whether it had started.
  bool end(const FaultEvent& event) {
    const auto node = nodes_.find(event.node);
    if (node == nodes_.end()) return false;
    auto& open = node->second.open;
    const auto oldest = [](const auto& entry) { return entry.second.front(); };
    const auto found =
        event.type.empty() ? std::ranges::min_element(open, {}, oldest) : open.find(heading_key(event.type));
    if (found == open.end()) return false;
    history.faults[found->second.front()].end = event.time;
    found->second.pop_front();
    if (found->second.empty()) open.erase(found);
    return true;
  }

  FaultHistory history;

 private:
  struct NodeEvents {
    std::size_t place = 0;
    std::map<std::string, std::deque<std::size_t>> open;  // places of faults, by type in any spelling
  };

  std::map<std::string, NodeEvents> nodes_;
};

}  // namespace

Result<std::vector<FaultEvent>> parse_fault_trace(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return fail(json.error());
  if (json->kind != Json::Kind::kArray || json->items.empty()) return fail("expected a list of events");
  std::vector<FaultEvent> events;
  for (const Json& item : json->items) {
    auto event = fault_event_from(item);
    if (!event) return fail("event {}: {}", events.size() + 1, event.error().message);
    events.push_back(std::move(*event));
  }
  std::ranges::stable_sort(events, {}, &FaultEvent::time);
  return events;
}

FaultHistory history_of_events(std::span<const FaultEvent> events) {
  if (events.empty()) return {};
  // At one instant starts come first, so that a fault of no length is found in a list of any order.
  std::vector<FaultEvent> ordered(events.begin(), events.end());
  std::ranges::stable_sort(ordered, {},
                           [](const FaultEvent& event) { return std::pair(event.time, !event.starts); });
  EventPairer pairer;
  std::size_t strays = 0;
  for (const FaultEvent& event : ordered) {
    if (event.starts) pairer.start(event);
    if (!event.starts && !pairer.end(event)) ++strays;
  }
  FaultHistory& history = pairer.history;
  history.start = events.front().time;
  history.end = events.back().time;
  history.has_ends =
      std::ranges::any_of(history.faults, [](const auto& fault) { return fault.end.has_value(); });
  if (strays > 0)
    history.warnings.push_back(fmt::format("left out {} with no start", counted(strays, "end")));
  return std::move(history);
}

}  // namespace backstay
