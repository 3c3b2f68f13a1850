#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/table.h"

namespace backstay {

// What the columns of a table of faults are for.
struct FaultColumns {
  struct Timed {
    std::size_t place = 0;
    std::optional<std::size_t> clock;  // where the time of day has a column of its own
    std::optional<Duration> unit;      // that its heading names
    std::string zone;                  // likewise: "CET"

    std::string cell_of(const std::vector<std::string>& row) const;
  };

  // How starts and ends belong together, by the words for them.
  enum class Pairing {
    kTrace,     // it has the trace's own columns
    kBrackets,  // start and end
    kStates,    // down and up
    kDoubtful,  // failed and repaired, which may be only the status of each fault
  };

  std::size_t host = 0;
  Timed start;
  std::optional<Timed> end, duration;  // an end with no date of its own has the start's `place`
  std::vector<std::size_t> kind;       // its parts, widest first
  std::optional<std::size_t> injected;
  std::optional<std::size_t> event;  // each row is only a start or an end, and this says which
  Pairing pairing = Pairing::kStates;
};

// An error does not name the file.
[[nodiscard]] Result<FaultColumns> find_fault_columns(const Table& table);

// Whether a cell of the column `event` starts a fault or ends one; nothing if it says neither.
std::optional<bool> starts_fault(std::string_view cell);
// "ongoing", or a date in the year 9999.
bool is_open_end(std::string_view cell);

}  // namespace backstay
