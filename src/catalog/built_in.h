#pragma once

#include <string_view>
#include <vector>

namespace backstay {

struct CatalogFile {
  std::string_view name;
  std::string_view text;
};

// The files of catalog/, sorted by name. The build generates the definition (cmake/embed.cmake).
std::vector<CatalogFile> built_in_catalog_files();

}  // namespace backstay
