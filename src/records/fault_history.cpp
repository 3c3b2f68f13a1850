#include "records/fault_history.h"

#include <algorithm>

#include "base/text.h"
#include "formats/table.h"
#include "records/fault_history_columns.h"
#include "records/fault_history_span.h"
#include "records/fault_history_table.h"
#include "records/fault_history_trace.h"

namespace backstay {
namespace {

bool looks_like_trace(std::string_view document) {
  return trim_left(document).starts_with('[') && contains(document, "\"node_id\"") &&
         contains(document, "\"event_time\"") && contains(document, "\"event_type\"") &&
         !contains(document, "\"injected\"");
}

Result<FaultHistory> history_of_trace(std::string_view document) {
  const auto events = parse_fault_trace(document);
  if (!events) return fail(events.error());
  FaultHistory history = history_of_events(*events);
  history.start = Time();
  cut_tail_of_repairs(history);
  return history;
}

Result<FaultHistory> named_after(const std::string& path, Result<FaultHistory> history) {
  if (!history) return fail("{}: {}", path, history.error().message);
  if (history->end <= history->start)
    return fail("{}: covers no time; a row for the host \"(watched)\" can give its start and end", path);
  for (std::string& warning : history->warnings) warning = fmt::format("{}: {}", path, warning);
  return history;
}

// Of a workbook, the first sheet that has the columns.
Result<FaultHistory> history_of_tables(std::string_view document, const std::string& path) {
  const auto tables = parse_tables(document, path);
  if (!tables) return fail(tables.error());
  const auto found =
      std::ranges::find_if(*tables, [](const Table& one) { return find_fault_columns(one).has_value(); });
  const Table& table = found == tables->end() ? tables->front() : *found;
  auto history = named_after(path, history_of_table(table));
  if (history)
    history->warnings.insert(history->warnings.begin(), table.warnings.begin(), table.warnings.end());
  return history;
}

}  // namespace

Result<FaultHistory> parse_fault_history(std::string_view document, const std::string& path) {
  if (!looks_like_trace(document)) return history_of_tables(document, path);
  auto trace = named_after(path, history_of_trace(document));
  if (trace) return trace;
  // The same keys with dates for days, or JSON that was edited by hand.
  auto table = history_of_tables(document, path);
  return table ? std::move(table) : std::move(trace);
}

Result<FaultHistory> read_fault_history(const std::string& path) {
  const auto document = read_document(path);
  if (!document) return fail(document.error());
  return parse_fault_history(*document, path);
}

}  // namespace backstay
