#pragma once

#include <fstream>

#include "checkpoint/fence.h"
#include "checkpoint/saving.h"
#include "checkpoint/staging.h"
#include "os/local_disk.h"
#include "support/support.h"

namespace backstay::ckpt {

// An entry of an index, and its bytes. Without bytes, the entry must say which rank has them.
struct MadeBox {
  std::string name;
  std::string dtype;
  std::string shape;  // as in JSON, without the brackets
  std::string start;
  std::string sizes;
  std::string bytes;
  std::string more;  // members, each with a comma before it
};
using MadeRanks = std::vector<std::vector<MadeBox>>;

inline void flip_bit(const std::string& path, std::streamoff offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(offset).get();
  file.seekp(offset).put(static_cast<char>(byte ^ 1));
}

// A folder of checkpoints on the real disk, written as a trainer would.
class MadeRun {
 public:
  MadeRun() { restart(); }

  const std::string& root() const { return root_; }
  Disk& disk() { return disk_; }
  const Scratch& scratch() const { return scratch_; }

  void restart() { generation_ = claim_generation(disk_, root_, {.writer = "n1"}).value().generation; }

  // Returns the checkpoint's folder.
  std::string save(std::uint64_t step, const MadeRanks& ranks) {
    // In a hurry no rank waits for the others, and the last one commits.
    const Patience hurry{[] { return Time(std::chrono::hours(500'000)); }, [] { return false; },
                         [] { return false; }, [] { return true; }};
    const CheckpointId id{generation_, step};
    Result<void> saved;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      const PartOrigin origin{id, rank, static_cast<std::uint32_t>(ranks.size())};
      saved = save_part(disk_, {root_, origin, step}, stage(origin, ranks[rank]), hurry);
    }
    EXPECT_TRUE(saved) << saved.error().message;
    return path_in(root_, name_of(id));
  }

  // Two ranks, each with half of one tensor.
  std::string save(std::uint64_t step) {
    return save(step,
                {{{"model.w", "uint8", "4", "0", "2", "ab"}}, {{"model.w", "uint8", "4", "2", "2", "cd"}}});
  }

 private:
  std::string_view stage(PartOrigin origin, const std::vector<MadeBox>& boxes) {
    constexpr std::string_view kState = R"({"dict":[]})";
    std::vector<Piece> pieces{{kState.data(), 0, kState.size()}};
    std::string entries;
    for (const MadeBox& box : boxes) {
      const std::uint64_t offset = round_up(pieces.back().offset + pieces.back().size, 64);
      pieces.push_back({box.bytes.data(), offset, box.bytes.size()});
      entries += fmt::format(R"({}{{"name":"{}","dtype":"{}","shape":[{}],"start":[{}],"sizes":[{}]{}{}}})",
                             entries.empty() ? "" : ",", box.name, box.dtype, box.shape, box.start, box.sizes,
                             box.more,
                             box.more.starts_with(",\"rank") ? "" : fmt::format(R"(,"offset":{})", offset));
    }
    staging_.begin();
    EXPECT_TRUE(staging_.add(pieces, 1));
    const auto index =
        fmt::format(R"({{"state":{{"offset":0,"size":{}}},"tensors":[{}]}})", kState.size(), entries);
    return staging_.finish(origin, index).value();
  }

  Scratch scratch_;
  std::string root_ = scratch_.path("ckpt");
  LocalDisk disk_;
  Staging staging_{SharedMemory::create().value()};
  std::uint64_t generation_ = 0;
};

}  // namespace backstay::ckpt
