#include "records/fault_history_events.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/table.h"

namespace backstay {
namespace {

void sort_events(std::vector<FaultEvent>& events) {
  std::ranges::stable_sort(events, {},
                           [](const FaultEvent& one) { return std::pair(one.time, !one.starts); });
}

// Sees all the events of one node, and then follows them in order.
class LooseNode {
 public:
  void preview(const FaultEvent& event) {
    (event.starts ? start_reasons_ : end_reasons_).insert(heading_key(event.type));
    if (!event.starts) end_times_.insert(event.time);
    unended_ += event.starts ? 1 : -1;
  }

  bool has_spare_ends() const { return unended_ < 0; }

  // Whether it is a new fault.
  bool start(const FaultEvent& event, bool may_nest) {
    const std::string reason = heading_key(event.type);
    const bool is_named =
        !reason.empty() && end_reasons_.contains(reason) && std::ranges::count(open_, reason) == 0;
    const bool is_new = open_.empty() || is_named || (may_nest && unended_ <= 0) ||
                        (open_.size() == 1 && end_times_.contains(event.time));
    if (is_new) open_.push_back(reason);
    return is_new;
  }

  void end(FaultEvent& event) {
    if (!start_reasons_.contains(heading_key(event.type))) event.type.clear();
    const auto found = event.type.empty() ? open_.begin() : std::ranges::find(open_, heading_key(event.type));
    if (found != open_.end()) open_.erase(found);
  }

 private:
  std::set<std::string> start_reasons_, end_reasons_;
  std::set<Time> end_times_;
  std::ptrdiff_t unended_ = 0;
  std::deque<std::string> open_;  // their reasons, oldest first
};

}  // namespace

bool events_alternate(std::vector<FaultEvent> events) {
  sort_events(events);
  std::map<std::string, bool> is_down;
  std::size_t paired = 0;
  for (const FaultEvent& event : events) {
    if (std::exchange(is_down[event.node], event.starts) && !event.starts) paired += 2;
  }
  return 3 * paired >= 2 * events.size();
}

FaultHistory history_of_loose_events(std::vector<FaultEvent> events, bool may_nest) {
  sort_events(events);
  std::map<std::string, LooseNode> nodes;
  for (const FaultEvent& event : events) nodes[event.node].preview(event);
  // A log that repeats states repeats "up" too.
  may_nest =
      may_nest || std::ranges::none_of(nodes, [](const auto& node) { return node.second.has_spare_ends(); });
  std::vector<FaultEvent> kept;
  for (FaultEvent& event : events) {
    if (!event.starts) nodes[event.node].end(event);
    if (!event.starts || nodes[event.node].start(event, may_nest)) kept.push_back(event);
  }
  FaultHistory history = history_of_events(kept);
  if (kept.size() == events.size()) return history;
  history.end = events.back().time;
  history.warnings.push_back(fmt::format("left out {} on a node that was already down",
                                         counted(events.size() - kept.size(), "start")));
  return history;
}

}  // namespace backstay
