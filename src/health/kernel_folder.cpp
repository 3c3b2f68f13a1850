#include "health/kernel_folder.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/classify.h"
#include "health/kernel_keys.h"
#include "health/kernel_limits.h"
#include "logs/injected_line.h"
#include "os/live_log.h"

namespace backstay::health::kernel {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxShapes = 2048;
constexpr Duration kClockError = 2h;  // more than summer time's

bool names_driver(const Match& match) {
  return std::ranges::any_of(match.facts, [](const auto& fact) { return fact.first == "driver"; });
}

// A syslog also has what guests and containers print as they start.
bool is_kernels(const Record& record) {
  return record.program.empty() || record.program.starts_with("kernel");
}

}  // namespace

bool is_boot_marker(std::string_view line) {
  return line == "-- Reboot --" || (line.starts_with("-- Boot ") && line.ends_with(" --"));
}

Folder::Folder(const Catalog& catalog, const Config& config, std::string file)
    : catalog_(catalog), config_(config), file_(std::move(file)), noise_(config.time(kQuietTime)) {}

void Folder::add(const Record& record, Time time, bool may_reboot) {
  if (!record.repeats_previous) marked_message_ = has_injection_mark(record.message) ? record.message : "";
  // "last message repeated" has no mark of its own.
  const std::string_view text = marked_message_.empty() ? record.message : marked_message_;
  const Sighting sighting{.time = time, .text = text, .file = file_, .line = record.line.number};
  auto match = record.repeats_previous ? previous_ : classify(record);
  if (match && match->glyph->name == "host.kernel_start" && !is_kernels(record)) match.reset();
  likeness_.add(record);
  if (match && match->glyph->subject == Subject::kHost) likeness_.confirm();
  if (match || is_kernels(record))
    follow_boots(record, time, match && match->glyph->name == "host.kernel_start", may_reboot);
  last_ = time;
  if (match) {
    if (!record.repeats_previous) match->count *= record.count;
    if (record.repeats_previous) match->count = record.count;
    // AER tells of one error twice: the root port says that it was received, and the device what it was.
    if (previous_announces_ && previous_ && previous_->glyph == match->glyph &&
        contains(record.message, "PCIe Bus Error"))
      match->detail = true;
  }
  previous_.reset();
  has_news_ |= noise_.hear_fabric_manager(sighting, events_);
  add_link_change(record, sighting);
  if (match) add_match(*std::move(match), sighting, record.uptime);
  previous_announces_ = previous_ && contains(record.message, " received");
}

std::optional<Match> Folder::classify(const Record& record) {
  const std::string_view shape = shaper_.shape(record.message);
  if (candidates_.size() >= kMaxShapes) candidates_.clear();
  const auto [found, is_new] = candidates_.try_emplace(hash_text(shape));
  if (is_new) found->second = catalog_.candidates(shape);
  return backstay::classify(catalog_, record, found->second);
}

bool Folder::steps_back(const Record& record) {
  if (!record.uptime || !is_kernels(record)) return false;
  const auto before = std::exchange(uptime_, record.uptime);
  // Where there is no other clock the reader has decided: it knows that pstore's parts come in any order.
  const bool is_same_boot = std::exchange(section_, record.section) == record.section;
  if (record.clock == Clock::kUptime && is_same_boot) return false;
  return before && *record.uptime < *before - 10s;
}

void Folder::follow_boots(const Record& record, Time time, bool is_banner, bool may_reboot) {
  // The ring holds one boot of one host, whatever a program writes into it.
  if (file_ == kKernelRingPath) return;
  const bool boots = (steps_back(record) && may_reboot) || is_banner;
  if (!hosts_.follow(record, boots, events_) || !boots) return;
  // A boot ends no later fault, as where an older file was appended. But it may itself set the clock back.
  const Time until = (is_banner ? std::max(time, last_) : time) + kClockError;
  start_boot(record.clock >= Clock::kNoYear && may_reboot ? until : Time::max());
}

std::string Folder::why_no_log() const {
  if (file_ == kKernelRingPath || !likeness_.is_unlike()) return "";
  return "not a kernel log; give the output of dmesg or journalctl -k, or a syslog";
}

std::string Folder::take_why_no_single_host() {
  const std::string names = hosts_.take_clash();
  if (names.empty()) return "";
  return fmt::format("holds lines of several hosts, such as {}; give one host's, or use `backstay diagnose`",
                     names);
}

void Folder::mark_boot() {
  hosts_.allow_any();
  start_boot(Time::max());
}

void Folder::start_boot(Time until) {
  Events faults;
  has_news_ |= events_.forget_if([&](const Event& event) {
    if (event.last > until && !event.is_carried) return false;
    if (event.is_fault()) faults.restore(event);
    return true;
  });
  if (faults.has_fault()) earlier_ = std::move(faults);
  outages_ = {};
  noise_ = Noise(noise_.quiet_time());
}

void Folder::add_match(Match match, const Sighting& sighting, std::optional<Duration> uptime) {
  const Glyph& glyph = *match.glyph;
  if (glyph.name == "host.kernel_start") return noise_.boot(sighting.time);
  if (glyph.name == "host.os_shutdown") {
    outages_.forget_after(sighting.time - noise_.quiet_time());
    has_news_ |= noise_.shutdown(sighting.time, events_);
  }
  if (names_driver(match)) noise_.driver_loaded(sighting.time);
  if (match.cleared) return add_recovery(match);
  const auto action = config_.actions.find(glyph.name);
  const bool raised = action != config_.actions.end() && action->second != Response::kIgnore;
  const bool matters = glyph.subject == Subject::kHost && glyph.severity != Severity::kInfo;
  if ((!matters && !raised) || sighting.time < since_ || noise_.covers(match, sighting.time, uptime)) return;
  has_news_ |= events_.add(match, sighting, raised);
  previous_ = std::move(match);
}

void Folder::add_recovery(const Match& match) {
  // The driver no longer asks for anything to be done about this GPU, so it has been reset.
  const bool is_reset = match.glyph->name == "gpu.recovery";
  const bool forgot = events_.forget_if([&](const Event& event) {
    const bool is_gpus = event.code.starts_with("Xid ") || event.glyph.name.starts_with("gpu.");
    return event.component == match.component &&
           (event.glyph.name == match.glyph->name || (is_reset && is_gpus));
  });
  has_news_ |= forgot;
}

void Folder::add_link_change(const Record& record, const Sighting& sighting) {
  const auto change = LinkChange::in(record.message);
  if (!change || sighting.time < since_) return;
  if (!change->up && (noise_.is_rebooting(sighting.time) || noise_.is_resetting())) return;
  std::optional<Time> stamp;
  if (record.clock != Clock::kNone) stamp = record.uptime ? Time(*record.uptime) : record.time;
  has_news_ |= outages_.add(*change, sighting, stamp);
}

void Folder::forget_before(Time time) {
  if (std::exchange(since_, time) == time) return;
  events_.forget_before(time);
  earlier_.forget_before(time);
  outages_.forget_before(time);
  has_news_ = true;
}

void Folder::shift(Duration by) {
  events_.shift(by);
  earlier_.shift(by);
  outages_.shift(by);
  noise_.shift(by);
}

std::vector<Reading> Folder::write(Reading log) {
  const Time now = log.time;
  const Time oldest = now - std::max(kDay, config_.time(kEventAge));
  events_.forget_if(
      [&](const Event& event) { return event.last < oldest && event.impact() != Impact::kFails; });
  noise_.save(log);
  std::vector<Reading> readings{std::move(log)};
  events_.write(kEventKind, now, readings);
  earlier_.write(kEarlierKind, now, readings);
  outages_.write(now, readings);
  has_news_ = false;
  return readings;
}

void Folder::restore(const Reading& log, const Readings& remembered) {
  noise_.restore(log);
  if (log.count(kLines).value_or(0) > 0) likeness_.confirm();
  for (const Reading* reading : remembered.all(kEarlierKind)) {
    if (auto event = Event::from(*reading)) earlier_.restore(*std::move(event));
  }
  for (const Reading* reading : remembered.all(kEventKind)) {
    if (auto event = Event::from(*reading)) events_.restore(*std::move(event));
  }
  for (const Reading* reading : remembered.all(kOutageKind)) outages_.restore(*reading);
}

void Folder::carry(const Readings& remembered) {
  for (const Reading* reading : remembered.all(kEventKind)) {
    auto event = Event::from(*reading);
    if (!event) continue;
    event->is_carried = true;
    events_.restore(*std::move(event));
  }
}

}  // namespace backstay::health::kernel
