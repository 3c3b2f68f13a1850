#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/source.h"

namespace backstay {

// A burst in its host's story, on the common clock, with its copies in other sources merged in.
struct Event {
  const Source* source = nullptr;
  const Burst* burst = nullptr;
  Time first;
  Time last;
  std::uint64_t count = 0;
  std::vector<Event> echoes;  // the same event as another channel saw it

  const Glyph& glyph() const { return *burst->glyph; }
  bool is(std::string_view name) const { return glyph().name == name; }
  bool is_fault() const { return burst->is_fault(); }
  // Otherwise its times compare only with those of the same source.
  bool is_timed() const { return source->shift.has_value() || burst->true_time.has_value(); }
};

// A break in a host's own logs that no orderly shutdown announced.
struct Stop {
  Time last_word;
  std::optional<Time> next_boot;  // none where the logs end
};

// When a host's own logs speak, by those sources that have dates.
struct Presence {
  Time first;
  Time last;
  Duration longest_gap{};
  std::uint64_t records = 0;
  std::vector<Time> boots;
  std::vector<Stop> stops;

  // How long before its death the host may have last spoken.
  Duration reach() const;
  // The stop, if any, that fits a death between these times.
  std::optional<Stop> stop_between(Time start, Time end) const;
};

struct Story {
  std::string host;  // empty if nothing names it
  std::vector<Source> sources;
  std::optional<Presence> presence;
  std::vector<Event>
      events;  // the timed ones by time, then the others by source and line; they point into `sources`
};

// One story for each host, in the order of their names, with no events yet.
std::vector<Story> gather_stories(std::vector<Source> sources, const std::vector<std::string>& known_hosts);

// These two read the sources by their present shifts.
std::optional<Presence> presence_of(const Story& story);
std::vector<Event> events_of(const Story& story);

// Whether two components can be one: the same PCI device or the same name, or one of them is not given.
bool may_be_same_component(std::string_view a, std::string_view b);

}  // namespace backstay
