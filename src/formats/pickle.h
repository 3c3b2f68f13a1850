#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace backstay {

// A plain Python value. One that the pickle repeats is shared, and none holds itself.
struct PickleValue {
  enum class Kind : std::uint8_t { kNone, kBool, kInteger, kFloat, kText, kList, kDict, kObject };

  Kind kind = Kind::kNone;
  std::int64_t integer = 0;  // 0 or 1 for a boolean; one that needs more than 64 bits is kNone
  double real = 0;
  std::string_view text;                  // of a string or of bytes; need not be UTF-8
  std::vector<const PickleValue*> items;  // of a list, tuple or set; of a dict, each key and then its value

  // Of a dict or an object, by a key that is a string. None where there is no such member, so look-ups can be
  // chained.
  const PickleValue& operator[](std::string_view key) const;
};

// Owns its values, whose text lies in the bytes that were parsed. It may be moved, but not copied.
struct Pickle {
  std::deque<PickleValue> values;
  const PickleValue* root = nullptr;
  std::size_t size_bytes = 0;  // up to its end; more may follow

  Pickle() = default;
  Pickle(Pickle&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's is not
  Pickle& operator=(Pickle&&) = default;
  ~Pickle() = default;
};

struct PickleError {
  // Past a limit it may be sound, but is too large, too deep or circular.
  enum class Cause : std::uint8_t { kDamaged, kTruncated, kPastLimit };

  std::string message;
  Cause cause = Cause::kDamaged;
};

// Whether these first bytes are those of a pickle of protocol 2 to 5.
bool is_pickle(std::string_view start);

// Nothing is imported or called: an opcode that would do so is refused by name. An error does not name the
// file.
[[nodiscard]] Result<Pickle> parse_pickle(std::string_view bytes);

// Nothing is imported or called here either, but what would be is described, and the limits are eight times
// as high. A class or a function is a list of its module and its name. A persistent id stands for itself. The
// result of a call is a kObject, whose items are what is called, its arguments, and then each state, dict or
// list that it is filled from.
//
// It is as strict as Python about frames, marks and the UTF-8 of strings.
[[nodiscard]] tl::expected<Pickle, PickleError> parse_pickle_inertly(std::string_view bytes);

}  // namespace backstay
