#include "correlate/outcomes.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/text.h"
#include "formats/decimal_mark.h"

namespace backstay {
namespace {

// With what Excel calls its booleans in German, French, Spanish and Dutch.
constexpr std::array kFailedWords{"true",    "t",         "yes",  "y",         "x",       "failed", "fail",
                                  "failure", "dead",      "down", "bad",       "broken",  "faulty", "fault",
                                  "error",   "crashed",   "nok",  "not ok",    "wahr",    "ja",     "vrai",
                                  "oui",     "verdadero", "waar", "unhealthy", "affected"};
constexpr std::array kSoundWords{
    "false",    "f",      "no",    "n",    "ok",      "okay",  "healthy", "pass",       "passed",
    "good",     "up",     "alive", "none", "running", "fine",  "normal",  "success",    "working",
    "survived", "falsch", "nein",  "faux", "non",     "falso", "onwaar",  "unaffected", "not failed"};

constexpr std::array<std::pair<std::string_view, double>, 7> kHoursIn{
    {{"s", 1.0 / 3600}, {"m", 1.0 / 60}, {"min", 1.0 / 60}, {"h", 1}, {"d", 24}, {"w", 168}, {"y", 8766}}};

// "NA" is how R writes a missing value. In these two columns it can be nothing else.
bool is_missing(std::string_view cell) { return is_blank_cell(cell) || cell == "NA"; }

std::optional<bool> parse_outcome(std::string_view cell) {
  std::string word = lower(cell);
  if (std::ranges::find(kFailedWords, word) != kFailedWords.end()) return true;
  if (std::ranges::find(kSoundWords, word) != kSoundWords.end()) return false;
  std::ranges::replace(word, ',', '.');
  const auto count = parse_double(word);
  // A fraction is a rate or a measurement, and no threshold for it is ours to choose.
  if (!count || *count < 0 || (*count > 0 && *count < 1)) return std::nullopt;
  return *count > 0;
}

// Nothing if a comma could be either.
std::optional<char> decimal_mark(const std::vector<std::string>& numbers) {
  if (const auto proven = proven_decimal_mark(numbers)) return proven;
  const auto has_comma = [](const std::string& number) { return contains(number, ","); };
  if (std::ranges::none_of(numbers, has_comma)) return '.';
  // If all have one, the two readings differ by a constant factor, which no test can see.
  if (std::ranges::all_of(numbers, [&](const auto& number) { return number.empty() || has_comma(number); }))
    return ',';
  return std::nullopt;
}

std::string_view unit_of(std::string_view number) {
  return number.substr(number.find_last_of("0123456789.") + 1);
}

std::optional<double> parse_exposure(const std::string& text, char mark) {
  const auto unit = unit_of(text);
  const auto plain = plain_number(text.substr(0, text.size() - unit.size()), mark);
  const auto number = plain ? parse_double(*plain) : std::nullopt;
  if (!number || *number < 0) return std::nullopt;
  if (unit.empty()) return number;
  for (const auto& [name, hours] : kHoursIn) {
    if (name == unit) return *number * hours;
  }
  return std::nullopt;
}

tl::unexpected<Error> bad_cell(const Table& table, std::size_t row, std::size_t column,
                               std::string_view expected) {
  return fail(R"(row {}: "{}" in column "{}": {})", table.row_numbers[row], table.rows[row][column],
              table.columns[column], expected);
}

}  // namespace

Result<std::vector<std::optional<bool>>> read_outcomes(const Table& table, std::size_t column) {
  std::vector<std::optional<bool>> outcomes(table.rows.size());
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if (is_missing(table.rows[row][column])) continue;
    outcomes[row] = parse_outcome(table.rows[row][column]);
    if (!outcomes[row])
      return bad_cell(table, row, column, "expected true or false, yes or no, failed or ok, or a count");
  }
  return outcomes;
}

Result<std::vector<std::optional<double>>> read_exposures(const Table& table, std::size_t column) {
  std::vector<std::string> numbers;
  numbers.reserve(table.rows.size());
  for (const auto& row : table.rows)
    numbers.push_back(is_missing(row[column]) ? "" : without_grouping_spaces(row[column]));
  const auto mark = decimal_mark(numbers);
  const bool has_units = std::ranges::any_of(
      numbers, [](const auto& number) { return has_digit(number) && !unit_of(number).empty(); });
  std::vector<std::optional<double>> exposures(numbers.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (numbers[row].empty()) continue;
    if (!mark && contains(numbers[row], ",")) {
      return bad_cell(table, row, column, "the comma could mark decimals or thousands; write 1.234 or 1234");
    }
    exposures[row] = parse_exposure(numbers[row], mark.value_or('.'));
    if (!exposures[row])
      return bad_cell(table, row, column, "expected a number of 0 or more, or a duration such as 30d");
  }
  for (std::size_t row = 0; has_units && row < numbers.size(); ++row) {
    if (exposures[row].value_or(0) > 0 && unit_of(numbers[row]).empty()) {
      return bad_cell(table, row, column, "it has no unit, but others in the column do");
    }
  }
  return exposures;
}

}  // namespace backstay
