#include "view/page.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {
namespace {

constexpr std::size_t kLabelColumns = 13;
constexpr std::size_t kLeastColumns = 24;
// In the order of Style.
constexpr std::array<std::string_view, 6> kEscapes{"",           "\x1b[1m",  "\x1b[2m",
                                                   "\x1b[1;31m", "\x1b[33m", "\x1b[1;32m"};

bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) != 0x80; }

std::size_t width_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string padded(std::string text, std::size_t columns) {
  return text.append(columns - std::min(columns, width_of(text)), ' ');
}

std::string clipped(std::string text, std::size_t columns) {
  if (width_of(text) <= columns) return text;
  std::size_t end = 0;
  for (std::size_t kept = 0; kept < columns - 3 || !starts_character(text[end]); ++end) {
    kept += starts_character(text[end]) ? 1 : 0;
  }
  text.resize(end);
  return text + "...";
}

// A word longer than a line, such as a path, is left whole so that it can be copied.
std::vector<std::string> wrapped(std::string_view text, std::size_t columns) {
  std::vector<std::string> lines(1);
  for (const auto word : split(text, ' ')) {
    if (!lines.back().empty() && width_of(lines.back()) + 1 + width_of(word) > columns) lines.emplace_back();
    if (!lines.back().empty()) lines.back() += ' ';
    lines.back() += word;
  }
  return lines;
}

}  // namespace

void Page::paragraph(std::string_view text, Style style) {
  for (const auto& line : wrapped(printable(text), terminal_.columns)) {
    append(line, style);
    out_ += '\n';
  }
}

void Page::field(std::string_view label, std::string_view text, Style style) {
  for (const auto& line : wrapped(printable(text), terminal_.columns - kLabelColumns)) {
    append(padded("  " + printable(label) + ' ', kLabelColumns),
           label.empty() ? Style::kPlain : Style::kBold);
    append(line, style);
    out_ += '\n';
    label = "";
  }
}

void Page::quote(std::string_view text, std::size_t most_lines) {
  const std::size_t columns = terminal_.columns - kLabelColumns - 2;
  const std::string shown = printable(text);
  for (std::string_view rest = shown; most_lines > 0; --most_lines) {
    const auto space =
        most_lines > 1 && rest.size() > columns ? rest.rfind(' ', columns) : std::string_view::npos;
    out_.append(kLabelColumns + 2, ' ');
    append(clipped(std::string(rest.substr(0, space)), columns), Style::kFaint);
    out_ += '\n';
    if (space == std::string_view::npos) return;
    rest.remove_prefix(space + 1);
  }
}

void Page::table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i + 1 < row.size(); ++i) line += padded(printable(row[i]), widths[i] + 2);
    const auto room = std::max(kLeastColumns + width_of(line), terminal_.columns) - width_of(line);
    if (!row.empty())
      line += terminal_.interactive ? clipped(printable(row.back()), room) : printable(row.back());
    append(trim_right(line), &row == &rows.front() ? Style::kFaint : Style::kPlain);
    out_ += '\n';
  }
}

void Page::append(std::string_view text, Style style) {
  const bool styled = terminal_.colour && style != Style::kPlain;
  if (styled) out_ += kEscapes[static_cast<std::size_t>(style)];
  out_ += text;
  if (styled) out_ += "\x1b[0m";
}

}  // namespace backstay
