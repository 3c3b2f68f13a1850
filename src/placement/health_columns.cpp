#include "placement/health_columns.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/text.h"
#include "formats/grid.h"
#include "placement/health.h"

namespace backstay::placement {
namespace {

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

// "Speed (bert, %)" has the words speed and bert.
std::vector<std::string> words_of(std::string_view heading) {
  std::vector<std::string> words(1);
  for (const char c : heading) {
    if (is_alnum(c)) words.back() += to_lower(c);
    if (!is_alnum(c) && !words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// The words beside "speed" name a class of workload, unless they only say whose speed it is and in what unit.
std::optional<HealthColumns::Speed> speed_column(std::string_view heading, std::size_t column) {
  HealthColumns::Speed speed{.column = column, .in_percent = contains(heading, "%")};
  bool is_speed = false;
  for (const std::string& word : words_of(heading)) {
    if (is_one_of(word, {"fan", "link", "clock", "class", "at", "port", "nic"})) return std::nullopt;
    if (is_one_of(word, {"speed", "relativespeed", "nodespeed", "gpuspeed"})) {
      is_speed = true;
    } else if (is_one_of(word, {"percent", "pct"})) {
      speed.in_percent = true;
    } else if (!is_one_of(word, {"node", "gpu", "relative", "rel", "measured", "of", "nominal", "ratio",
                                 "factor", "x", "is", "1"})) {
      speed.workload += word;
    }
  }
  return is_speed ? std::optional(speed) : std::nullopt;
}

// Of its cells that are not blank. A column headed "gpu" may as well name the model.
bool mostly_holds(const Table& table, std::size_t column, const auto& parse) {
  std::ptrdiff_t lead = 0;
  for (const auto& row : table.rows) {
    if (!is_blank_cell(row[column])) lead += parse(row[column]) ? 1 : -1;
  }
  return lead >= 0;
}

// "state", "Node Health", "gpu_status", "state (2)"; not "power_state".
bool is_state_heading(std::string_view heading) {
  auto words = words_of(heading);
  std::erase_if(words, [](const std::string& word) {
    return is_one_of(word, {"node", "host", "gpu", "slurm", "current"}) || parse_u64(word);
  });
  return !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
    return is_one_of(word, {"state", "status", "health", "phase", "nodestate", "nodestatus", "healthstate",
                            "healthstatus"});
  });
}

std::optional<HealthColumns::Flag> flag_column(std::string_view key, std::size_t column) {
  if (key.starts_with("is") || key.starts_with("in")) key.remove_prefix(2);
  if (is_one_of(key, {"healthy", "ready"})) return HealthColumns::Flag{column, "unhealthy", false};
  if (!is_one_of(key, {"busy", "quarantined", "quarantine", "drained", "cordoned"})) return std::nullopt;
  return HealthColumns::Flag{column, state_word(key)};
}

// "speed_source" and "mem_speed" look like classes, but do not hold shares.
bool holds_speeds(const Table& table, const HealthColumns::Speed& speed) {
  return speed.workload.empty() || mostly_holds(table, speed.column, [&](const auto& cell) {
           return parse_speed(cell, speed.in_percent);
         });
}

void sort_column(const Table& table, std::size_t column, HealthColumns& columns) {
  const std::string key = heading_key(table.columns[column]);
  if (is_state_heading(table.columns[column])) {
    columns.states.push_back(column);
  } else if (auto flag = flag_column(key, column)) {
    columns.flags.push_back(std::move(*flag));
  } else if (is_one_of(key, {"gpuindex", "gpuid"}) ||
             (key == "gpu" && mostly_holds(table, column, parse_gpu_index))) {
    columns.gpu = column;
  } else if (is_one_of(key, {"class", "workload", "workloadclass"})) {
    columns.workload = column;
  } else if (key == "risk") {
    columns.risk = column;
  } else if (is_one_of(key, {"lastfault", "lastfailure"})) {
    columns.last_fault = column;
  } else if (is_one_of(key, {"recentfaults", "faults", "recentfailures"})) {
    columns.recent_faults = column;
  } else if (auto speed = speed_column(table.columns[column], column); speed && holds_speeds(table, *speed)) {
    columns.speeds.push_back(std::move(*speed));
  } else {
    columns.others.push_back(column);
  }
}

}  // namespace

std::optional<double> parse_amount(std::string_view cell) {
  const auto number = parse_double(replace_all(trim(cell), ",", "."));
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

std::optional<double> parse_speed(std::string_view cell, bool in_percent) {
  const bool has_sign = cell.ends_with('%');
  // Spreadsheets put a space that does not break before the sign.
  const auto number = parse_amount(has_sign ? trim_cell(cell.substr(0, cell.size() - 1)) : cell);
  const double speed = number.value_or(HUGE_VAL) / (has_sign || in_percent ? 100 : 1);
  return speed <= kMostSpeed ? std::optional(speed) : std::nullopt;
}

std::optional<std::uint64_t> parse_gpu_index(std::string_view cell) {
  if (equal_ignoring_case(cell.substr(0, 3), "gpu")) cell.remove_prefix(3);
  if (cell.ends_with(".0") || cell.ends_with(",0")) cell.remove_suffix(2);
  return parse_u64(trim(cell));
}

HealthColumns health_columns(const Table& table, std::size_t host_column) {
  HealthColumns columns{.host = host_column};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (column != host_column) sort_column(table, column, columns);
  }
  return columns;
}

}  // namespace backstay::placement
