#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "os/descriptor.h"

namespace backstay {

struct CallTotals {
  std::uint64_t calls = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t returned = 0;  // the sum of the results above zero, each read as an int
};

// Counts and times the calls of functions in running processes, with eBPF programs on their entry and return.
// It needs root. The kernel takes the probes out when this goes, or when this process is killed.
class CallTimer {
 public:
  [[nodiscard]] static Result<CallTimer> create();

  // In all threads of that process. The offset, within the file, must be that of a function's first byte.
  [[nodiscard]] Result<void> attach(int pid, const std::string& file, std::uint64_t offset);
  // Of all the functions together.
  [[nodiscard]] Result<CallTotals> totals() const;

 private:
  Descriptor starts_;
  Descriptor totals_;
  Descriptor on_entry_;
  Descriptor on_return_;
  std::vector<Descriptor> probes_;
};

}  // namespace backstay
