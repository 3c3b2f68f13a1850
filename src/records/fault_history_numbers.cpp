#include "records/fault_history_numbers.h"

#include <algorithm>

#include "base/text.h"
#include "formats/decimal_mark.h"

namespace backstay {
namespace {

// Of a column: each cell's number, empty if it is a date or anything else, and the unit after it.
struct NumberColumn {
  std::size_t place = 0;
  bool is_duration = false;
  std::vector<std::string> numbers, units;
};

NumberColumn number_column(const Table& table, std::size_t place, bool is_duration) {
  NumberColumn column{.place = place, .is_duration = is_duration};
  for (const auto& row : table.rows) {
    const std::string cell = is_duration ? without_grouping_spaces(row[place]) : row[place];
    const std::string number = cell.substr(0, cell.find_first_not_of("0123456789.,"));
    const std::string unit = cell.substr(number.size());
    const bool is_number =
        has_digit(number) && std::ranges::all_of(unit, is_letter) && plain_number(number, '.');
    column.numbers.push_back(is_number ? number : "");
    column.units.push_back(is_number ? unit : "");
  }
  return column;
}

Result<void> rewrite_column(Table& table, const NumberColumn& column, std::optional<char> mark) {
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const std::string& number = column.numbers[i];
    if (number.empty()) continue;
    const bool has_comma = contains(number, ",");
    // A day number is hardly ever grouped, but minutes often are.
    if (!mark && has_comma && column.is_duration) {
      return fail(
          "row {}: {:.40}: the comma in \"{:.40}\" could mark decimals or thousands; write 1.234 or 1234",
          table.row_numbers[i], table.columns[column.place], number);
    }
    if (const auto plain = plain_number(number, mark.value_or(has_comma ? ',' : '.')))
      table.rows[i][column.place] = *plain + column.units[i];
  }
  return {};
}

}  // namespace

Result<void> make_numbers_plain(Table& table, const FaultColumns& columns) {
  std::vector<NumberColumn> all{number_column(table, columns.start.place, false)};
  if (columns.end) all.push_back(number_column(table, columns.end->place, false));
  if (columns.duration) all.push_back(number_column(table, columns.duration->place, true));
  std::optional<char> of_any;
  for (const NumberColumn& column : all) of_any = of_any ? of_any : proven_decimal_mark(column.numbers);
  for (const NumberColumn& column : all) {
    const auto own = proven_decimal_mark(column.numbers);
    if (auto done = rewrite_column(table, column, own ? own : of_any); !done) return done;
  }
  return {};
}

}  // namespace backstay
