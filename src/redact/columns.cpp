#include "redact/columns.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {
namespace {

using Kind = Mention::Kind;
constexpr std::size_t kMaxHeadingBytes = 64;
constexpr int kMaxMisfits = 8;

// With their quotes. A space as the separator stands for any run of spaces.
std::vector<std::string_view> cells_of(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  bool quoted = false;
  for (std::size_t start = 0, i = 0; i <= line.size(); ++i) {
    if (i < line.size() && line[i] == '"') quoted = !quoted;
    if (i < line.size() && (quoted || line[i] != separator)) continue;
    const auto cell = trim(line.substr(start, i - start));
    if (separator != ' ' || !cell.empty()) cells.push_back(cell);
    start = i + 1;
  }
  return cells;
}

std::string_view unquoted(std::string_view cell) {
  return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"' ? cell.substr(1, cell.size() - 2)
                                                                       : cell;
}

bool can_be_heading(std::string_view cell) {
  return cell.empty() || (cell.size() <= kMaxHeadingBytes && !is_digit(cell.front()) &&
                          cell.find_first_of(":={") == std::string_view::npos);
}

std::optional<Kind> kind_of_heading(std::string_view heading) {
  const std::string plain = lower(heading);
  if (plain == "host" || plain == "node" || plain == "pod") return Kind::kHost;
  if (plain == "account" || plain == "group" || plain == "contact") return Kind::kUser;
  return kind_of_label(heading.substr(0, heading.find('(')));
}

}  // namespace

bool TableColumns::read_headings(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  // Nearly every line of a log has one of these, and no heading has.
  if (line.find(':') != std::string_view::npos || line.find('=') != std::string_view::npos) return false;
  for (const char separator : {'\t', '|', ',', ';', ' '}) {
    const auto cells = cells_of(line, separator);
    const auto named = std::ranges::count_if(cells, [](auto cell) { return !cell.empty(); });
    if (named < 2 || !std::ranges::all_of(cells, can_be_heading)) continue;
    // As against a sentence.
    if (separator == ' ' && !std::ranges::all_of(cells, [](auto cell) { return is_upper(cell.front()); }))
      return false;
    std::vector<std::optional<Kind>> kinds;
    kinds.reserve(cells.size());
    for (const auto cell : cells) kinds.push_back(kind_of_heading(unquoted(cell)));
    if (std::ranges::none_of(kinds, [](const auto& kind) { return kind.has_value(); })) return false;
    separator_ = separator;
    kinds_ = std::move(kinds);
    misfits_ = 0;
    return true;
  }
  return false;
}

Mentions TableColumns::read(std::string_view line) {
  const auto cells = kinds_.empty() ? std::vector<std::string_view>() : cells_of(line, separator_);
  const bool fits = !cells.empty() && cells.size() == kinds_.size();
  // A row may hold a word that could head a column, but headings seldom hold digits.
  if ((!fits || !has_digit(line)) && read_headings(line)) return {};
  if (!fits) {
    // Inventories have ragged rows, but a capture goes on to other things.
    misfits_ += cells.size() > 2 ? 0 : 1;
    if (misfits_ > kMaxMisfits || (separator_ == ' ' && cells.empty())) kinds_.clear();
    return {};
  }
  misfits_ = 0;
  Mentions found;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (kinds_[i] && !cells[i].empty()) found.push_back({*kinds_[i], unquoted(cells[i])});
  }
  return found;
}

std::string TableColumns::quote_lists(std::string_view line) const {
  const auto cells = separator_ == ',' && contains(line, "[") ? cells_of(line, ',') : cells_of("", ' ');
  if (cells.size() != kinds_.size()) return std::string(line);
  std::string quoted;
  std::size_t copied = 0;
  for (const auto cell : cells) {
    if (!contains(cell, "[") || !contains(cell, "-") || contains(cell, "\"") || contains(cell, " ")) continue;
    const std::size_t start = cell.begin() - line.begin();
    quoted.append(line.substr(copied, start - copied)).append(1, '"').append(cell).append(1, '"');
    copied = start + cell.size();
  }
  return quoted.append(line.substr(copied));
}

}  // namespace backstay
