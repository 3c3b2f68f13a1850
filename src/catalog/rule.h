#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/message.h"
#include "catalog/nvidia_codes.h"
#include "catalog/pattern.h"

namespace backstay {

// A pattern, and what a message that fits it means. docs/catalog.md describes the keys.
struct Rule {
  enum class Scope { kAny, kBmc, kBmcLast };
  enum class Decoder { kNone, kXid, kSxid, kMachineCheck, kApei, kBmc };

  const Glyph* glyph = nullptr;
  std::string words;
  Pattern pattern;
  Scope scope = Scope::kAny;
  Decoder decoder = Decoder::kNone;
  bool cleared = false;
  bool detail = false;
  std::string meaning;
  std::string source;
  std::string example;  // a line that it matches

  // Does not look at `words`: the index has done that.
  std::optional<Match> apply(std::string_view text, const Glyphs& glyphs, const NvidiaCodes& codes) const;
  // For Decoder::kBmc: the BMC's own entry within a line that forwards it.
  std::optional<Message> forwarded_entry(std::string_view text) const;
};

// A named group that starts so gives a fact about the host.
inline constexpr std::string_view kFactPrefix = "fact_";
// One that starts so gives a value that the analysis of jobs uses.
inline constexpr std::string_view kValuePrefix = "value_";

}  // namespace backstay
