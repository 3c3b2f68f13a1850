#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "catalog/message.h"
#include "catalog/table.h"

namespace backstay {

// The Xids of GPUs and the SXids of NVSwitches. The glyphs must outlive this.
class NvidiaCodes {
 public:
  explicit NvidiaCodes(const Glyphs& glyphs);

  // These set the match's glyph, code, meaning, advice and source. A number that no table has still gets a
  // glyph, but no meaning. `text` is the message, or empty where only the number is known.
  void decode_xid(std::uint64_t number, std::string_view text, Match& match) const;
  void decode_sxid(std::uint64_t number, std::string_view text, Match& match) const;

 private:
  struct Code {
    const Glyph* glyph = nullptr;
    std::string_view kind;  // an SXid's class
    std::string_view meaning;
    std::string_view advice;
    std::string_view source;
  };

  void decode_nvlink5(std::uint64_t number, std::string_view text, Match& match) const;

  const Glyphs& glyphs_;
  std::map<std::uint64_t, Code> xids_;
  std::map<std::uint64_t, Code> sxids_;
  std::vector<Row> nvlink5_;
};

}  // namespace backstay
