#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "base/result.h"
#include "os/deadline.h"
#include "os/descriptor.h"

namespace backstay {

// Makes each open of a file in some folders wait. It needs root. The kernel lets all go on when this ends,
// however it does. This process must itself open no file there.
class OpenGate {
 public:
  [[nodiscard]] static Result<OpenGate> create(Duration delay);

  // Its own files, not those of the folders in it.
  [[nodiscard]] Result<void> add_folder(const std::string& folder);
  // Holds new opens, and lets those through whose time is up. Returns how many it began to hold.
  std::uint64_t serve();
  // Serve again after so long at the latest, or when the descriptor can be read.
  Duration patience() const;
  int descriptor() const { return fanotify_.number(); }

 private:
  struct Held {
    Descriptor file;
    Deadline until;
  };

  Descriptor fanotify_;
  Duration delay_{};
  std::deque<Held> held_;
};

}  // namespace backstay
