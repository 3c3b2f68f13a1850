#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"

namespace backstay {

// How much one file may unpack to, shared by all the archives inside it. docs/limits.md states the figures.
class ArchiveBudget {
 public:
  void add_packed(std::uint64_t bytes) { packed_ += bytes; }
  // Layer 0 is the content of the outermost archive.
  void add_unpacked(std::size_t layer, std::span<const char> bytes);
  void add_member();

  // Once a limit is passed, it stays so.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  std::uint64_t packed_ = 0;
  std::vector<std::uint64_t> unpacked_;  // by layer
  std::uint64_t lines_ = 0;              // of what was unpacked at a suspicious ratio
  std::uint64_t zeros_ = 0;
  std::uint64_t members_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace backstay
