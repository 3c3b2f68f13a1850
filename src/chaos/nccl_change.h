#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "chaos/kind.h"

namespace backstay::chaos::nccl {

struct Change {
  Environment variables;
  // A process must have logged one of each list: "NCCL_SHM_DISABLE set by environment to 1".
  std::vector<std::vector<std::string>> echoes;
  std::string_view banned;  // a part of a channel's line that shows that the change did not work
};

// Pure. The fault's kind must be one of nccl_faults().
Change change_of(const Fault& fault);
// From the log of each process.
Hits hits_in(const std::vector<std::string>& logs, const Change& change);

}  // namespace backstay::chaos::nccl
