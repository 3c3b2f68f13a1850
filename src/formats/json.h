#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// A parsed JSON value.
struct Json {
  enum class Kind { kNull, kBool, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string key;          // where this is a member of an object
  std::string text;         // a string's content; a number or a boolean as it was spelled, so 7.00 is not 7
  std::vector<Json> items;  // of an array or an object, in order
  std::size_t offset = 0;   // of the value's first byte in the document

  // A null value where there is no such member, so that look-ups can be chained.
  const Json& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return (*this)[name].kind != Kind::kNull; }
};

inline constexpr std::size_t kMaxJsonDepth = 100;
inline constexpr std::size_t kMaxJsonValues = 4'000'000;

// Bytes that are not UTF-8 are replaced, not refused. An error does not name the document.
[[nodiscard]] Result<Json> parse_json(std::string_view text);
// For one of several documents that share the limit: `values` counts on.
[[nodiscard]] Result<Json> parse_json_counting(std::string_view text, std::size_t& values);

// Whether parse_json() gave this error for passing a limit, and not for damage.
bool is_json_past_limit(const Error& error);

}  // namespace backstay
