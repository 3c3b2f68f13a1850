#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstay {

// A template is a shape (base/shape.h) in which the words that vary are masked too: paths, user names, ids
// without a digit. Templates can be mined again, together with other shapes.
struct Templates {
  std::vector<std::string> texts;       // sorted
  std::vector<std::uint32_t> of_shape;  // an index into `texts` for each shape given
};

// The result depends on the set of shapes alone, not on their order or on how often each occurs.
Templates mine_templates(std::span<const std::string_view> shapes);

// Whether a shape differs from a template only where that is masked. If so, `values` gets the shape's words
// in those places.
bool fits_template(std::string_view shape, std::string_view text, std::string& values);

// With "<*>" for each mask.
std::string display_template(std::string_view text);

// Two shapes with the few tokens in which they differ masked; nothing if they differ more.
std::optional<std::string> common_template(std::string_view a, std::string_view b);

}  // namespace backstay
