#include "formats/grid.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "base/unicode.h"
#include "formats/grid_budget.h"

namespace backstay {
namespace {

// How far down a header is looked for, and how many rows it is compared with.
constexpr std::size_t kRowsInView = 50;
constexpr std::size_t kBytesCompared = 256;
constexpr std::size_t kColumnsCompared = 256;
constexpr std::size_t kMaxWarnings = 10;

bool is_filled(const std::string& cell) { return !cell.empty(); }
std::size_t filled(const GridRow& row) { return std::ranges::count_if(row.cells, is_filled); }
const std::string& first_cell(const GridRow& row) { return *std::ranges::find_if(row.cells, is_filled); }

std::string without_digits(std::string_view cell) {
  std::string letters = lower(cell.substr(0, kBytesCompared));
  std::erase_if(letters, is_digit);
  return letters;
}

// Empty, or a line drawn under a header by Markdown or a database client.
bool is_decoration(const GridRow& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    return cell.find_first_not_of("-=+:| ") == std::string::npos;
  });
}

bool is_comment(const GridRow& row) {
  const std::string& cell = first_cell(row);
  return (cell.starts_with('#') && cell != "#N/A") || cell.starts_with("//");
}

bool is_total(const GridRow& row) {
  const std::string cell = lower(first_cell(row));
  constexpr std::array kWords{"total", "totals", "grand total", "subtotal",
                              "sum",   "summe",  "gesamt",      "average"};
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return cell.starts_with(word) &&
           (cell.size() == word.size() || contains(" :", cell.substr(word.size(), 1)));
  });
}

// "(90 rows)", "Exported on Monday, by ops".
bool is_remark(const GridRow& row, std::size_t columns) {
  const std::string& cell = first_cell(row);
  return (contains(cell, " ") || cell.ends_with(':')) && filled(row) < columns &&
         filled(row) <= std::max<std::size_t>(1, columns / 3);
}

void trim_rows(std::vector<GridRow>& rows) {
  for (GridRow& row : rows) {
    for (std::string& cell : row.cells) {
      if (const auto trimmed = trim_cell(cell); trimmed.size() != cell.size()) cell = std::string(trimmed);
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  std::erase_if(rows, is_decoration);
}

void drop_comments(std::vector<GridRow>& rows) {
  // In a column of ticket numbers, every row starts with a #.
  const auto comments = static_cast<std::size_t>(std::ranges::count_if(rows, is_comment));
  const auto first = static_cast<std::size_t>(std::ranges::find_if_not(rows, is_comment) - rows.begin());
  if (comments + 1 >= rows.size()) return;
  // "# host,rack" is a header if no other follows.
  if (first > 0 && rows[first - 1].cells.size() >= rows[first].cells.size() &&
      !reads_as_header(rows, first)) {
    std::string& cell = *std::ranges::find_if(rows[first - 1].cells, is_filled);
    cell =
        std::string(trim(std::string_view(cell).substr(std::min(cell.size(), cell.find_first_not_of("#/")))));
    if (filled(rows[first - 1]) == 0) cell.push_back('#');
  }
  std::erase_if(rows, is_comment);
}

// A title can have several cells ("Site, Frankfurt"), but is narrower than the header or set off from it.
bool is_title(const std::vector<GridRow>& rows, std::size_t index) {
  for (std::size_t next = index + 1; next + 1 < std::min(rows.size(), index + kRowsInView / 4); ++next) {
    const bool set_off = rows[next].number > rows[next - 1].number + 1 || !reads_as_header(rows, index);
    if (filled(rows[next]) + (set_off ? 1 : 0) > filled(rows[index]) &&
        rows[next].cells != rows[index].cells && reads_as_header(rows, next)) {
      return true;
    }
  }
  return false;
}

std::size_t find_header(const std::vector<GridRow>& rows) {
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < std::min(rows.size(), 20 * kRowsInView); ++i) widths.push_back(filled(rows[i]));
  std::ranges::sort(widths);
  const std::size_t usual = widths[widths.size() * 3 / 4];
  for (std::size_t i = 0; i < std::min(rows.size(), kRowsInView); ++i) {
    if (filled(rows[i]) * 2 > usual && !is_title(rows, i)) return i;
  }
  return 0;
}

// `used` has each name in lower case, with the last number that was put after it.
std::string unused_name(const std::string& heading, std::map<std::string, int>& used) {
  std::string name = heading;
  while (!used.try_emplace(lower(name), 1).second)
    name = fmt::format("{} ({})", heading, ++used[lower(heading)]);
  return name;
}

// The places of the columns that have a heading or, lacking one, values in most rows.
std::vector<std::size_t> name_columns(const GridRow& header, const std::vector<GridRow>& rows, Table& table) {
  std::vector<std::size_t> uses(header.cells.size());
  for (const GridRow& row : rows) {
    uses.resize(std::max(uses.size(), row.cells.size()));
    for (std::size_t i = 0; i < row.cells.size(); ++i) uses[i] += row.cells[i].empty() ? 0 : 1;
  }
  std::vector<std::size_t> places;
  std::map<std::string, int> used;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    std::string heading = i < header.cells.size() ? header.cells[i] : "";
    if (heading.empty() && uses[i] * 2 <= rows.size()) continue;
    std::ranges::replace_if(heading, is_space, ' ');
    places.push_back(i);
    table.columns.push_back(unused_name(heading.empty() ? fmt::format("column {}", i + 1) : heading, used));
    if (!heading.empty() && table.columns.back() != heading && table.warnings.size() < kMaxWarnings) {
      table.warnings.push_back(fmt::format(R"(two columns are headed "{}"; the later is called "{}")",
                                           heading, table.columns.back()));
    }
  }
  return places;
}

void warn_of_long_rows(const std::vector<GridRow>& rows, std::size_t width, Table& table) {
  const auto is_long = [&](const GridRow& row) { return row.cells.size() > width; };
  const auto first = std::ranges::find_if(rows, is_long);
  if (first == rows.end()) return;
  table.warnings.push_back(fmt::format(
      "cells beyond the last heading were left out of {}, first row {}; is a separator not quoted?",
      counted(std::ranges::count_if(rows, is_long), "row"), first->number));
}

}  // namespace

std::string_view trim_cell(std::string_view cell) {
  constexpr std::array<std::string_view, 4> kInvisible{"\u00A0", "\u200B", "\u202F", kByteOrderMark};
  for (std::size_t size = 0; size != cell.size();) {
    size = cell.size();
    cell = trim(cell);
    for (const auto mark : kInvisible) {
      if (cell.starts_with(mark)) cell.remove_prefix(mark.size());
      if (cell.ends_with(mark)) cell.remove_suffix(mark.size());
    }
  }
  return cell;
}

bool reads_as_header(const std::vector<GridRow>& rows, std::size_t index) {
  const auto& cells = rows[index].cells;
  std::vector<const GridRow*> unlike;
  for (std::size_t below = index + 1; below < std::min(rows.size(), index + kRowsInView); ++below) {
    if (rows[below].cells != cells) unlike.push_back(&rows[below]);
  }
  for (std::size_t i = 0; i < std::min(cells.size(), kColumnsCompared); ++i) {
    if (cells[i].empty()) continue;
    if (is_digit(cells[i].front()) || cells[i].ends_with(':')) return false;
    const std::string letters = without_digits(cells[i]);
    for (const GridRow* row : unlike) {
      if (i < row->cells.size() && without_digits(row->cells[i]) == letters) return false;
    }
  }
  return true;
}

Result<Table> find_table(Grid grid) {
  auto& rows = grid.rows;
  trim_rows(rows);
  drop_comments(rows);
  if (rows.empty()) return fail("is empty");
  const auto header_index = static_cast<std::ptrdiff_t>(find_header(rows));
  const GridRow header = rows[header_index];
  Table table{.warnings = std::move(grid.warnings)};
  const auto note_skipped = [&](const GridRow& row) { table.skipped[row.number] = first_cell(row); };
  std::for_each(rows.begin(), rows.begin() + header_index, note_skipped);
  rows.erase(rows.begin(), rows.begin() + header_index + 1);
  std::erase_if(rows, [&](const GridRow& row) { return row.cells == header.cells || is_total(row); });
  for (; !rows.empty() && is_remark(rows.back(), filled(header)); rows.pop_back()) note_skipped(rows.back());
  if (rows.empty()) return fail("has no rows below its header");

  const auto places = name_columns(header, rows, table);
  GridBudget budget;
  if (!budget.allows_width(places.size()) || !budget.add_cells(rows.size() * (places.back() + 1)))
    return fail(*budget.refusal());
  warn_of_long_rows(rows, places.back() + 1, table);
  for (GridRow& row : rows) {
    if (row.cells.size() > header.cells.size())
      table.unheaded[table.rows.size()].assign(row.cells.begin() + std::ssize(header.cells), row.cells.end());
    row.cells.resize(places.back() + 1);
    for (std::size_t i = 0; i < places.size(); ++i) row.cells[i].swap(row.cells[places[i]]);
    row.cells.resize(places.size());
    table.rows.push_back(std::move(row.cells));
    table.row_numbers.push_back(row.number);
  }
  return table;
}

}  // namespace backstay
