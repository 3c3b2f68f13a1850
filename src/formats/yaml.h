#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// A parsed YAML value. Scalars stay text, so 4.10 is not 4.1 and "no" is not false.
struct Yaml {
  enum class Kind { kNull, kScalar, kList, kMap };
  struct Place {
    std::size_t line = 1;
    std::size_t column = 1;
  };

  Kind kind = Kind::kNull;
  std::string key;          // where this is a member of a map
  std::string text;         // of a scalar
  std::vector<Yaml> items;  // of a list or a map, in order
  Place place;
  Place key_place;

  // Nothing where there is no such member.
  const Yaml* find(std::string_view name) const;
};

// Takes one document. A repeated key and an alias are errors. An error starts "name:line:column: ".
[[nodiscard]] Result<Yaml> parse_yaml(std::string_view text, std::string_view name);

}  // namespace backstay
