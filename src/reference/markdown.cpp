#include "reference/markdown.h"

#include <fmt/format.h>

#include "base/text.h"

namespace backstay::reference {
namespace {

std::string table_line(const Row& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) line += " " + replace_all(cell, "|", "\\|") + " |";
  return line + "\n";
}

}  // namespace

std::string page_head(std::string_view title, std::string_view introduction) {
  return fmt::format(
      "# {}\n\n<!-- Written by `make docs` from the code's tables. Edit those, not this. -->\n\n{}\n", title,
      introduction);
}

std::string prose(std::string_view text) {
  std::string escaped;
  bool in_span = false;
  for (const char c : text) {
    if (c == '`') in_span = !in_span;
    if (!in_span && (c == '<' || c == '*' || c == '\\')) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string table(const Row& heads, const std::vector<Row>& rows) {
  if (rows.empty()) return "";
  std::string text = "\n" + table_line(heads) + table_line(Row(heads.size(), "---"));
  for (const Row& row : rows) text += table_line(row);
  return text;
}

}  // namespace backstay::reference
