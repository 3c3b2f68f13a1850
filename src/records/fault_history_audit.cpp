#include "records/fault_history_audit.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "logs/stamps.h"
#include "records/readings_json.h"

namespace backstay {
namespace {

// An agent's buffered reports all arrive within this.
constexpr std::chrono::minutes kOneDelivery{1};
// A site's own checks may drain a node for the same fault just before its agent reports it.
constexpr std::chrono::minutes kRaceToDrain{10};

bool is_fit_phase(std::string_view phase) {
  return phase == "healthy" || phase == "probation" || phase == "spare";
}
bool is_serving_phase(std::string_view phase) {
  return is_fit_phase(phase) || phase == "new" || phase == "suspect";
}

// When the agent saw a fault that it could not report at the time.
std::optional<Time> seen_earlier(const AuditEntry& entry) {
  Scanner scanner{entry.text};
  const auto stamp = scanner.skip("reported late, from ") ? scan_iso_stamp(scanner) : std::nullopt;
  return stamp ? std::optional(std::min(stamp->time, entry.time)) : std::nullopt;
}

// The faults of one node.
class AuditFollower {
 public:
  void follow(const AuditEntry& entry) {
    if (!entry.from.empty() && !last_) exposed_ = is_serving_phase(entry.from);
    last_ = entry.time;
    follow_suspension(entry);
    // The record of a return still carries the evidence of the case that it closes.
    if (is_fit_phase(entry.to)) {
      end_fault(entry.time);
    } else if (entry.failure && exposed_ && !is_open() && !(excused_from_ && entry.time >= *excused_from_)) {
      start_fault(entry);
    }
    if (!entry.to.empty()) follow_phase(entry);
  }

  // One that the controller has forgotten will never return, and no longer counts as down.
  void leave() { end_fault(last_.value_or(Time())); }

  std::vector<FaultHistory::Fault> faults;

 private:
  bool is_open() const { return !faults.empty() && !faults.back().end; }

  void end_fault(Time time) {
    if (is_open()) faults.back().end = std::max(time, faults.back().start);
  }

  void start_fault(const AuditEntry& entry) {
    const auto earlier = seen_earlier(entry);
    if (!(late_at_ && entry.time - *late_at_ <= kOneDelivery))
      faults.push_back({.start = earlier.value_or(entry.time), .kind = entry.failure.value_or("")});
    // A late fault is over unless the agent's latest report, which comes next, has it too.
    late_at_ = earlier ? std::optional(entry.time) : std::nullopt;
    faults.back().end = late_at_;
  }

  void follow_phase(const AuditEntry& entry) {
    // A retest that a job asked for may confirm the fault that stopped that job.
    exposed_ = is_serving_phase(entry.to) || (entry.to == "retest" && complained_);
    complained_ = entry.to == "suspect" && !entry.has_evidence;
  }

  void follow_suspension(const AuditEntry& entry) {
    if (entry.text == "action goes on") excused_from_.reset();
    if (entry.text.starts_with("action is suspended; maintenance")) excused_from_ = entry.time;
    if (entry.text.starts_with("action is suspended; someone else"))
      excused_from_ = entry.time + kRaceToDrain;
  }

  bool exposed_ = true;  // a fault now could stop a job
  bool complained_ = false;
  std::optional<Time> excused_from_;
  std::optional<Time> late_at_;
  std::optional<Time> last_;
};

// Retention spares the records of open incidents, so only those of phases tell where it has cut.
Time start_of_audit(std::span<const AuditEntry> entries, Time now) {
  const auto first = std::ranges::find_if(entries, [](const AuditEntry& entry) { return !entry.to.empty(); });
  return first == entries.end() ? now : first->time;
}

void warn_of_silences(std::span<const AuditEntry> entries, FaultHistory& history) {
  const auto silences = std::ranges::count(entries, "its agent has stopped reporting", &AuditEntry::text);
  if (silences == 0) return;
  history.warnings.push_back(
      fmt::format("an agent fell silent {}; the audit cannot tell whether its node had died, so that is not "
                  "counted as a fault",
                  counted(silences, "time")));
}

}  // namespace

Result<AuditEntry> audit_entry_from(const Json& record) {
  const auto id = parse_u64(record["id"].text);
  if (!id) return fail("a record has no \"id\"");
  const auto time = health::time_from(record["time"]);
  if (!time) return fail("record {}: {}", *id, time.error().message);
  const auto& evidence = record["evidence"].items;
  const auto fatal = std::ranges::find_if(evidence, [](const Json& finding) {
    return finding["status"].text == "failed" && finding["injected"].text != "true" &&
           finding["subject"].text != "job";
  });
  AuditEntry entry{*id,
                   *time,
                   record["node"].text,
                   record["from"].text,
                   record["to"].text,
                   record["text"].text.substr(0, 64),
                   !evidence.empty()};
  if (fatal != evidence.end()) entry.failure = (*fatal)[fatal->has("glyph") ? "glyph" : "name"].text;
  return entry;
}

FaultHistory history_of_audit(std::span<const AuditEntry> entries, const std::set<std::string>& present,
                              Time now) {
  std::map<std::string, AuditFollower> followers;
  for (const AuditEntry& entry : entries) {
    if (!entry.node.empty()) followers[entry.node].follow(entry);
  }
  FaultHistory history{.start = start_of_audit(entries, now), .end = now};
  for (auto& [name, follower] : followers) {
    if (!present.contains(name)) follower.leave();
    std::erase_if(follower.faults,
                  [&](const auto& fault) { return fault.start < history.start || fault.start > now; });
    if (follower.faults.empty()) continue;
    for (const auto& fault : follower.faults) history.faults.emplace_back(fault).node = history.names.size();
    history.names.push_back(name);
  }
  std::ranges::stable_sort(history.faults, {}, &FaultHistory::Fault::start);
  warn_of_silences(entries, history);
  return history;
}

}  // namespace backstay
