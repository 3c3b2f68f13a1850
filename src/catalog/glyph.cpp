#include "catalog/glyph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace backstay {

std::string_view to_string(Category category) { return kCategoryNames[static_cast<std::size_t>(category)]; }
std::string_view to_string(Role role) { return kRoleNames[static_cast<std::size_t>(role)]; }
std::string_view to_string(Severity severity) { return kSeverityNames[static_cast<std::size_t>(severity)]; }

std::optional<Category> parse_category(std::string_view name) {
  const auto found = std::ranges::find(kCategoryNames, name);
  if (found == kCategoryNames.end()) return std::nullopt;
  return static_cast<Category>(found - kCategoryNames.begin());
}

const Glyph* built_in_glyph(const Glyphs& glyphs, std::string_view name) {
  const auto found = glyphs.find(name);
  if (found != glyphs.end()) return &found->second;
  fmt::print(stderr, "backstay: bug: the built-in catalogue has no glyph \"{}\"\n", name);
  std::abort();
}

}  // namespace backstay
