#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/read_sources.h"

namespace backstay {

// The catalogue's glyphs, and beside them those that only digests define. Safe to share between threads.
class GlyphPool {
 public:
  explicit GlyphPool(const Catalog& catalog) : catalog_(catalog) {}

  // The glyph of this name that analysis is to use. It lasts as long as this pool.
  const Glyph* adopt(const Glyph& stored);

 private:
  const Catalog& catalog_;
  std::mutex mutex_;
  Glyphs foreign_;
};

// Whether a file that starts so is a digest, if perhaps a truncated one.
bool is_digest(std::string_view start);

std::string encode_digest(const std::vector<FileSources>& files);

// Reads one digest, or several end to end; `start` is what was already read from `rest`. Adds to `files` only
// what its checksum confirmed. An error does not name the file.
[[nodiscard]] Result<void> decode_digests(std::string_view start, ByteStream& rest, GlyphPool& glyphs,
                                          std::vector<FileSources>& files);

}  // namespace backstay
