#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "shim/control.h"

namespace backstay::chaos::rdma {

// A function through which a process sends or polls.
struct EntryPoint {
  shim::Path path = shim::Path::kSend;
  std::string mapping;       // its name in /proc/PID/map_files, which reaches into a container too
  std::uint64_t offset = 0;  // within the file

  auto operator<=>(const EntryPoint&) const = default;
};

// Sends and polls are inline calls through pointers, and providers export none of the functions. So this
// seeks the process's contexts and connected ibv_qp_ex in its memory, and needs no symbols. `descriptors` are
// those of its devices. It gives what it has found when the time is up.
[[nodiscard]] Result<std::set<EntryPoint>> find_entry_points(int pid, const std::set<int>& descriptors,
                                                             Duration limit);

}  // namespace backstay::chaos::rdma
