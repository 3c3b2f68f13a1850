#pragma once

#include "replica/holdings.h"

// A copy is fetched into a folder of our own within the standby's, where no reader takes it for a checkpoint
// and no trainer sweeps it away. It gets its name only when the failover is certain.
namespace backstay::replica {

struct Fetched {
  Copy copy;
  Names waiting;  // the files that are not under their own names yet
};

// Fetches what is not right yet, and verifies every byte. A flaw is damage in the store.
[[nodiscard]] Result<ckpt::Checked<Fetched>> fetch_copy(Disk& disk, Holdings& far, CheckpointId id,
                                                        const std::string& folder, const Progress& progress);

// What has those names is moved to ".backstay/set-aside", and never removed. Also drops what was fetched in
// vain.
[[nodiscard]] Result<void> place_fetched(Disk& disk, const std::string& folder, const Fetched& fetched,
                                         std::uint64_t generation);

}  // namespace backstay::replica
