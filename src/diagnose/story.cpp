#include "diagnose/story.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "logs/host_names.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

// Sources stamp one event a little apart: whole seconds, a queue in the daemon, a BMC's polling.
constexpr Duration kEchoTolerance = 5s;
// A dying host logs for a moment longer than its BMC says.
constexpr Duration kAfterDeath = 30s;

std::vector<Time> times_of(const Story& story, std::string_view glyph) {
  std::vector<Time> times;
  for (const Source& source : story.sources) {
    for (const Burst& burst : source.bursts) {
      if (source.channel == Channel::kSystem && source.has_dates() && burst.glyph->name == glyph) {
        times.push_back(source.aligned(burst.last));
      }
    }
  }
  return times;
}

bool is_own_dated_log(const Source& source) {
  return source.channel == Channel::kSystem && source.has_dates();
}

// The last word before a boot, in whichever log has the latest: one that goes on past it, or one rotated at
// it.
std::optional<Time> last_word_before(Time boot, const Story& story) {
  std::optional<Time> last;
  for (const Source& source : story.sources) {
    if (!is_own_dated_log(source)) continue;
    if (source.aligned(source.last) < boot) last = std::max(last, std::optional(source.aligned(source.last)));
    for (const Burst& burst : source.bursts) {
      if (burst.glyph->name == kKernelStart && burst.quiet_since &&
          std::chrono::abs(source.aligned(burst.first) - boot) < 1min) {
        last = std::max(last, std::optional(source.aligned(*burst.quiet_since)));
      }
    }
  }
  return last;
}

void add_reboots(const Source& source, const Story& story, Presence& presence) {
  for (const Time boot : source.boots) presence.boots.push_back(source.aligned(boot));
  for (const Burst& burst : source.bursts) {
    if (burst.glyph->name != kKernelStart) continue;
    const Time boot = source.aligned(burst.first);
    presence.boots.push_back(boot);
    const auto is_same = [&](const Stop& stop) { return std::chrono::abs(*stop.next_boot - boot) < 1min; };
    if (std::ranges::any_of(presence.stops, is_same)) continue;
    if (const auto last_word = last_word_before(boot, story)) presence.stops.push_back({*last_word, boot});
  }
}

bool is_copy(const Event& kept, const Event& other) {
  if (kept.source == other.source || kept.burst->glyph != other.burst->glyph) return false;
  if (kept.is_fault() != other.is_fault()) return false;
  if (kept.burst->job != other.burst->job && kept.source->channel == other.source->channel) return false;
  // A BMC and a kernel have different names for one DIMM or GPU, so only two PCI addresses can be told apart.
  const auto& a = kept.burst->component;
  const auto& b = other.burst->component;
  const bool comparable =
      kept.source->channel == other.source->channel || (parse_pci_address(a) && parse_pci_address(b));
  if (comparable && !may_be_same_component(a, b)) return false;
  if (kept.is_timed() != other.is_timed() || (!kept.is_timed() && kept.source->clock != other.source->clock))
    return false;
  return other.first <= kept.last + kEchoTolerance && kept.first <= other.last + kEchoTolerance;
}

// Merges `event` into an earlier copy if there is one.
bool merge_into_copy(std::vector<Event>& events, const Event& event) {
  // Copies start at about the same time, so they are near each other in the order.
  constexpr std::ptrdiff_t kLookBack = 256;
  const auto end = events.rbegin() + std::min(kLookBack, std::ssize(events));
  const auto copy =
      std::find_if(events.rbegin(), end, [&](const Event& kept) { return is_copy(kept, event); });
  if (copy == end) return false;
  copy->last = std::max(copy->last, event.last);
  copy->count = std::max(copy->count, event.count);
  if (copy->source->channel != event.source->channel) copy->echoes.push_back(event);
  return true;
}

}  // namespace

Duration Presence::reach() const { return std::clamp<Duration>(longest_gap * 3 / 2, 5min, 6h); }

std::optional<Stop> Presence::stop_between(Time start, Time end) const {
  for (const Stop& stop : stops) {
    if (stop.last_word >= start - reach() && stop.last_word <= end + kAfterDeath &&
        stop.next_boot.value_or(end) >= start) {
      return stop;
    }
  }
  return std::nullopt;
}

std::vector<Story> gather_stories(std::vector<Source> sources, const std::vector<std::string>& known_hosts) {
  std::vector<NamedSource> named;
  named.reserve(sources.size());
  for (const Source& source : sources)
    named.push_back({source.host, source.origin.path, source.origin.root_bytes});
  const auto hosts = resolve_hosts(named, known_hosts);

  std::map<std::string_view, std::vector<Source*>> by_host;
  for (std::size_t i = 0; i < sources.size(); ++i) by_host[hosts[i]].push_back(&sources[i]);
  std::vector<Story> stories;
  stories.reserve(by_host.size());
  for (auto& [host, own] : by_host) {
    // By content first, so that neither the names of files nor their order decides which copy is cited.
    std::ranges::stable_sort(own, {}, [](const Source* source) {
      return std::tuple(source->channel, -static_cast<int>(source->clock), source->first,
                        std::string_view(source->origin.name));
    });
    Story& story = stories.emplace_back(Story{.host = std::string(host)});
    story.sources.reserve(own.size());
    for (Source* source : own) story.sources.push_back(std::move(*source));
  }
  return stories;
}

std::optional<Presence> presence_of(const Story& story) {
  std::optional<Presence> presence;
  for (const Source& source : story.sources) {
    if (!is_own_dated_log(source)) continue;
    if (!presence)
      presence = Presence{.first = source.aligned(source.first), .last = source.aligned(source.last)};
    presence->first = std::min(presence->first, source.aligned(source.first));
    presence->last = std::max(presence->last, source.aligned(source.last));
    if (source.records > presence->records) {
      presence->records = source.records;
      presence->longest_gap = source.longest_gap;
    }
    add_reboots(source, story, *presence);
  }
  if (!presence) return presence;
  presence->stops.push_back({presence->last, std::nullopt});
  const auto shutdowns = times_of(story, kOsShutdown);
  std::erase_if(presence->stops, [&](const Stop& stop) {
    return std::ranges::any_of(
        shutdowns, [&](Time time) { return time <= stop.last_word && time > stop.last_word - 5min; });
  });
  std::ranges::sort(presence->boots);
  const auto repeats = std::ranges::unique(presence->boots, [](Time a, Time b) { return b - a < 2min; });
  presence->boots.erase(repeats.begin(), repeats.end());
  return presence;
}

std::vector<Event> events_of(const Story& story) {
  std::vector<Event> all;
  for (const Source& source : story.sources) {
    for (const Burst& burst : source.bursts) {
      const Time first = source.start_of(burst);
      all.push_back({&source, &burst, first, first + (burst.last - burst.first),
                     std::max<std::uint64_t>(burst.count, 1)});
    }
  }
  std::ranges::stable_sort(all, {}, [](const Event& event) {
    return event.is_timed() ? std::pair(false, event.first) : std::pair(true, Time());
  });
  std::vector<Event> events;
  for (const Event& event : all) {
    if (!merge_into_copy(events, event)) events.push_back(event);
  }
  return events;
}

bool may_be_same_component(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty() || a == b) return true;
  const auto x = parse_pci_address(a);
  const auto y = parse_pci_address(b);
  return x && y && same_device(*x, *y);
}

}  // namespace backstay
