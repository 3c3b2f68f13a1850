#include "logs/bmc_entry.h"

#include <algorithm>

namespace backstay {
namespace {

// Running numbers are the better guide, since a BMC's clock can jump.
bool is_newest_first(const std::vector<BmcEntry>& entries) {
  if (entries.empty()) return false;
  const BmcEntry& first = entries.front();
  const BmcEntry& last = entries.back();
  return first.sequence != last.sequence ? first.sequence > last.sequence
                                         : first.stamp.time > last.stamp.time;
}

// Dell folds repeats into an entry of their own.
void unfold_repeats(Record& record) {
  Scanner s{record.message};
  record.repeats_previous = s.skip("The previous log entry was repeated ") && s.number(record.count, 1, 9);
}

}  // namespace

void emit_oldest_first(std::vector<BmcEntry>& entries, const StreamContext& context) {
  if (is_newest_first(entries)) std::ranges::reverse(entries);
  for (const BmcEntry& entry : entries) {
    Record record{.line = {entry.message, entry.line},
                  .message = trim(entry.message),
                  .id = entry.id,
                  .sensor = entry.sensor,
                  .time = entry.stamp.time,
                  .true_time = entry.true_time,
                  .clock = entry.stamp.clock,
                  .channel = Channel::kBmc,
                  .count = entry.count,
                  .cleared = entry.cleared};
    unfold_repeats(record);
    context.emit(record);
  }
  entries.clear();
}

}  // namespace backstay
