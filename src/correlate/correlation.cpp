#include "correlate/correlation.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "correlate/giveaway.h"
#include "correlate/outcomes.h"
#include "formats/table.h"

namespace backstay {
namespace {

Result<std::size_t> find_column(const Table& table, std::string_view name) {
  const auto& columns = table.columns;
  auto found =
      std::ranges::find_if(columns, [&](const auto& column) { return equal_ignoring_case(column, name); });
  if (found == columns.end()) found = std::ranges::find(columns, heading_key(name), heading_key);
  if (found == columns.end())
    return fail(R"(no column "{}"; the columns are: {})", name, join(columns, ", "));
  return found - columns.begin();
}

// Places in the table.
struct Columns {
  std::size_t failed = 0;
  std::optional<std::size_t> exposure;
  std::vector<std::size_t> attributes;
};

Result<std::vector<std::size_t>> find_columns(const Table& table, const std::vector<std::string>& lists) {
  std::vector<std::size_t> columns;
  for (const std::string_view list : lists) {
    // A heading can hold a comma itself.
    for (const auto name : find_column(table, list) ? std::vector{list} : split(list, ',')) {
      if (trim(name).empty()) continue;
      const auto column = find_column(table, name);
      if (!column) return fail(column.error());
      if (std::ranges::find(columns, *column) == columns.end()) columns.push_back(*column);
    }
  }
  return columns;
}

Result<Columns> choose_columns(const Table& table, const CorrelationRequest& request) {
  const auto failed = find_column(table, request.failed);
  if (!failed) return fail(failed.error());
  const auto by = find_columns(table, request.by);
  if (!by) return fail(by.error());
  if (std::ranges::find(*by, *failed) != by->end()) {
    return fail(R"("{}" is the outcome, so --by cannot name it too)", table.columns[*failed]);
  }
  Columns columns{.failed = *failed, .attributes = *by};
  if (!request.exposure.empty()) {
    const auto exposure = find_column(table, request.exposure);
    if (!exposure) return fail(exposure.error());
    if (*exposure == *failed)
      return fail(R"("{}" is the outcome, so it cannot be the exposure too)", table.columns[*failed]);
    columns.exposure = *exposure;
  }
  for (std::size_t i = 0; by->empty() && i < table.columns.size(); ++i) {
    if (i != columns.failed && i != columns.exposure) columns.attributes.push_back(i);
  }
  if (columns.attributes.empty()) return fail("has no other column to compare the rows by");
  return columns;
}

template <typename Value>
void warn_of_blanks(const std::vector<std::optional<Value>>& values, std::size_t column,
                    std::string_view treatment, Table& table) {
  const auto is_blank = [](const auto& value) { return !value; };
  const auto first = std::ranges::find_if(values, is_blank);
  if (first == values.end()) return;
  table.warnings.push_back(fmt::format(R"("{}" is blank in {}, first row {}: {})", table.columns[column],
                                       counted(std::ranges::count_if(values, is_blank), "row"),
                                       table.row_numbers[first - values.begin()], treatment));
}

Result<std::vector<std::optional<bool>>> outcomes_of(Table& table, std::size_t column) {
  auto outcomes = read_outcomes(table, column);
  if (!outcomes) return outcomes;
  // People mark the failures and leave the rest empty. Beside an explicit "no", a blank is not known.
  const auto has = [&](bool outcome) { return std::ranges::count(*outcomes, std::optional(outcome)) > 0; };
  const bool only_marks = has(true) && !has(false);
  warn_of_blanks(*outcomes, column, only_marks ? "taken as not failed" : "left out", table);
  if (only_marks) std::ranges::replace(*outcomes, std::optional<bool>(), std::optional(false));
  return outcomes;
}

// Takes the cells out of the table, and adds to its warnings.
Result<Population> take_population(Table& table, const Columns& columns) {
  const auto outcomes = outcomes_of(table, columns.failed);
  if (!outcomes) return fail(outcomes.error());
  const auto exposures =
      columns.exposure ? read_exposures(table, *columns.exposure) : std::vector<std::optional<double>>();
  if (!exposures) return fail(exposures.error());
  if (columns.exposure) warn_of_blanks(*exposures, *columns.exposure, "left out", table);

  Population population;
  for (const auto column : columns.attributes)
    population.attributes.push_back({.name = table.columns[column]});
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if (!(*outcomes)[row] || (columns.exposure && !(*exposures)[row])) continue;
    population.failed.push_back(*(*outcomes)[row]);
    if (columns.exposure) population.exposure.push_back(*(*exposures)[row]);
    auto cells = std::move(table.rows[row]);
    for (std::size_t i = 0; i < columns.attributes.size(); ++i) {
      std::string& cell = cells[columns.attributes[i]];
      population.attributes[i].values.push_back(is_blank_cell(cell) ? "" : std::move(cell));
    }
  }
  if (population.failed.empty()) return fail("every row is blank in a column that the test needs");
  return population;
}

void leave_out_giveaways(Population& population, const std::string& outcome,
                         std::vector<std::string>& warnings) {
  std::vector<std::string> names;
  std::erase_if(population.attributes, [&](const Attribute& attribute) {
    const bool gives_away = gives_away_outcome(attribute, outcome, population.failed);
    if (gives_away) names.push_back(attribute.name);
    return gives_away;
  });
  if (names.empty()) return;
  warnings.push_back(
      fmt::format("left out what only records the failure again: {}; to choose the columns, use --by",
                  join(names, ", ")));
}

Result<Correlation> correlate(Table& table, const CorrelationRequest& request) {
  const auto columns = choose_columns(table, request);
  if (!columns) return fail(columns.error());
  auto population = take_population(table, *columns);
  if (!population) return fail(population.error());
  if (request.by.empty()) leave_out_giveaways(*population, table.columns[columns->failed], table.warnings);
  const auto& failed = population->failed;
  Correlation result{.units = failed.size(),
                     .failed = static_cast<std::size_t>(std::count(failed.begin(), failed.end(), true)),
                     .causes = find_common_causes(*population)};
  for (const Attribute& attribute : population->attributes) result.attributes.push_back(attribute.name);
  return result;
}

}  // namespace

Result<Correlation> correlate_table(const CorrelationRequest& request) {
  auto tables = read_tables(request.path);
  if (!tables) return fail(tables.error());
  const auto sheet = std::ranges::find_if(
      *tables, [&](const Table& table) { return find_column(table, request.failed).has_value(); });
  Table& table = sheet == tables->end() ? tables->front() : *sheet;
  auto warnings = std::exchange(table.warnings, {});
  auto result = correlate(table, request);
  if (!result) return fail("{}: {}", request.path, result.error().message);
  for (const auto& warning : table.warnings) warnings.push_back(fmt::format("{}: {}", request.path, warning));
  result->warnings = std::move(warnings);
  return result;
}

}  // namespace backstay
