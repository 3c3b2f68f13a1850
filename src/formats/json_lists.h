#pragma once

#include <string>
#include <vector>

#include "formats/json.h"

namespace backstay {

// None for what is no array.
inline std::vector<std::string> strings_in(const Json& array) {
  std::vector<std::string> strings;
  strings.reserve(array.items.size());
  for (const Json& item : array.items) strings.push_back(item.text);
  return strings;
}

}  // namespace backstay
