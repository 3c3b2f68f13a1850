#pragma once

#include <cstddef>
#include <string_view>

namespace backstay {

// The width at which a job's output was cut into lines, as when it was copied from a terminal; 0 if it was
// not.
std::size_t wrapped_width(std::string_view text);

// One for each UTF-8 character.
std::size_t columns_of(std::string_view line);

// Whether a line that follows one of full width starts anew, and so is not the rest of it.
bool starts_anew(std::string_view text);

}  // namespace backstay
