#pragma once

#include <functional>

#include "checkpoint/survey.h"

namespace backstay::ckpt {

struct Retention {
  std::optional<std::uint64_t> keep;  // this many of the newest sound checkpoints, at least 1; or all
  std::uint64_t keep_every = 0;       // and those whose step is a multiple of this, unless it is 0
};

// What may go, oldest first: only what is older than `keep` sound checkpoints. `is_sound` is asked about as
// few as possible, newest first.
std::vector<CheckpointId> plan_removals(const Survey& survey, const Retention& retention,
                                        const std::function<bool(CheckpointId)>& is_sound);

// False, with the checkpoint left in place, if it is being read or replicated. A crash leaves it whole or
// a leftover.
[[nodiscard]] Result<bool> remove_checkpoint(Disk& disk, const std::string& root, CheckpointId id);

// Removes what interrupted saves and removals left before the newest checkpoint that counts, and the folders
// of earlier generations that hold nothing. Returns the leftovers' names.
[[nodiscard]] Result<std::vector<std::string>> sweep_leftovers(Disk& disk, const std::string& root);
// Those that it would remove.
std::vector<std::string> stale_leftovers(const Survey& survey);

}  // namespace backstay::ckpt
