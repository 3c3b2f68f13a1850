#pragma once

#include "replica/holdings.h"
#include "replica/plan.h"

// The changes to a store's copies. Each may be cut short anywhere and done again: the store then holds a copy
// that is whole, or none that a reader would take.
namespace backstay::replica {

// A checkpoint whose source has been read and found sound.
struct Parcel {
  Copy copy;  // with its digests
  std::string manifest;
  std::string folder;  // of its files, on this machine
};

struct Meter {
  Progress sending;
  Progress verifying;
};

[[nodiscard]] Result<void> change_records(Store& store, Format format,
                                          const std::vector<RecordChange>& changes);

// Sends the files that the store lacks or has wrong, and verifies them. Nothing counts there yet. A damaged
// copy of the same checkpoint is taken apart for what is right in it.
[[nodiscard]] Result<void> upload(const Holdings& far, const Parcel& parcel, const Meter& meter);
// Moves the files that have names of a foreign copy's, and that no manifest lists, to a folder of their own
// below ".backstay/set-aside". Returns that; nothing if there are none.
[[nodiscard]] Result<std::optional<std::string>> set_strangers_aside(Holdings& far, const Copy& copy);
// Makes an upload count.
[[nodiscard]] Result<void> publish(Store& store, const Parcel& parcel);

// The first file in the store that differs from its digest in `copy`; nothing if none does.
[[nodiscard]] Result<std::optional<std::string>> first_difference(const Holdings& far, const Copy& copy,
                                                                  const Progress& progress);

// Whether some of a foreign copy's files have yet to get their own names.
bool is_staged(const Holdings& far, const Copy& copy);
// Gives them their names, under which no other copy may have files any more. The copy counts all the
// while.
[[nodiscard]] Result<void> unstage(const Holdings& far, const Copy& copy, const Progress& progress);

// It stops counting first. `others` are the copies that stay, whose files are spared. False if it is being
// read.
[[nodiscard]] Result<bool> remove_copy(Disk& disk, Holdings& far, CheckpointId id,
                                       const std::vector<Copy>& others);

}  // namespace backstay::replica
