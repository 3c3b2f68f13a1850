#include "formats/csv.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"
#include "formats/grid_budget.h"

namespace backstay {
namespace {

// In order of preference: the rarer a character is in values, the more it says that every row has it.
constexpr std::string_view kSeparators = "\t;|,";
constexpr std::size_t kTrialRows = 200;
constexpr std::size_t kTrialBytes = 1 << 20;
constexpr std::size_t kHeaderRows = 30;
constexpr auto kNone = std::string_view::npos;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

class Scanner {
 public:
  Scanner(std::string_view text, char separator) : text_(text), separator_(separator) {}

  Grid read(std::size_t most_rows) {
    while (!text_.empty() && grid_.rows.size() < most_rows && budget_.add_rows(1)) read_row();
    return std::move(grid_);
  }

  const std::optional<Error>& refusal() const { return budget_.refusal(); }

 private:
  void read_row() {
    GridRow row{.number = line_};
    if (!grid_.rows.empty()) row.cells.reserve(grid_.rows.back().cells.size());
    do {
      row.cells.push_back(read_cell());
    } while (budget_.add_cells(1) && budget_.allows_width(row.cells.size()) && take(separator_));
    row.cells.shrink_to_fit();
    while (take('\r') && text_.starts_with("\r\n")) {  // \r\r\n comes of converting line ends twice
    }
    take('\n');
    ++line_;
    grid_.rows.push_back(std::move(row));
  }

  std::string read_cell() {
    while (take(' ')) {
    }
    // ="007" is how exports keep Excel from reading a number.
    if (text_.starts_with("=\"")) take('=');
    if (text_.starts_with('"')) {
      if (auto cell = read_quoted()) return std::move(*cell);
    }
    const auto end = std::ranges::find_if(text_, [&](char c) { return ends_cell(c); });
    std::string cell(text_.begin(), end);
    text_.remove_prefix(cell.size());
    return cell;
  }

  // Nothing if the quote does not close at the end of a cell. It is then an ordinary character, so that a
  // stray one cannot swallow the rows after it.
  std::optional<std::string> read_quoted() {
    std::string cell;
    auto rest = text_.substr(1);
    for (auto quote = rest.find('"'); quote != kNone; quote = rest.find('"')) {
      cell += rest.substr(0, quote);
      rest.remove_prefix(quote + 1);
      const bool escaped =
          separator_ != '\\' && cell.ends_with('\\') && !rest.empty() && !ends_cell(rest.front());
      if (escaped) cell.pop_back();
      if (escaped || rest.starts_with('"')) {
        cell += '"';
        rest.remove_prefix(escaped ? 0 : 1);
        continue;
      }
      while (separator_ != ' ' && rest.starts_with(' ')) rest.remove_prefix(1);
      if (!rest.empty() && !ends_cell(rest.front())) return std::nullopt;
      line_ += std::ranges::count(cell, '\n');
      text_ = rest;
      return cell;
    }
    if (grid_.warnings.empty())
      grid_.warnings.push_back(fmt::format("a quote in row {} is never closed", line_));
    return std::nullopt;
  }

  bool ends_cell(char c) const { return c == separator_ || is_line_end(c); }

  bool take(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string_view text_;
  char separator_;
  std::size_t line_ = 1;
  Grid grid_;
  GridBudget budget_;
};

// High where most rows split into as many cells as a header does; 0 where most do not split.
std::size_t fit(std::string_view text, char separator) {
  auto rows = Scanner(text, separator).read(kTrialRows).rows;
  std::erase_if(rows, [](const GridRow& row) {
    return row.cells.size() == 1 && (row.cells.front().empty() || row.cells.front().starts_with('#'));
  });
  std::map<std::size_t, std::size_t> rows_by_width;
  std::size_t split_rows = 0;
  for (const GridRow& row : rows) {
    if (row.cells.size() < 2) continue;
    ++rows_by_width[row.cells.size()];
    ++split_rows;
  }
  if (split_rows * 3 <= rows.size()) return 0;
  const auto [width, usual_rows] =
      *std::ranges::max_element(rows_by_width, {}, [](const auto& entry) { return entry.second; });
  bool has_header = false;
  for (std::size_t i = 0; i < std::min(rows.size(), kHeaderRows) && !has_header; ++i) {
    has_header = rows[i].cells.size() >= width && reads_as_header(rows, i);
  }
  return (split_rows + usual_rows) * (has_header ? 2 : 1);
}

char choose_separator(std::string_view text) {
  char best = ',';
  std::size_t best_fit = 0;
  for (const char separator : kSeparators) {
    const auto this_fit = fit(text, separator);
    if (this_fit > best_fit) std::tie(best, best_fit) = std::pair(separator, this_fit);
  }
  return best_fit == 0 && fit(text, ' ') > 0 ? ' ' : best;
}

// Excel's own first line: sep=;
std::optional<char> declared_separator(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  if (text.size() < 5 || lower(text.substr(0, 4)) != "sep=" || is_line_end(text[4])) return std::nullopt;
  return text[4];
}

}  // namespace

Result<Grid> parse_delimited(std::string_view text) {
  const auto declared = declared_separator(text);
  Scanner scanner(text, declared ? *declared : choose_separator(text.substr(0, kTrialBytes)));
  Grid grid = scanner.read(kNone);
  if (scanner.refusal()) return fail(*scanner.refusal());
  if (declared) grid.rows.erase(grid.rows.begin());
  return grid;
}

}  // namespace backstay
