#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/source.h"

namespace backstay {

// Folds one source's unknown lines by shape. When random words make ever new shapes, it mines them into
// templates, so that memory stays bounded.
class UnknownLines {
 public:
  // The index of a shape's entry. A new shape may renumber all entries, which changes generation().
  std::uint32_t find_or_add(std::string_view shape, std::uint64_t hash);
  std::uint32_t generation() const { return generation_; }

  void note(std::uint32_t index, const Record& record);

  // Whether old entries had to go because even the templates were too many.
  bool overflowed() const { return overflowed_; }
  std::vector<UnknownLine> take() { return std::move(lines_); }

 private:
  void compact();

  std::vector<UnknownLine> lines_;
  tsl::robin_map<std::uint64_t, std::uint32_t> by_hash_;
  std::vector<std::uint32_t> templates_;  // entries that stand for many shapes
  std::size_t compact_at_ = 64;
  std::uint32_t generation_ = 0;
  bool overflowed_ = false;
};

// Records this far apart are in different bursts.
inline constexpr Duration kBurstGap = std::chrono::seconds(60);
// The most of a line that is kept as evidence.
inline constexpr std::size_t kMaxEvidenceBytes = 1000;

}  // namespace backstay
