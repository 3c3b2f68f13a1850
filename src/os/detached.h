#pragma once

#include "os/process.h"

namespace backstay {

struct Detached {
  bool was_running = false;  // an earlier program still has the log open, so nothing was started
  int pid = 0;
  std::optional<int> status;  // if it ended while it was watched; 128 plus the signal that killed it
};

// Starts a program that outlives this one, with its output appended to `log_path`, and watches it for its
// time limit. It holds a lock on the log, where the file system has locks.
[[nodiscard]] Result<Detached> start_detached(const Program& program, const std::string& log_path);

}  // namespace backstay
