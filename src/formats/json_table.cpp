#include "formats/json_table.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/text.h"
#include "formats/grid.h"
#include "formats/grid_budget.h"
#include "formats/json_documents.h"

namespace backstay {
namespace {

constexpr std::size_t kMostColumns = 2000;
constexpr std::size_t kMaxNameBytes = 256;

bool is_object(const Json& json) { return json.kind == Json::Kind::kObject; }
bool is_array(const Json& json) { return json.kind == Json::Kind::kArray; }
bool is_scalar(const Json& json) { return !is_object(json) && !is_array(json); }

// How many of its members are objects like the first, if most are: records share keys, the sections of a
// wrapper ("meta", "hosts") do not.
std::size_t count_records(const Json& json) {
  const auto first = std::ranges::find_if(
      json.items, [](const Json& item) { return is_object(item) && !item.items.empty(); });
  if (first == json.items.end()) return 0;
  std::set<std::string_view> keys;
  for (const Json& member : first->items) {
    if (member.kind != Json::Kind::kNull) keys.insert(member.key);
  }
  const std::size_t count = std::ranges::count_if(json.items, [&](const Json& item) {
    const auto is_shared = [&](const Json& member) { return keys.contains(member.key); };
    return is_object(item) && (is_array(json) || std::ranges::any_of(item.items, is_shared));
  });
  return count * 2 > json.items.size() ? count : 0;
}

struct Records {
  const Json* holder = nullptr;
  std::size_t count = 0;
};

// The largest collection of records in or below `json`. What lies within records is part of them.
Records find_records(const Json& json) {
  Records best{&json, count_records(json)};
  if (best.count > 1 || (best.count > 0 && is_array(json))) return best;
  for (const Json& item : json.items) {
    if (const Records records = find_records(item); records.count > best.count) best = records;
  }
  return best;
}

class TableBuilder {
 public:
  void start_row(std::size_t number) {
    if (!budget_.add_rows(1)) return;
    table_.rows.emplace_back();
    table_.row_numbers.push_back(number);
  }

  void add(const std::string& name, const Json& value) {
    const auto inner = [&](const std::string& part) {
      return (name.empty() ? part : name + "." + part).substr(0, kMaxNameBytes);
    };
    if (is_scalar(value)) {
      set(name, value.text);
    } else if (is_object(value)) {
      for (const Json& member : value.items) add(inner(member.key), member);
    } else if (std::ranges::all_of(value.items, is_scalar)) {
      std::vector<std::string> texts;
      texts.reserve(value.items.size());
      for (const Json& item : value.items) texts.push_back(item.text);
      set(name, join(texts, ", "));
    } else {
      for (std::size_t i = 0; i < value.items.size(); ++i) add(inner(std::to_string(i)), value.items[i]);
    }
  }

  void set(const std::string& name, std::string_view text) {
    auto found = places_.find(lower(name));
    if (found == places_.end()) {
      if (places_.size() == kMostColumns) {
        table_.warnings.assign(1, fmt::format("only the first {} keys were read", with_commas(kMostColumns)));
        return;
      }
      found = places_.emplace(lower(name), places_.size()).first;
      table_.columns.push_back(name.empty() ? "value" : name);
    }
    auto& row = table_.rows.back();
    if (!budget_.add_cells(table_.columns.size() - row.size())) return;
    row.resize(table_.columns.size());
    row[found->second] = trim_cell(text);
  }

  Result<Table> finish() {
    for (const auto& row : table_.rows) budget_.add_cells(table_.columns.size() - row.size());
    if (budget_.refusal()) return fail(*budget_.refusal());
    for (auto& row : table_.rows) row.resize(table_.columns.size());
    return std::move(table_);
  }

 private:
  Table table_;
  GridBudget budget_;
  std::map<std::string, std::size_t> places_;
};

Result<Table> table_of_records(const Json& records) {
  const bool has_host = std::ranges::any_of(records.items, [](const Json& item) { return item.has("host"); });
  TableBuilder builder;
  for (std::size_t i = 0; i < records.items.size(); ++i) {
    const Json& record = records.items[i];
    if (!is_object(record)) continue;
    builder.start_row(i + 1);
    if (is_object(records)) builder.set(has_host ? "(key)" : "host", record.key);
    builder.add("", record);
  }
  return builder.finish();
}

GridRow grid_row(const Json& array, std::size_t number) {
  GridRow row{.number = number};
  for (const Json& item : array.items) row.cells.push_back(item.text);
  return row;
}

// Rows as arrays, with the header first or under "columns"; or an array for each column.
std::optional<Grid> grid_of_arrays(const Json& json) {
  const Json& rows = json.has("data") ? json["data"] : json.has("rows") ? json["rows"] : json;
  if (rows.items.empty() || !std::ranges::all_of(rows.items, is_array)) return std::nullopt;
  Grid grid;
  if (json.has("columns")) grid.rows.push_back(grid_row(json["columns"], 0));
  if (is_array(rows)) {
    for (std::size_t i = 0; i < rows.items.size(); ++i) grid.rows.push_back(grid_row(rows.items[i], i + 1));
    return grid;
  }
  grid.rows.assign(rows.items.front().items.size() + 1, {});
  for (const Json& column : rows.items) {
    if (column.items.size() + 1 != grid.rows.size()) return std::nullopt;
    for (std::size_t i = 0; i < grid.rows.size(); ++i) {
      grid.rows[i].number = i;
      grid.rows[i].cells.push_back(i == 0 ? column.key : column.items[i - 1].text);
    }
  }
  return grid;
}

}  // namespace

Result<Table> parse_json_table(std::string_view text) {
  const auto documents = parse_json_documents(text);
  if (!documents) return fail(documents.error());
  const Json& root = documents->items.size() == 1 ? documents->items.front() : *documents;
  if (const Records records = find_records(root); records.count > 0) return table_of_records(*records.holder);
  if (auto grid = grid_of_arrays(root)) return find_table(std::move(*grid));
  if (is_object(root) && !root.items.empty()) return table_of_records(*documents);
  return fail("holds no records; expected an array of objects, or an object with one for each host");
}

}  // namespace backstay
