#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "os/terminal.h"

namespace backstay {

enum class Style { kPlain, kBold, kFaint, kAlarm, kCaution, kGood };

// Text for a terminal. All that goes in is made printable, so no control character from a log comes out.
class Page {
 public:
  explicit Page(Terminal terminal) : terminal_(terminal) {}

  void blank_line() { out_ += '\n'; }
  // Wrapped at spaces.
  void paragraph(std::string_view text, Style style = Style::kPlain);
  // Wrapped in a column to the right of its label. An empty label continues the field before.
  void field(std::string_view label, std::string_view text, Style style = Style::kPlain);
  // In the same column, but cut to one line: for quoting a log.
  void quote(std::string_view text, std::size_t most_lines = 1);
  // Aligned columns under a faint first row. The last column is cut to fit.
  void table(const std::vector<std::vector<std::string>>& rows);

  const std::string& text() const { return out_; }

 private:
  void append(std::string_view text, Style style);

  Terminal terminal_;
  std::string out_;
};

}  // namespace backstay
