#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/message.h"
#include "health/xid_policy.h"
#include "records/readings.h"

namespace backstay::health::kernel {

// The span of a glyph's limit.
inline constexpr Duration kDay = std::chrono::hours(24);

// Where a message stands.
struct Sighting {
  Time time;
  std::string_view text;
  std::string_view file;
  std::uint64_t line = 0;

  std::string place() const { return fmt::format("{}:{}", file, line); }
};

// All lines of one glyph, component and code.
struct Event {
  struct Hour {
    Time last;
    std::uint64_t count = 0;
  };

  Glyph glyph;
  std::string component;
  std::string code;
  std::string meaning;
  std::string quote;
  std::string place;
  std::uint64_t count = 0;  // follow-up lines add nothing
  Time first;
  Time last;
  std::vector<Hour> recent;
  bool is_marked = false;   // as injected, by its own lines
  bool is_carried = false;  // from an earlier pass over a file: it stands until the file tells of it again

  Impact impact() const { return impact_of(glyph, code); }
  bool is_fault() const { return count > 0 && impact() >= Impact::kDegrades; }
  std::uint64_t count_since(Time time) const;

  Reading to_reading(std::string_view kind, Time now) const;
  static std::optional<Event> from(const Reading& reading);
};

// A bounded set of events. Nothing is ever pushed out: what finds no room is counted under its glyph, with
// the component "others".
class Events {
 public:
  // Returns whether this may well change a verdict. `raised` says that the site counts the glyph as a fault.
  bool add(const Match& match, const Sighting& sighting, bool raised);
  void restore(Event event);
  // Returns whether there was any.
  bool forget_if(const std::function<bool(const Event&)>& is_over);
  void forget_before(Time time);
  void shift(Duration by);
  bool has_fault() const;
  void write(std::string_view kind, Time now, std::vector<Reading>& readings) const;

 private:
  Event& event_for(const Match& match, const Sighting& sighting, bool& is_new);

  std::map<std::string, std::vector<Event>, std::less<>> by_glyph_;
  std::size_t size_ = 0;
};

}  // namespace backstay::health::kernel
