#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "diagnose/read_sources.h"

namespace backstay {

// The records of a digest, as docs/digest.md describes them.

enum class RecordKind : std::uint8_t { kGlyph = 1, kFile, kSource };

void append_record(std::string& out, const Glyph& glyph);
void append_record(std::string& out, const FileSources& file);  // without its sources
void append_record(std::string& out, const Source& source);

struct RecordHead {
  std::uint64_t kind = 0;
  std::uint64_t size = 0;
};
// Takes it off the front of `bytes`; nothing, and no change, if it is not all there.
std::optional<RecordHead> take_record_head(std::string_view& bytes);

// What the records of one digest share while they are decoded.
struct Decoding {
  Glyphs glyphs;                   // so far; bursts and remarks point to these
  std::uint64_t budget_bytes = 0;  // of memory, for what is still to be decoded
};

// False for what no release can have written, or what the budget does not cover.
[[nodiscard]] bool decode_record(std::string_view bytes, Decoding& decoding, Glyph& glyph);
[[nodiscard]] bool decode_record(std::string_view bytes, Decoding& decoding, FileSources& file);
[[nodiscard]] bool decode_record(std::string_view bytes, Decoding& decoding, Source& source);

}  // namespace backstay
