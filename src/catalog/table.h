#pragma once

#include <string_view>
#include <vector>

namespace backstay {

using Row = std::vector<std::string_view>;

// The rows of one of catalog/*.tsv, without its comments and header. A cell that holds "-" is empty. The text
// lives as long as the program.
std::vector<Row> built_in_table(std::string_view name);

// What a key in a table's `source` column stands for (catalog/sources.tsv).
std::string_view citation(std::string_view key);

}  // namespace backstay
