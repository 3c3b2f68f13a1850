#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "os/deadline.h"

namespace backstay::health {

// When the agent saves its state: each minute, and after a change but at most once a second.
class SaveSchedule {
 public:
  // The recordings that are due with it.
  struct Due {
    bool of_fault = false;
    bool of_minute = false;
  };

  void note_change() { changed_ = true; }
  void note_new_fault() { changed_ = new_fault_ = true; }

  // Nothing if no save is due. One that is counts as done.
  std::optional<Due> take_due() {
    const bool of_minute = next_minute_.passed();
    if (!of_minute && !(changed_ && allowed_.passed())) return std::nullopt;
    if (of_minute) next_minute_ = Deadline(std::chrono::minutes(1));
    allowed_ = Deadline(std::chrono::seconds(1));
    changed_ = false;
    return Due{.of_fault = std::exchange(new_fault_, false), .of_minute = of_minute};
  }

 private:
  Deadline next_minute_{std::chrono::seconds(5)};
  Deadline allowed_{Duration(0)};
  bool changed_ = false;  // since the last save
  bool new_fault_ = false;
};

}  // namespace backstay::health
