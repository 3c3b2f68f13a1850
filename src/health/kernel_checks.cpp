#include "health/kernel_checks.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/text.h"
#include "health/injected.h"
#include "health/kernel_events.h"
#include "health/kernel_keys.h"
#include "health/kernel_limits.h"

namespace backstay::health::kernel {
namespace {

using namespace std::chrono_literals;

// In the order of Topic.
constexpr std::array<std::string_view, 5> kNothing{"no GPU error", "no NVSwitch or NVLink error",
                                                   "no PCIe error", "no processor or memory error",
                                                   "no other fault"};

const Reading* log_in(const Readings& readings) {
  const auto logs = readings.all(kLogKind);
  return logs.empty() ? nullptr : logs.front();
}

std::string lines_of(const Reading& log) {
  return fmt::format("{} of {}", counted(log.count(kLines).value_or(0), "line"), log.id);
}

Topic topic_of(const Reading& event) {
  const std::string_view glyph = event.text(kGlyph);
  const auto category = parse_category(event.text(kCategory));
  if (event.text(kCode).starts_with("Xid ")) return Topic::kXid;
  if (event.text(kCode).starts_with("SXid ") || category == Category::kNvlink) return Topic::kNvswitch;
  if (glyph.starts_with("gpu.")) return Topic::kXid;
  if (category == Category::kPcie) return Topic::kPcie;
  const bool is_from_firmware = glyph.starts_with("host.") && glyph.ends_with("_error");
  if (category == Category::kCpu || category == Category::kHostMemory || is_from_firmware)
    return Topic::kMachineCheck;
  return Topic::kOther;
}

// A follow-up line stands for an event only if the line that it follows is missing.
void settle_follow_ups(std::vector<Event>& events) {
  std::vector<Event> kept;
  for (const Event& event : events) {
    const auto is_its_event = [&](const Event& other) {
      const bool is_near = other.count > 0 && event.last >= other.first - 5s && event.last <= other.last + 5s;
      return is_near && (event.code.empty() || event.component == other.component);
    };
    if (event.count == 0 && std::ranges::any_of(events, is_its_event)) continue;
    kept.push_back(event);
    kept.back().count = std::max<std::uint64_t>(event.count, 1);
  }
  events = std::move(kept);
}

// Lines that bear no mark are folded with real ones, so all their times that are known must be explained.
void mark_explained(std::vector<Event>& events, const Readings& readings) {
  if (events.empty()) return;
  const Injections injections(readings);
  for (Event& event : events) {
    const Finding subject{.component = event.component, .glyph = event.glyph.name};
    const auto is_explained = [&](Time time) { return injections.explain(subject, time); };
    event.is_marked |= is_explained(event.first) && is_explained(event.last) &&
                       std::ranges::all_of(event.recent, is_explained, &Event::Hour::last);
  }
}

std::vector<Event> current_events(const Case& evidence, const Reading& log, Topic topic) {
  std::vector<Event> events;
  for (const Reading* reading : evidence.readings.all(kEventKind)) {
    if (topic_of(*reading) != topic) continue;
    auto event = Event::from(*reading);
    if (!event || event->last < evidence.readings.since.value_or(Time::min())) continue;
    if (event->impact() == Impact::kFails || log.time - event->last <= evidence.config.time(kEventAge))
      events.push_back(*std::move(event));
  }
  settle_follow_ups(events);
  mark_explained(events, evidence.readings);
  return events;
}

struct Verdict {
  const Event* event = nullptr;
  Status status = Status::kHealthy;
  Status at_this_site = Status::kHealthy;
  std::uint64_t in_a_day = 0;  // of its glyph on its component, whatever the code

  // A cause says more than its symptoms, and the first more than those after it.
  auto weight() const {
    return std::tuple(at_this_site, !event->is_marked, event->impact(), event->glyph.role == Role::kCause,
                      event->glyph.severity, !event->code.empty(), -event->first.time_since_epoch());
  }
};

Verdict weigh(const Event& event, const std::vector<Event>& events, Time now, const Config& config) {
  Verdict verdict{.event = &event};
  const Impact impact = event.impact();
  if (impact == Impact::kByRate) {
    for (const Event& other : events) {
      if (other.is_marked && !event.is_marked) continue;
      if (other.component == event.component && other.glyph.name == event.glyph.name)
        verdict.in_a_day += other.recent.empty() ? other.count : other.count_since(now - kDay);
    }
    if (verdict.in_a_day >= event.glyph.limit) verdict.status = Status::kDegraded;
  }
  if (impact == Impact::kDegrades) verdict.status = Status::kDegraded;
  if (impact == Impact::kFails) verdict.status = Status::kFailed;
  verdict.at_this_site = verdict.status;
  if (const auto action = config.actions.find(event.glyph.name); action != config.actions.end()) {
    constexpr std::array kByResponse{Status::kSkipped, Status::kDegraded, Status::kFailed};
    verdict.at_this_site = kByResponse.at(static_cast<std::size_t>(action->second));
  }
  return verdict;
}

std::string name_and_count(const Event& event) {
  const std::string& name = event.code.empty() ? event.glyph.name : event.code;
  return event.count == 1 ? name : fmt::format("{} x {}", with_commas(event.count), name);
}

std::string others_in(const std::vector<Verdict>& verdicts) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (std::size_t i = 1; i < verdicts.size() && i <= kMostNamed; ++i)
    names.push_back(name_and_count(*verdicts[i].event));
  if (verdicts.size() > kMostNamed + 1)
    names.push_back(fmt::format("{} more", verdicts.size() - kMostNamed - 1));
  return names.empty() ? "" : "; also " + join(names, ", ");
}

// The verdicts of one component, the weightiest first.
Finding finding_of(const std::vector<Verdict>& verdicts, const Reading& log) {
  const Verdict& worst = verdicts.front();
  const Event& event = *worst.event;
  Finding finding{.status = worst.status,
                  .component = event.component,
                  .reading = counted(event.count, "time"),
                  .glyph = event.glyph.name,
                  .action = is_fault(worst.at_this_site) ? event.glyph.action : "",
                  .of_job = event.impact() == Impact::kJobs};
  finding.injected = event.is_marked && std::ranges::none_of(verdicts, [](const Verdict& one) {
                       return is_fault(one.at_this_site) && !one.event->is_marked;
                     });
  finding.detail = fmt::format("{}{}{}{}; {}: \"{}\"", event.code.empty() ? "" : event.code + ": ",
                               event.meaning, event.count > 1 ? ", " + finding.reading : "",
                               others_in(verdicts), event.place, event.quote);
  if (event.impact() == Impact::kByRate) {
    finding.reading = fmt::format("{} in a day", with_commas(worst.in_a_day));
    finding.limit = fmt::format("{} in a day", with_commas(event.glyph.limit));
  }
  if (!log.has(kUndated))
    finding.reading += ", last at " + format_time(std::chrono::floor<std::chrono::seconds>(event.last));
  return finding;
}

std::string left_out(const Case& evidence, Topic topic) {
  std::vector<Event> events;
  for (const Reading* reading : evidence.readings.all(kEarlierKind)) {
    auto event = Event::from(*reading);
    if (event && topic_of(*reading) == topic) events.push_back(*std::move(event));
  }
  if (events.empty()) return "";
  const Event worst =
      std::ranges::max(events, {}, [](const Event& event) { return Verdict{.event = &event}.weight(); });
  return fmt::format("; left out, since the node has rebooted: {}{}{} ({}){}", name_and_count(worst),
                     worst.component.empty() ? "" : " on ", worst.component, worst.place,
                     events.size() > 1 ? fmt::format(" and {} more", events.size() - 1) : "");
}

std::string why_unread(const Reading& log) {
  return log.has(kMessage) ? std::string(log.text(kMessage)) : "the kernel log has not been read to its end";
}

}  // namespace

Findings judge_log(const Case& evidence) {
  const Reading* log = log_in(evidence.readings);
  if (log == nullptr) return {{.status = Status::kSkipped, .detail = "no kernel log was given"}};
  const std::string_view state = log->text(kState);
  const std::string why(log->text(kMessage));
  const std::string remedy =
      "Run as root, give a container /dev/kmsg and CAP_SYSLOG, or name a readable log "
      "with --kernel-log.";
  if (state == kClosed) return {{.status = Status::kSkipped, .detail = why, .action = remedy}};
  if (state == kBehind) {
    return {{.status = Status::kUnknown,
             .detail = fmt::format("only the first {} have been read", lines_of(*log)),
             .action = "The agent catches up by itself. For a check, give a longer --timeout."}};
  }
  if (state != kRead) return {{.status = Status::kUnknown, .detail = why, .action = remedy}};
  Finding finding{.status = Status::kHealthy,
                  .detail = "read " + lines_of(*log),
                  .reading = counted(log->count(kLines).value_or(0), "line")};
  const auto last_lost = log->when(kLastLost);
  if (!last_lost || *last_lost < evidence.readings.since.value_or(Time::min())) return {finding};
  finding.detail += fmt::format(", but the kernel overwrote {} before they were read",
                                counted(log->count(kLost).value_or(0), "record"));
  if (log->time - *last_lost < evidence.config.time(kGapAge)) {
    finding.status = Status::kUnknown;
    finding.action = "Find what floods the log, or boot with a larger log_buf_len.";
  }
  return {finding};
}

Findings judge_events(const Case& evidence, Topic topic) {
  const Reading* log = log_in(evidence.readings);
  if (log == nullptr) return {{.status = Status::kSkipped, .detail = "no kernel log was given"}};
  const std::vector<Event> events = current_events(evidence, *log, topic);
  // The remedy is kernel.log's to give, once.
  if (events.empty() && log->text(kState) != kRead)
    return {{.status = Status::kSkipped, .detail = why_unread(*log)}};
  if (events.empty()) {
    return {{.status = Status::kHealthy,
             .detail = fmt::format("{} in {}{}", kNothing.at(static_cast<std::size_t>(topic)), lines_of(*log),
                                   left_out(evidence, topic))}};
  }
  std::map<std::string_view, std::vector<Verdict>> by_component;
  for (const Event& event : events)
    by_component[event.component].push_back(weigh(event, events, log->time, evidence.config));
  Findings findings;
  for (auto& [component, verdicts] : by_component) {
    std::ranges::stable_sort(verdicts, std::greater(), &Verdict::weight);
    findings.push_back(finding_of(verdicts, *log));
  }
  return findings;
}

}  // namespace backstay::health::kernel
