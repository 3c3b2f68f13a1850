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

  // A column of yes and no.
  struct Flag {
    std::size_t column = 0;
    std::string state;
    bool when = true;  // the answer that gives the state
  };

  std::size_t host = 0;
  std::vector<std::size_t> states;
  std::vector<Flag> flags;
  std::vector<std::size_t> others;
  std::vector<Speed> speeds;
  std::optional<std::size_t> gpu, workload, risk, last_fault, recent_faults;

  bool says_nothing() const {
    return states.empty() && flags.empty() && speeds.empty() && !risk && !last_fault && !recent_faults;
  }
};

HealthColumns health_columns(const Table& table, std::size_t host_column);

// Of 0 or more, with a decimal point or comma.
std::optional<double> parse_amount(std::string_view cell);
// "0.95", "0,95" or "95%". Nothing for more than kMostSpeed.
std::optional<double> parse_speed(std::string_view cell, bool in_percent);
// "3" or "GPU3"; or "3.0", as a data frame with blanks in the column writes it.
std::optional<std::uint64_t> parse_gpu_index(std::string_view cell);

}  // namespace backstay::placement
