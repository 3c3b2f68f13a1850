#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "checkpoint/fence.h"
#include "checkpoint/saving.h"

namespace backstay::ckpt {

// Bytes that differ for each rank of each checkpoint.
std::string data_of(PartOrigin origin, std::size_t size);
// A whole part that holds them.
std::string part_bytes(PartOrigin origin, std::size_t size);

// Waits for no other rank. All but the last rank to call it therefore fail, and leave their part to that one.
Result<void> save_in_a_hurry(Disk& disk, const std::string& root, PartOrigin origin, std::size_t size);
// One rank after another. The outcome is that of the last, which commits.
Result<void> save_all_ranks(Disk& disk, const std::string& root, CheckpointId id, std::uint32_t ranks = 1,
                            std::size_t size = 100);

std::uint64_t claim_next(Disk& disk, const std::string& root);
// The one that a load takes.
std::optional<CheckpointId> newest_sound(Disk& disk, const std::string& root);

inline void PrintTo(CheckpointId id, std::ostream* out) {
  *out << name_of(id);
}  // NOLINT(*-identifier-naming)

}  // namespace backstay::ckpt
