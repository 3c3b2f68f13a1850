#pragma once

#include <cstddef>
#include <optional>

#include "base/result.h"
#include "base/text.h"

namespace backstay {

// How large the tables of one file may be. A few bytes can stand for many cells: a far column, a merged
// range, a shared string, a key that only one record has.
class GridBudget {
 public:
  static constexpr std::size_t kMaxColumns = 16'384;  // Excel's own limit
  static constexpr std::size_t kMaxRows = 2'000'000;
  static constexpr std::size_t kMaxCells = 16'000'000;  // empty ones too
  static constexpr std::size_t kMaxTextBytes = 256 << 20;

  // Each is false once any limit is passed.
  bool add_rows(std::size_t count) { return check(rows_ += count, kMaxRows, "rows"); }
  bool add_cells(std::size_t count, std::size_t text_bytes = 0) {
    return check(cells_ += count, kMaxCells, "cells") &&
           check(text_bytes_ += text_bytes, kMaxTextBytes, "bytes of text");
  }
  bool allows_width(std::size_t columns) { return check(columns, kMaxColumns, "columns"); }

  // Does not name the file.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  bool check(std::size_t count, std::size_t limit, std::string_view what) {
    if (count > limit && !refusal_)
      refusal_ = Error{fmt::format("has more than {} {}", with_commas(limit), what)};
    return !refusal_;
  }

  std::size_t rows_ = 0;
  std::size_t cells_ = 0;
  std::size_t text_bytes_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace backstay
