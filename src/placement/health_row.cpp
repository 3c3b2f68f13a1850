#include "placement/health_row.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "placement/health.h"
#include "records/fault_history_times.h"

namespace backstay::placement {
namespace {

constexpr unsigned kMostGpuIndex = 255;
constexpr double kLeastSerialDate = 36'526;  // 2000-01-01 in a spreadsheet
// With what Excel calls its booleans in German, French and Spanish.
constexpr std::array kYes{"true", "yes", "t", "y", "x", "1", "wahr", "ja", "vrai", "oui", "verdadero"};
constexpr std::array kNo{"false", "no", "f", "n", "0", "falsch", "nein", "faux", "non", "falso"};

bool is_missing(std::string_view cell) { return is_blank_cell(cell) || cell == "NA"; }

class RowReader {
 public:
  RowReader(const Table& table, const HealthColumns& columns, const std::vector<std::string>& cells)
      : table_(table), columns_(columns), cells_(cells) {}

  Result<HealthRow> read(Time now) {
    for (const std::size_t column : columns_.states) read_state(column);
    for (const auto& flag : columns_.flags) read_flag(flag);
    for (const std::size_t column : columns_.others) heed_quarantine(column);
    for (const auto& speed : columns_.speeds) read_speed(speed);
    if (is_filled(columns_.gpu)) read_gpu(columns_.gpu.value_or(0));
    if (is_filled(columns_.risk)) read_risk(columns_.risk.value_or(0));
    if (is_filled(columns_.last_fault)) {
      read_last_fault(columns_.last_fault.value_or(0), now);
    } else if (is_filled(columns_.recent_faults)) {
      read_recent_faults(columns_.recent_faults.value_or(0));
    }
    if (error_) return fail(*error_);
    return row_;
  }

 private:
  bool is_filled(std::optional<std::size_t> column) const { return column && !is_missing(cells_[*column]); }

  void refuse(std::size_t column, std::string_view expected) {
    if (!error_)
      error_ = {fmt::format(R"("{}" in column "{}": {})", cells_[column], table_.columns[column], expected)};
  }

  // Elsewhere "unknown" is a blank. Here it is the controller's word for a node that has fallen silent.
  void read_state(std::size_t column) {
    if (is_missing(cells_[column]) && !equal_ignoring_case(cells_[column], "unknown")) return;
    row_.has_state = true;
    row_.states.push_back(state_word(cells_[column]));
    if (equal_ignoring_case(cells_[column], "probation")) row_.doubt.add({Risk::kRaised, "on probation"});
  }

  void read_flag(const HealthColumns::Flag& flag) {
    if (is_missing(cells_[flag.column])) return;
    const std::string word = lower(cells_[flag.column]);
    const bool is_yes = std::ranges::find(kYes, word) != kYes.end();
    if (!is_yes && std::ranges::find(kNo, word) == kNo.end())
      return refuse(flag.column, "expected yes or no");
    if (is_yes == flag.when) row_.states.push_back(flag.state);
  }

  // Whatever the column is called.
  void heed_quarantine(std::size_t column) {
    if (equal_ignoring_case(cells_[column], kQuarantined)) row_.states.emplace_back(kQuarantined);
  }

  void read_speed(const HealthColumns::Speed& of) {
    const std::string& cell = cells_[of.column];
    if (is_missing(cell)) return;
    const auto speed = parse_speed(cell, of.in_percent);
    if (!speed) return refuse(of.column, "expected a share of nominal speed, such as 0.95 or 95%");
    const bool names_class = of.workload.empty() && is_filled(columns_.workload);
    const auto workload = names_class ? heading_key(cells_[columns_.workload.value_or(0)]) : of.workload;
    double& least = row_.speeds.emplace(workload, *speed).first->second;
    least = std::min(least, *speed);
  }

  void read_gpu(std::size_t column) {
    const auto index = parse_gpu_index(cells_[column]);
    if (!index || *index > kMostGpuIndex) return refuse(column, "expected a GPU's index, from 0");
    row_.gpu = static_cast<unsigned>(*index);
  }

  void read_risk(std::size_t column) {
    const auto* found = std::ranges::find(kRiskNames, lower(cells_[column]));
    if (found == kRiskNames.end()) return refuse(column, "expected low, raised or high");
    row_.doubt.add({static_cast<Risk>(found - kRiskNames.begin()), fmt::format("at a {} risk", *found)});
  }

  void read_last_fault(std::size_t column, Time now) {
    const std::string cell = lower(cells_[column]);
    if (cell == "never" || cell == "none") return;
    if (const auto age = parse_duration_cell(cell, std::nullopt)) return add_fault(*age);
    // A small number could be an age in any unit.
    const bool is_bare = parse_amount(cell).value_or(kLeastSerialDate) < kLeastSerialDate;
    const auto time = parse_time_cell(cells_[column], std::nullopt, date_order_of(cell));
    if (is_bare || !time)
      return refuse(column, "expected a time such as 2026-03-03T10:00:00Z, or an age such as 3d");
    add_fault(now - *time);
  }

  void read_recent_faults(std::size_t column) {
    const auto count = parse_amount(cells_[column]);
    if (!count) return refuse(column, "expected a count");
    if (*count > 0) row_.doubt.add({*count > 1 ? Risk::kHigh : Risk::kRaised, "failed recently"});
  }

  void add_fault(Duration age) { row_.doubt.add(doubt_after_fault(risk_after(age))); }

  const Table& table_;
  const HealthColumns& columns_;
  const std::vector<std::string>& cells_;
  HealthRow row_;
  std::optional<Error> error_;
};

}  // namespace

Result<std::vector<std::string>> with_decimals_rejoined(const Table& table, const HealthColumns& columns,
                                                        std::size_t row) {
  const auto unheaded = table.unheaded.find(row);
  if (unheaded == table.unheaded.end()) return table.rows[row];
  auto cells = table.rows[row];
  // Unless they have been given a column of their own.
  if (cells.back() != unheaded->second.back() || !table.columns.back().starts_with("column "))
    cells.insert(cells.end(), unheaded->second.begin(), unheaded->second.end());
  for (const auto& speed : columns.speeds) {
    const auto whole = cells.begin() + static_cast<std::ptrdiff_t>(speed.column);
    if (whole + 1 == cells.end() || !parse_u64(*whole) || !parse_u64(*(whole + 1))) continue;
    if (columns.speeds.size() > 1 || unheaded->second.size() > 1)
      return fail(
          "it has more cells than there are headings; put quotes around numbers with a decimal comma");
    *whole += "," + *(whole + 1);
    cells.erase(whole + 1);
    break;
  }
  cells.resize(table.columns.size());
  return cells;
}

Result<HealthRow> read_health_row(const Table& table, const HealthColumns& columns,
                                  const std::vector<std::string>& cells, Time now) {
  return RowReader(table, columns, cells).read(now);
}

}  // namespace backstay::placement
