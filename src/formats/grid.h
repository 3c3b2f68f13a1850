#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/table.h"

namespace backstay {

struct GridRow {
  std::size_t number = 0;  // in the file or sheet, from 1
  std::vector<std::string> cells;
};

// Cells as they lie in a file: titles, comments, totals and all.
struct Grid {
  std::vector<GridRow> rows;
  std::vector<std::string> warnings;
};

// Finds the header and the rows of data. Neither an error nor a warning names the file.
[[nodiscard]] Result<Table> find_table(Grid grid);

// Whether a row reads as headings: words, which are unlike the cells below them.
bool reads_as_header(const std::vector<GridRow>& rows, std::size_t index);

// Without surrounding space, including the invisible kinds that come with text pasted from a web page.
std::string_view trim_cell(std::string_view cell);

}  // namespace backstay
