#include "records/fault_history_span.h"

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::string_view kSpanRemedy = "a row for the host \"(watched)\" can give the true start and end";

}  // namespace

void cut_tail_of_repairs(FaultHistory& history) {
  constexpr std::ptrdiff_t kLeastFaults = 5;
  // Independent faults leave so long a lull less than one time in a hundred.
  constexpr int kManyGaps = 5;
  if (std::ssize(history.faults) < kLeastFaults) return;
  const Time last = history.faults.back().start;
  const Duration mean_gap = (last - history.start) / (std::ssize(history.faults) - 1);
  if (last == history.faults.front().start || history.end - last <= kManyGaps * mean_gap) return;
  history.warnings.push_back(
      fmt::format("it is taken to end with its last fault, although repairs go on for {}; in a table, {}",
                  format_duration(history.end - last), kSpanRemedy));
  history.end = last;
}

void doubt_span(FaultHistory& history) {
  constexpr std::size_t kEnoughFaults = 20;
  if (history.faults.size() < kEnoughFaults) {
    history.warnings.push_back(
        fmt::format("so few faults do not tell how long the fleet was watched; {}", kSpanRemedy));
    return;
  }
  Duration longest =
      std::max(history.faults.front().start - history.start, history.end - history.faults.back().start);
  for (std::size_t i = 1; i < history.faults.size(); ++i)
    longest = std::max(longest, history.faults[i].start - history.faults[i - 1].start);
  if (longest * 2 > history.end - history.start)
    history.warnings.push_back(
        fmt::format("no fault starts for {}, over half its time; is a date mistyped? If not, {}",
                    format_duration(longest), kSpanRemedy));
}

}  // namespace backstay
