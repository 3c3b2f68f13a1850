#include "catalog/table.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/built_in.h"

namespace backstay {
namespace {

std::string_view text_of(std::string_view name) {
  for (const CatalogFile& file : built_in_catalog_files()) {
    if (file.name == name) return file.text;
  }
  return {};
}

}  // namespace

std::vector<Row> built_in_table(std::string_view name) {
  std::vector<Row> rows;
  std::size_t columns = 0;
  for (const auto line : split(text_of(name), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    Row row = split(line, '\t');
    if (columns == 0) {
      columns = row.size();
      continue;
    }
    row.resize(columns);
    std::ranges::replace(row, std::string_view("-"), std::string_view());
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string_view citation(std::string_view key) {
  static const std::vector<Row> sources = built_in_table("sources.tsv");
  const auto found = std::ranges::find_if(sources, [&](const Row& row) { return row[0] == key; });
  return found == sources.end() ? key : (*found)[1];
}

}  // namespace backstay
