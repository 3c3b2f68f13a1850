#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

struct ProcessEntry {
  int pid = 0;
  int parent = 0;
  int group = 0;
  std::uint64_t start = 0;  // in clock ticks since the boot
  bool is_stopped = false;  // by a signal
};

// Neither gives zombies.
std::optional<ProcessEntry> process_entry(int pid);
std::vector<ProcessEntry> process_table();

// As /proc has them: each word or setting ends with a NUL. Empty where they cannot be read.
struct ProcessWords {
  std::string command;
  std::string environment;
};

// Both are of one program. A process shows neither while it execs, so that is waited out, for up to a second.
ProcessWords process_words(int pid);

int own_process_id();

// "STOP", "CONT", "TERM" or "KILL". That the process has ended is no error.
[[nodiscard]] Result<void> send_signal(int pid, std::string_view name);

}  // namespace backstay
