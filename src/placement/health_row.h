#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "placement/health.h"
#include "placement/health_columns.h"

namespace backstay::placement {

struct HealthRow {
  bool has_state = false;
  std::vector<std::string> states;       // as state_word() gives them
  std::optional<unsigned> gpu;           // none if the row is about the whole node
  std::map<std::string, double> speeds;  // by class of workload; "" for any
  Doubt doubt;
};

// The cells of a row. Where a comma parts them and also, unquoted, marks the speed's decimals, the row has
// one too many.
[[nodiscard]] Result<std::vector<std::string>> with_decimals_rejoined(const Table& table,
                                                                      const HealthColumns& columns,
                                                                      std::size_t row);

// An error names the column and the value.
[[nodiscard]] Result<HealthRow> read_health_row(const Table& table, const HealthColumns& columns,
                                                const std::vector<std::string>& cells, Time now);

}  // namespace backstay::placement
