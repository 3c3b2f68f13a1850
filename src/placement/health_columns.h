#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/table.h"

namespace backstay::placement {

// What each column of a health table is, going by its heading. See docs/place.md.
struct HealthColumns {
  struct Speed {
    std::size_t column = 0;
    std::string workload;  // as heading_key() gives it; empty for any
    bool in_percent = false;
  };

  std::size_t host = 0;
  std::vector<std::size_t> states;
  std::vector<std::size_t> flags;  // yes or no, headed by a state
  std::vector<Speed> speeds;
  std::optional<std::size_t> gpu, workload, risk, last_fault, recent_faults;

  bool says_nothing() const {
    return states.empty() && flags.empty() && speeds.empty() && !risk && !last_fault && !recent_faults;
  }
};

HealthColumns health_columns(const Table& table, std::size_t host_column);

// "3" or "GPU3"; or "3.0", as a data frame with blanks in the column writes it.
std::optional<std::uint64_t> parse_gpu_index(std::string_view cell);

}  // namespace backstay::placement
