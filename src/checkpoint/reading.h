#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>
#include <span>

#include "checkpoint/part.h"

namespace backstay::ckpt {

// Bytes of a part's data, and where they go. With a null `target` they are only verified.
struct Wanted {
  const Part* part = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  char* target = nullptr;
  Caching caching = Caching::kBypass;
};

// Reads the data of parts on several threads. A block is verified before any of it is copied, so a target
// never gets a damaged byte. After a failure, some targets are filled and some are not.
class PartReader {
 public:
  explicit PartReader(Disk& disk) : disk_(disk) {}

  // The bytes of the part that has this checksum, tried before the disk. They must outlive the reads.
  void offer_memory(std::uint64_t part_checksum, std::string_view bytes) {
    in_memory_[part_checksum] = bytes;
  }
  void forget_memory() {
    in_memory_.clear();
    bytes_from_memory_ = 0;
  }
  std::uint64_t bytes_from_memory() const { return bytes_from_memory_; }

  [[nodiscard]] Checked<void> read(std::span<const Wanted> wanted);
  // From any thread. Once it returns no target is written again, even by a read that is stuck and resumes.
  void abandon();

 private:
  struct Run;
  struct Worker;

  static Checked<std::vector<Run>> plan(std::span<const Wanted> wanted);
  Checked<void> read_run(const Run& run, Worker& worker);
  bool deliver_from_memory(const Run& run);
  Checked<void> deliver(const Run& run, std::string_view bytes);

  Disk& disk_;
  std::map<std::uint64_t, std::string_view> in_memory_;
  std::atomic<std::uint64_t> bytes_from_memory_ = 0;
  std::shared_mutex delivering_;
  std::atomic<bool> abandoned_ = false;
};

enum class Depth : std::uint8_t { kTrailers, kEveryByte };

// The flaws of the checkpoint in `folder`, at most one for each file; none if it is sound.
std::vector<Flaw> verify_checkpoint(Disk& disk, const std::string& folder,
                                    std::optional<CheckpointId> expected, Depth depth);

}  // namespace backstay::ckpt
