#pragma once

#include <string>

#include "base/result.h"
#include "formats/table.h"
#include "placement/health.h"

namespace backstay::placement {

struct TableReading {
  std::string workload;  // whose speeds count; empty for the general ones
  Time now;              // for the age of a fault
};

// Adds what a table says (see docs/place.md) to `health`, which is that of `topology`. An error names the
// file, and the row if there is one.
[[nodiscard]] Result<void> add_health_file(const std::string& path, const TableReading& reading,
                                           const topology::Topology& topology, FleetHealth& health);
[[nodiscard]] Result<void> add_health_table(const Table& table, const std::string& path,
                                            const TableReading& reading, const topology::Topology& topology,
                                            FleetHealth& health);

}  // namespace backstay::placement
