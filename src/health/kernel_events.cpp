#include "health/kernel_events.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/unicode.h"
#include "health/kernel_keys.h"
#include "logs/injected_line.h"

namespace backstay::health::kernel {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxOfOneGlyph = 32;
constexpr std::size_t kMaxEvents = 160;  // beyond this, only what fails a node is told apart
constexpr std::size_t kMaxHours = 25;
constexpr std::size_t kMaxNameBytes = 80;
constexpr std::size_t kMaxQuoteBytes = 240;
constexpr std::uint64_t kMaxCountOfALine = 1'000'000'000;  // so that no sum wraps
constexpr std::string_view kOthers = "others";

std::string quote_of(std::string_view text) {
  return printable(text.substr(0, kMaxQuoteBytes)) + (text.size() > kMaxQuoteBytes ? "..." : "");
}

template <typename Enum>
Enum parse_name(std::span<const std::string_view> names, std::string_view name, Enum otherwise) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? otherwise : static_cast<Enum>(found - names.begin());
}

std::vector<Event::Hour> parse_hours(std::string_view text) {
  std::vector<Event::Hour> hours;
  for (const std::string_view hour : split(text, ' ')) {
    const auto colon = hour.find(':');
    const auto last = Reading().set(kLast, hour.substr(0, colon)).when(kLast);
    const auto count = parse_u64(hour.substr(colon + 1));
    if (last && count) hours.push_back({*last, *count});
  }
  return hours;
}

void count_at(Time time, std::uint64_t count, Event& event) {
  const auto hour_of = [](Time of) { return std::chrono::floor<std::chrono::hours>(of); };
  event.count += count;
  if (event.recent.empty() || hour_of(time) > hour_of(event.recent.back().last)) {
    if (event.recent.size() >= kMaxHours) event.recent.erase(event.recent.begin());
    event.recent.push_back({time, 0});
  }
  event.recent.back() = {std::max(time, event.recent.back().last), event.recent.back().count + count};
}

}  // namespace

std::uint64_t Event::count_since(Time time) const {
  std::uint64_t sum = 0;
  for (const Hour& hour : recent) sum += hour.last >= time ? hour.count : 0;
  return sum;
}

Reading Event::to_reading(std::string_view kind, Time now) const {
  std::vector<std::string> hours;
  hours.reserve(recent.size());
  for (const Hour& hour : recent)
    hours.push_back(fmt::format("{}:{}", hour.last.time_since_epoch().count(), hour.count));
  Reading reading{.kind = std::string(kind),
                  .id = fmt::format("{}|{}|{}{}", glyph.name, component, code, is_marked ? "|injected" : ""),
                  .time = now};
  reading.set(kGlyph, glyph.name).set(kComponent, component).set(kCode, code).set(kMeaning, meaning);
  reading.set(kQuote, quote).set(kPlace, place).set_count(kCount, count).set(kRecent, join(hours, " "));
  reading.set_time(kFirst, first).set_time(kLast, last);
  reading.set(kCategory, to_string(glyph.category)).set(kRole, to_string(glyph.role));
  reading.set(kSubject, kSubjectNames.at(static_cast<std::size_t>(glyph.subject)));
  reading.set(kSeverity, to_string(glyph.severity)).set(kAction, glyph.action);
  if (is_marked) reading.set_flag(kIsMarked, true);
  if (glyph.hardware) reading.set_flag(kHardware, *glyph.hardware);
  if (glyph.limit > 0) reading.set_count(kLimit, glyph.limit);
  return reading;
}

std::optional<Event> Event::from(const Reading& reading) {
  const auto first = reading.when(kFirst);
  const auto last = reading.when(kLast);
  if (!first || !last || !reading.has(kGlyph)) return std::nullopt;
  return Event{.glyph = {.name = std::string(reading.text(kGlyph)),
                         .category = parse_category(reading.text(kCategory)).value_or(Category::kUnknown),
                         .subject = parse_name(kSubjectNames, reading.text(kSubject), Subject::kHost),
                         .role = parse_name(kRoleNames, reading.text(kRole), Role::kCause),
                         .severity = parse_name(kSeverityNames, reading.text(kSeverity), Severity::kWarning),
                         .hardware = reading.flag(kHardware),
                         .limit = reading.count(kLimit).value_or(0),
                         .action = std::string(reading.text(kAction))},
               .component = std::string(reading.text(kComponent)),
               .code = std::string(reading.text(kCode)),
               .meaning = std::string(reading.text(kMeaning)),
               .quote = std::string(reading.text(kQuote)),
               .place = std::string(reading.text(kPlace)),
               .count = reading.count(kCount).value_or(0),
               .first = *first,
               .last = *last,
               .recent = parse_hours(reading.text(kRecent)),
               .is_marked = reading.flag(kIsMarked) == true};
}

bool Events::add(const Match& match, const Sighting& sighting, bool raised) {
  bool is_new = false;
  Event& event = event_for(match, sighting, is_new);
  const bool returns = is_new || sighting.time - event.last > 1min;
  event.last = std::max(event.last, sighting.time);
  const std::uint64_t before = event.count_since(sighting.time - kDay);
  const std::uint64_t count = match.detail ? 0 : std::min(match.count, kMaxCountOfALine);
  if (count > 0 && event.count == 0 && !is_new) {  // so far it had only follow-up lines
    event.quote = quote_of(sighting.text);
    event.place = sighting.place();
  }
  if (count > 0) count_at(sighting.time, count, event);
  const bool passes_limit = before < event.glyph.limit && before + count >= event.glyph.limit;
  return passes_limit || (returns && (raised || event.impact() >= Impact::kDegrades));
}

Event& Events::event_for(const Match& match, const Sighting& sighting, bool& is_new) {
  std::vector<Event>& events = by_glyph_[match.glyph->name];
  std::string_view component = std::string_view(match.component).substr(0, kMaxNameBytes);
  std::string_view code = std::string_view(match.code).substr(0, kMaxNameBytes);
  const bool is_marked = has_injection_mark(sighting.text);
  const auto is_it = [&](const Event& event) {
    return event.component == component && event.code == code && event.is_marked == is_marked;
  };
  const auto find = [&] {
    size_ -= std::erase_if(events, [&](const Event& event) { return event.is_carried && is_it(event); });
    return std::ranges::find_if(events, is_it);
  };
  if (const auto found = find(); found != events.end()) return *found;
  const Impact impact = impact_of(*match.glyph, code);
  const bool has_room = events.size() < kMaxOfOneGlyph && (size_ < kMaxEvents || impact == Impact::kFails);
  if (!has_room && !events.empty()) {
    component = kOthers;
    if (impact == impact_of(*match.glyph, "")) code = "";
    if (const auto found = find(); found != events.end()) return *found;
  }
  is_new = true;
  ++size_;
  const bool has_meaning = !match.meaning.empty() && code == match.code;
  return events.emplace_back(Event{.glyph = *match.glyph,
                                   .component = std::string(component),
                                   .code = std::string(code),
                                   .meaning = std::string(has_meaning ? match.meaning : match.glyph->summary),
                                   .quote = quote_of(sighting.text),
                                   .place = sighting.place(),
                                   .first = sighting.time,
                                   .last = sighting.time,
                                   .is_marked = is_marked});
}

void Events::restore(Event event) {
  std::vector<Event>& events = by_glyph_[event.glyph.name];
  events.push_back(std::move(event));
  ++size_;
}

bool Events::forget_if(const std::function<bool(const Event&)>& is_over) {
  const std::size_t before = size_;
  for (auto& [name, events] : by_glyph_) size_ -= std::erase_if(events, is_over);
  return size_ < before;
}

void Events::forget_before(Time time) {
  forget_if([&](const Event& event) { return event.last < time; });
  for (auto& [name, events] : by_glyph_) {
    for (Event& event : events) {
      if (event.first >= time) continue;
      std::erase_if(event.recent, [&](const Event::Hour& hour) { return hour.last < time; });
      event.first = time;
      event.count = event.count_since(time);
    }
  }
}

void Events::shift(Duration by) {
  for (auto& [name, events] : by_glyph_) {
    for (Event& event : events) {
      if (event.is_carried) continue;
      event.first += by;
      event.last += by;
      for (Event::Hour& hour : event.recent) hour.last += by;
    }
  }
}

bool Events::has_fault() const {
  return std::ranges::any_of(
      by_glyph_, [](const auto& entry) { return std::ranges::any_of(entry.second, &Event::is_fault); });
}

void Events::write(std::string_view kind, Time now, std::vector<Reading>& readings) const {
  for (const auto& [name, events] : by_glyph_) {
    for (const Event& event : events) readings.push_back(event.to_reading(kind, now));
  }
}

}  // namespace backstay::health::kernel
