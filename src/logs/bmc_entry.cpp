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

std::size_t steps_back_in_time(const std::vector<BmcEntry>& entries) {
  std::size_t steps = 0;
  for (std::size_t i = 1; i < entries.size(); ++i)
    steps += entries[i].stamp.time < entries[i - 1].stamp.time ? 1 : 0;
  return steps;
}

// OpenBMC sorts its ids as text: 1, 10, 11, 2. Ids that have wrapped round can look the same, so the times
// decide.
void undo_order_as_text(std::vector<BmcEntry>& entries) {
  const auto as_text = [](const BmcEntry& entry) { return std::to_string(entry.sequence); };
  if (std::ranges::is_sorted(entries, {}, &BmcEntry::sequence) ||
      !std::ranges::is_sorted(entries, {}, as_text))
    return;
  auto by_number = entries;
  std::ranges::stable_sort(by_number, {}, &BmcEntry::sequence);
  if (steps_back_in_time(by_number) <= steps_back_in_time(entries)) entries = std::move(by_number);
}

// Dell folds repeats into an entry of their own.
void unfold_repeats(Record& record) {
  Scanner s{record.message};
  record.repeats_previous = s.skip("The previous log entry was repeated ") && s.number(record.count, 1, 9);
}

}  // namespace

void emit_oldest_first(std::vector<BmcEntry>& entries, const StreamContext& context) {
  undo_order_as_text(entries);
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
