#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "catalog/message.h"
#include "diagnose/source.h"

namespace backstay {

// Folds what one source says of jobs and of the fabric. Its size follows the number of ranks and ports, and
// not that of lines: of each glyph from each of them it keeps the first few and the last.
class Remarks {
 public:
  void add(const Record& record, Match match, const JobContext& job);

  bool overflowed() const { return overflowed_; }
  // In the order of their lines.
  std::vector<Remark> take();

 private:
  struct Numbered {
    std::uint64_t number = 0;
    Remark remark;
  };
  struct Kept {
    std::vector<Numbered> remarks;
    std::uint64_t turn = 0;  // of the last
  };

  bool repeats(const Kept& kept, const Record& record, const Match& match) const;

  std::unordered_map<std::uint64_t, Kept> by_key_;
  std::uint64_t turn_ = 0;  // counts the changes between progress and trouble, which no repeat spans
  std::uint64_t count_ = 0;
  bool in_trouble_ = false;
  bool overflowed_ = false;
};

}  // namespace backstay
