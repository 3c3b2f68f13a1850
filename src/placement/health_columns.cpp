#include "placement/health_columns.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"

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

// A column headed "gpu" may as well name the model.
bool holds_indices(const Table& table, std::size_t column) {
  const auto indices = std::ranges::count_if(
      table.rows, [&](const auto& row) { return parse_gpu_index(row[column]).has_value(); });
  const auto blanks =
      std::ranges::count_if(table.rows, [&](const auto& row) { return is_blank_cell(row[column]); });
  return 2 * indices >= std::ssize(table.rows) - blanks;
}

void sort_column(const Table& table, std::size_t column, HealthColumns& columns) {
  const std::string key = heading_key(table.columns[column]);
  const auto words = words_of(table.columns[column]);
  const bool is_repeated_state = words.size() == 2 && words[0] == "state" && parse_u64(words[1]);
  if (is_repeated_state || is_one_of(key, {"state", "status", "health", "phase", "nodestate", "nodestatus",
                                           "healthstate", "healthstatus"})) {
    columns.states.push_back(column);
  } else if (is_one_of(key, {"busy", "quarantined", "drained", "cordoned"})) {
    columns.flags.push_back(column);
  } else if (is_one_of(key, {"gpuindex", "gpuid"}) || (key == "gpu" && holds_indices(table, column))) {
    columns.gpu = column;
  } else if (is_one_of(key, {"class", "workload", "workloadclass"})) {
    columns.workload = column;
  } else if (key == "risk") {
    columns.risk = column;
  } else if (key == "lastfault") {
    columns.last_fault = column;
  } else if (is_one_of(key, {"recentfaults", "faults"})) {
    columns.recent_faults = column;
  } else if (auto speed = speed_column(table.columns[column], column)) {
    columns.speeds.push_back(std::move(*speed));
  }
}

}  // namespace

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
