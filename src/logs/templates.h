#pragma once

#include <cstdint>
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

// Whether a shape differs from a template only where that is masked.
bool fits_template(std::string_view shape, std::string_view text);

// With "<*>" for each mask.
std::string display_template(std::string_view text);

// Whether a text has a word such as "error", "failed" or "timeout".
bool sounds_alarming(std::string_view text);

}  // namespace backstay
