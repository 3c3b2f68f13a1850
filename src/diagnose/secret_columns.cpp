#include "diagnose/secret_columns.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/html_headings.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxTitleLines = 10;

// A quote counts only at the start of a cell, and not in `19" rack`.
std::vector<std::string_view> cells_of(std::string_view line, char separator, bool& in_quotes) {
  std::vector<std::string_view> cells;
  std::size_t start = 0;
  bool is_quoted = in_quotes;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && (is_quoted || trim(line.substr(start, i - start)).empty())) {
      is_quoted = true;
      in_quotes = !in_quotes;
    } else if (line[i] == separator && !in_quotes) {
      cells.push_back(line.substr(start, i - start));
      start = i + 1;
      is_quoted = false;
    }
  }
  cells.push_back(line.substr(start));
  return cells;
}

// "Invalid token, retrying" heads no table.
bool may_be_message(std::string_view line) {
  return line.find_first_of(":={") != std::string_view::npos || contains(line, ", ") || contains(line, "; ");
}

}  // namespace

void drop_secret_columns(Inventory& inventory) {
  std::vector<std::string> headings;
  std::erase_if(inventory.attributes, [&](const Attribute& column) {
    const bool is_secret = is_secret_heading(column.name);
    if (is_secret) headings.push_back(column.name);
    return is_secret;
  });
  if (headings.empty()) return;
  // A warning of a conflict quotes both values.
  for (const std::string& heading : headings) {
    const std::string quoting = " has " + heading + " \"";
    for (std::string& warning : inventory.warnings) {
      if (const auto at = warning.find(quoting); at != std::string::npos)
        warning.replace(at, std::string::npos, " has two of " + heading);
    }
  }
  inventory.warnings.push_back("left out the columns that are headed like a secret: " + join(headings, ", "));
}

SecretColumns::SecretColumns(std::string_view path)
    : is_named_table_(contains(lower(path), ".csv") || contains(lower(path), ".tsv")),
      lines_left_(is_named_table_ ? kMaxTitleLines : 1) {}

// The headings are wider than any title above them, and no row is wider than they are.
void SecretColumns::look_for_headings(std::string_view line) {
  if (!is_named_table_ && may_be_message(line)) return;
  for (const char separator : {'\t', ',', ';', '|'}) {
    bool in_quotes = false;
    const auto cells = cells_of(line, separator, in_quotes);
    const std::size_t width = std::ranges::count_if(cells, [](auto cell) { return !trim(cell).empty(); });
    if (width <= widest_) continue;
    if (!line.starts_with('#')) widest_ = width;
    if (std::ranges::none_of(cells, is_secret_heading)) continue;
    separator_ = separator;
    is_secret_.clear();
    headings_.clear();
    for (const auto cell : cells) {
      is_secret_.push_back(is_secret_heading(cell));
      if (is_secret_.back()) headings_.emplace_back(trim(cell));
    }
  }
}

std::string SecretColumns::blank(std::string_view line) {
  if (headings_.empty()) {
    if (lines_left_ > 0) {
      --lines_left_;
      look_for_headings(line);
    }
    return std::string(line);
  }
  const bool goes_on = in_quotes_;
  if (!goes_on) column_ = 0;
  const bool has_return = line.ends_with('\r');
  const auto cells = cells_of(line.substr(0, line.size() - (has_return ? 1 : 0)), separator_, in_quotes_);
  std::string out;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) {
      out += separator_;
      ++column_;
    }
    const bool opens_or_closes = (i == 0 && goes_on) != (i + 1 == cells.size() && in_quotes_);
    if (column_ >= is_secret_.size() || !is_secret_[column_]) {
      out += cells[i];
    } else if (opens_or_closes) {
      out += '"';
    }
  }
  return has_return ? out + '\r' : out;
}

}  // namespace backstay
