#pragma once

#include "checkpoint/foreign.h"
#include "checkpoint/step_names.h"
#include "checkpoint/survey.h"

// The checkpoints at a path that an operator names, in any format, and what is wrong with each.
namespace backstay::ckpt {

// One checkpoint. What is optional is unknown until examine(), or does not apply.
struct Holding {
  std::string path;
  std::optional<Foreign> foreign;
  NamedSave save;    // of a foreign one
  std::string root;  // of ours; empty for a copy that lies on its own
  std::optional<CheckpointId> id;
  Standing standing = Standing::kCurrent;
  std::string why;        // it does not count
  bool is_first = false;  // that a load of its root would try
  std::optional<std::uint64_t> ranks;
  std::optional<std::uint64_t> size_bytes;
  std::optional<Time> time;
  std::vector<Flaw> flaws;
  std::vector<std::string> notes;  // doubts that are no flaws
  bool is_gone = false;            // removed while it was examined

  std::optional<std::uint64_t> step() const;
  bool is_damaged() const;
};

// Checkpoints that belong together, newest first.
struct Shelf {
  std::string path;
  std::string root;                 // empty unless they lie in one
  std::optional<Survey> survey;     // if `path` is that root, and not a part of it
  std::vector<std::string> damage;  // to the root's records
  std::vector<Holding> holdings;

  // Whether it is a root whose checkpoints are all revoked or superseded.
  bool has_none_that_counts() const;
};

struct Inventory {
  std::vector<Shelf> shelves;  // one for each folder of ours, and one for all others together
  std::vector<Error> unreadable;
};

// Reads names and records, and no checkpoint. `real_path` is `path` without links and dots, by which a
// checkpoint's own folder is known to lie in a root.
[[nodiscard]] Result<Inventory> take_inventory(Disk& disk, const std::string& path,
                                               const std::string& real_path, Reach reach);
// Fails, saying what it is instead, unless `path` is a root.
[[nodiscard]] Result<Shelf> open_root(Disk& disk, const std::string& path);

// Fills in the rest. To read every byte of one in a root, it takes a lease if the root has a folder for them.
void examine(Disk& disk, Holding& holding, Depth depth);

// The newest that counts and in which no flaw has been found, or null.
const Holding* resumed_from(const Shelf& shelf);

}  // namespace backstay::ckpt
