#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// Cells are UTF-8 text without surrounding space, and are never read as numbers: 1.1 is not 1.10.
struct Table {
  std::vector<std::string> columns;            // none empty, no two alike
  std::vector<std::vector<std::string>> rows;  // each with a cell for each column
  std::vector<std::size_t> row_numbers;  // where each row is: its line, row of the sheet, or item, from 1
  std::vector<std::string> warnings;     // each names the file

  // For a reader that must not overlook anything. Only delimited text and workbooks have these.
  std::map<std::size_t, std::string> skipped;  // the first cell of each title and footer, by its number
  std::map<std::size_t, std::vector<std::string>>
      unheaded;  // the cells past the last heading, by place in `rows`
};

// Reads a table as people save it, whatever the file is called: delimited text in any usual encoding, xlsx or
// JSON, compressed or not (see docs/inventory.md). Of a workbook, the first sheet that holds a table.
[[nodiscard]] Result<Table> read_table(const std::string& path);
// The same for each such sheet; never empty.
[[nodiscard]] Result<std::vector<Table>> read_tables(const std::string& path);

// The two halves of read_tables, for a caller that knows further formats. The first gives the bytes of an
// xlsx workbook, or else UTF-8 text.
[[nodiscard]] Result<std::string> read_document(const std::string& path);
[[nodiscard]] Result<std::vector<Table>> parse_tables(std::string_view document, const std::string& path);

// Empty, or a word that stands for no value, such as "n/a".
bool is_blank_cell(std::string_view cell);
// What spellings of one heading share: "Host Name" and "host_name" give "hostname".
std::string heading_key(std::string_view heading);

}  // namespace backstay
