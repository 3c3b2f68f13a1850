#include "records/fault_history_table.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/hosts.h"
#include "base/text.h"
#include "records/fault_history_columns.h"
#include "records/fault_history_events.h"
#include "records/fault_history_numbers.h"
#include "records/fault_history_span.h"
#include "records/fault_history_times.h"
#include "records/fault_history_trace.h"

namespace backstay {
namespace {

using FaultCells = std::vector<std::string>;

constexpr std::size_t kMostTableFaults = 2'000'000;
constexpr std::chrono::years kLongestHistory{30};

struct FaultRow {
  Time start;
  std::string host;
  std::optional<Time> end;
  std::string kind;
  bool starts = true;  // false for the end of a fault, in a table of events
  std::size_t number = 0;

  auto key() const { return std::tie(start, host, end, kind, starts); }
};

struct FaultRows {
  std::vector<FaultRow> faults;
  std::optional<FaultRow> watched;
  std::optional<Error> odd_event;  // the first that is neither a start nor an end
  std::vector<std::string> warnings;
};

DateOrder find_date_order(const Table& table, const FaultColumns& columns) {
  DateOrder order = DateOrder::kNotAtIssue;
  for (const auto& row : table.rows) {
    for (const auto& column : {columns.start, columns.end.value_or(columns.start)}) {
      order = std::max(order, date_order_of(row[column.place]));
      if (order > DateOrder::kUnclear) return order;
    }
  }
  return order;
}

Result<bool> is_injected_cell(std::string_view cell) {
  const std::set<std::string> yes{"true", "yes", "y", "t", "1", "x", "injected", "wahr", "ja"};
  const std::set<std::string> no{"false", "no", "n", "f", "0", "none", "falsch", "nein"};
  if (yes.contains(lower(cell))) return true;
  if (no.contains(lower(cell)) || is_blank_cell(cell)) return false;
  return fail("expected yes or no for whether it was injected, found \"{:.40}\"", cell);
}

Result<std::vector<std::string>> failed_hosts_in(std::string cell) {
  if (is_blank_cell(cell)) return fail("it names no host");
  if (cell.find_first_of("[,") == std::string::npos) return std::vector{std::move(cell)};
  std::erase_if(cell, is_space);
  auto hosts = expand_host_list(cell);
  if (!hosts) return fail("expected a host, or a list such as n[01-04], found \"{:.40}\"", cell);
  return std::move(*hosts);
}

class FaultRowReader {
 public:
  FaultRowReader(const Table& table, FaultColumns columns)
      : table_(table), columns_(std::move(columns)), order_(find_date_order(table, columns_)) {}

  Result<FaultRows> read() {
    if (order_ == DateOrder::kUnclear)
      rows_.warnings.emplace_back(
          "no date tells day from month, so 03/04 was read as 4 March; prefer 2026-03-04");
    for (std::size_t i = 0; i < table_.rows.size(); ++i) {
      const auto added = add(table_.rows[i], table_.row_numbers[i]);
      if (!added) return fail("row {}: {}", table_.row_numbers[i], added.error().message);
    }
    return std::move(rows_);
  }

 private:
  Result<void> add(const FaultCells& cells, std::size_t number) {
    const auto injected = columns_.injected ? is_injected_cell(cells[*columns_.injected]) : false;
    if (!injected) return fail(injected.error());
    if (*injected) return {};
    auto row = times_of(cells);
    if (!row) return fail(row.error());
    row->number = number;
    row->kind = kind_of(cells);
    if (equal_ignoring_case(cells[columns_.host], "(watched)")) return watch(*row);
    const auto starts = columns_.event ? starts_fault(cells[*columns_.event]) : true;
    if (!starts && !rows_.odd_event && columns_.event) {
      rows_.odd_event =
          Error{fmt::format("row {}: expected the start or the end of a fault, found \"{:.40}\"", number,
                            cells[*columns_.event])};
    }
    row->starts = starts.value_or(true);
    return add_each_host(*row, cells[columns_.host]);
  }

  Result<void> add_each_host(const FaultRow& row, const std::string& cell) {
    const auto hosts = failed_hosts_in(cell);
    if (!hosts) return fail(hosts.error());
    if (rows_.faults.size() + hosts->size() > kMostTableFaults)
      return fail("there are more than {}", counted(kMostTableFaults, "fault"));
    for (const std::string& host : *hosts) rows_.faults.emplace_back(row).host = short_host_name(host);
    return {};
  }

  // Several such rows add up, so a table with no ends can give its span in two.
  Result<void> watch(const FaultRow& row) {
    if (!rows_.watched) rows_.watched = row;
    rows_.watched->end =
        std::max(rows_.watched->end.value_or(rows_.watched->start), row.end.value_or(row.start));
    rows_.watched->start = std::min(rows_.watched->start, row.start);
    return {};
  }

  Result<FaultRow> times_of(const FaultCells& cells) const {
    const auto start = time_in(columns_.start, cells);
    if (!start) return fail(start.error());
    if (is_given(columns_.end, cells)) {
      const auto end = time_in(*columns_.end, cells);
      if (!end) return fail(end.error());
      if (*end >= *start) return FaultRow{.start = *start, .end = *end};
      if (columns_.end->place == columns_.start.place)
        return FaultRow{.start = *start, .end = *end + std::chrono::days(1)};
      return fail("it ends ({:.40}) before it starts ({:.40})", columns_.end->cell_of(cells),
                  columns_.start.cell_of(cells));
    }
    if (!is_given(columns_.duration, cells)) return FaultRow{.start = *start};
    const auto length = parse_duration_cell(columns_.duration->cell_of(cells), columns_.duration->unit);
    if (!length) return fail("{:.40}: {}", table_.columns[columns_.duration->place], length.error().message);
    return FaultRow{.start = *start, .end = *start + *length};
  }

  bool is_given(const std::optional<FaultColumns::Timed>& column, const FaultCells& cells) const {
    if (!column) return false;
    const std::string& cell =
        cells[column->place == columns_.start.place ? column->clock.value_or(0) : column->place];
    return !is_blank_cell(cell) && !is_open_end(cell);
  }

  Result<Time> time_in(const FaultColumns::Timed& column, const FaultCells& cells) const {
    const std::string cell = column.cell_of(cells);
    const std::string& zone = column.zone.empty() ? columns_.start.zone : column.zone;
    // A cell's own zone comes first, and a number takes none.
    if (!zone.empty() && contains(cell, ":")) {
      if (auto zoned = parse_time_cell(cell + " " + zone, {}, order_)) return zoned;
    }
    const auto time = parse_time_cell(cell, column.unit ? column.unit : columns_.start.unit, order_);
    if (!time) return fail("{:.40}: {}", table_.columns[column.place], time.error().message);
    return *time;
  }

  std::string kind_of(const FaultCells& cells) const {
    std::vector<std::string> parts;
    for (const std::size_t place : columns_.kind) {
      if (!cells[place].empty()) parts.push_back(cells[place].substr(0, 200));
    }
    return join(parts, ": ");
  }

  const Table& table_;
  FaultColumns columns_;
  DateOrder order_;
  FaultRows rows_;
};

// Exports that overlap repeat rows.
void sort_and_drop_copies(FaultRows& rows) {
  std::ranges::stable_sort(rows.faults, {}, &FaultRow::key);
  const auto copies = std::ranges::unique(rows.faults, {}, &FaultRow::key);
  if (copies.empty()) return;
  rows.warnings.push_back(fmt::format("left out {} of another", counted(copies.size(), "exact duplicate")));
  rows.faults.erase(copies.begin(), copies.end());
}

Result<void> check_length(const FaultRows& rows) {
  std::vector<std::pair<Time, std::size_t>> times;
  const auto add = [&](const FaultRow& row) {
    times.insert(times.end(), {{row.start, row.number}, {row.end.value_or(row.start), row.number}});
  };
  std::ranges::for_each(rows.faults, add);
  if (rows.watched) add(*rows.watched);
  if (times.empty()) return fail("all its faults were injected");
  const auto [first, last] = std::ranges::minmax(times);
  if (last.first - first.first <= kLongestHistory) return {};
  return fail("row {} ({}) and row {} ({}) are over {} years apart; is one mistyped, or in another unit?",
              first.second, format_time(first.first), last.second, format_time(last.first),
              kLongestHistory.count());
}

std::vector<FaultEvent> events_in(const std::vector<FaultRow>& rows) {
  std::vector<FaultEvent> events;
  events.reserve(rows.size());
  for (const FaultRow& row : rows) events.push_back({row.start, row.host, row.starts, row.kind});
  return events;
}

// Drops the column of events if it only gives each fault's status.
Result<void> settle_events(FaultColumns& columns, FaultRows& rows) {
  if (!columns.event) return {};
  if (columns.pairing != FaultColumns::Pairing::kDoubtful || events_alternate(events_in(rows.faults))) {
    if (rows.odd_event) return fail(*rows.odd_event);
    return {};
  }
  columns.event.reset();
  for (FaultRow& row : rows.faults) row.starts = true;
  rows.warnings.emplace_back(
      "its rows do not alternate between failed and repaired, so each is read as a fault");
  return {};
}

FaultHistory history_of_event_rows(const std::vector<FaultRow>& rows, FaultColumns::Pairing pairing) {
  if (pairing == FaultColumns::Pairing::kTrace) return history_of_events(events_in(rows));
  return history_of_loose_events(events_in(rows), pairing == FaultColumns::Pairing::kBrackets);
}

FaultHistory history_of_fault_rows(const std::vector<FaultRow>& rows) {
  FaultHistory history{.start = rows.empty() ? Time() : rows.front().start, .has_ends = false};
  std::map<std::string, std::size_t> places;
  for (const FaultRow& row : rows) {
    const auto [place, is_new] = places.try_emplace(row.host, places.size());
    if (is_new) history.names.push_back(row.host);
    history.faults.push_back({place->second, row.start, row.end, row.kind});
    history.end = std::max(history.end, row.end.value_or(row.start));
    history.has_ends = history.has_ends || row.end;
  }
  return history;
}

Result<void> set_span(const FaultRows& rows, FaultHistory& history) {
  if (!rows.watched) {
    // Day numbers count from the start of the watch.
    if (history.start < Time(std::chrono::years(11))) history.start = Time();
    return {};
  }
  history.start = rows.watched->start;
  history.end = rows.watched->end.value_or(history.start);
  for (const FaultRow& row : rows.faults) {
    if (row.starts && (row.start < history.start || row.start > history.end))
      return fail("row {}: it starts outside the time that row {} says was watched", row.number,
                  rows.watched->number);
  }
  return {};
}

void doubt_bursts(FaultHistory& history) {
  const auto at_midnight = [](const auto& fault) {
    return fault.start == std::chrono::floor<std::chrono::days>(fault.start);
  };
  if (std::ranges::all_of(history.faults, at_midnight) &&
      std::ranges::adjacent_find(history.faults, {}, &FaultHistory::Fault::start) != history.faults.end())
    history.warnings.emplace_back("it has no times of day, so the faults of one day count as one burst");
}

}  // namespace

Result<FaultHistory> history_of_table(Table table) {
  auto columns = find_fault_columns(table);
  if (!columns) return fail(columns.error());
  if (const auto plain = make_numbers_plain(table, *columns); !plain) return fail(plain.error());
  auto rows = FaultRowReader(table, *columns).read();
  if (!rows) return fail(rows.error());
  if (const auto settled = settle_events(*columns, *rows); !settled) return fail(settled.error());
  sort_and_drop_copies(*rows);
  if (const auto checked = check_length(*rows); !checked) return fail(checked.error());
  FaultHistory history = columns->event ? history_of_event_rows(rows->faults, columns->pairing)
                                        : history_of_fault_rows(rows->faults);
  if (const auto set = set_span(*rows, history); !set) return fail(set.error());
  history.warnings.insert(history.warnings.end(), rows->warnings.begin(), rows->warnings.end());
  if (!rows->watched) {
    cut_tail_of_repairs(history);
    doubt_span(history);
  }
  doubt_bursts(history);
  return history;
}

}  // namespace backstay
