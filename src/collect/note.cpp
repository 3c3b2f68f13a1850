#include "collect/note.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/seconds.h"
#include "base/unicode.h"
#include "logs/collection_reader.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxTextBytes = 600;

std::string one_line(std::string_view text) { return printable(trim(text).substr(0, kMaxTextBytes)); }

HostNote::Entry entry_of(std::string_view kind, std::string_view name, std::string_view value,
                         std::string_view detail) {
  std::string word = one_line(name);
  std::ranges::replace(word, ' ', '_');
  return {std::chrono::floor<std::chrono::seconds>(wall_clock()), std::string(kind), word, one_line(value),
          one_line(detail)};
}

}  // namespace

void HostNote::reach(std::string_view way, std::string_view outcome, std::string_view detail) {
  entries.push_back(entry_of("reach", way, outcome, detail));
}

void HostNote::probe(std::string_view name, std::string_view outcome, std::string_view detail) {
  entries.push_back(entry_of("probe", name, outcome, detail));
}

void HostNote::fact(std::string_view name, std::string_view value) {
  if (!trim(name).empty() && !trim(value).empty()) entries.push_back(entry_of("fact", name, value, ""));
}

void HostNote::clock(std::string_view name, Stamp shown, Time ours) {
  std::string value = format_time(shown.time);
  std::string offset = fmt::format("{:+.3f}s", in_seconds(shown.time - ours));
  if (shown.clock == Clock::kNoZone) value.pop_back();
  if (shown.clock == Clock::kUptime) {
    value = fmt::format("{:.6f}", in_seconds(shown.time.time_since_epoch()));
    offset = "seconds since its start";
  }
  entries.emplace_back(entry_of("clock", name, value, offset)).time = ours;
}

void HostNote::gap(std::string_view text) { entries.push_back(entry_of("gap", "-", text, "")); }

bool HostNote::has(std::string_view kind, std::string_view name, std::string_view value) const {
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    return entry.kind == kind && entry.name == name && entry.value == value;
  });
}

std::string HostNote::text(std::string_view host) const {
  std::string text;
  for (const Entry& entry : entries) {
    text += fmt::format("{} {} {} {} {} {}{}{}\n", kNoteMark, format_time(entry.time), host, entry.kind,
                        entry.name, entry.value, entry.detail.empty() ? "" : " ", entry.detail);
  }
  return text;
}

}  // namespace backstay
