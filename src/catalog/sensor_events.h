#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "catalog/message.h"
#include "catalog/pattern.h"

namespace backstay {

// Events that any sensor can report: a threshold crossed, redundancy lost, a state asserted. What they mean
// depends on what the sensor measures. The glyphs must outlive this.
class SensorEvents {
 public:
  explicit SensorEvents(const Glyphs& glyphs);

  // `text` holds the sensor's type or name as well as the event.
  std::optional<Match> match(std::string_view text) const;

 private:
  struct State {
    Pattern wording;
    std::size_t column = 0;  // of Kind::glyphs
    bool cleared = false;
  };
  struct Kind {
    Pattern name;
    std::vector<const Glyph*> glyphs;  // null where the state tells nothing of such a sensor
  };

  std::vector<State> states_;
  std::vector<Kind> kinds_;
};

}  // namespace backstay
