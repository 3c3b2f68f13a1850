#pragma once

#include <functional>

#include "checkpoint/inventory.h"
#include "checkpoint/retention.h"

namespace backstay::ckpt {

struct Fate {
  Holding holding;
  bool goes = false;
  std::string why;
};

struct Pruned {
  std::vector<Fate> fates;  // newest first
  std::vector<std::string> leftovers;
  std::optional<Error> failure;  // of a removal, after which nothing more was tried
};

// Applies the retention to a root, counting as kept only checkpoints whose every byte it has verified. It
// tells `reading` of each. After a dry run, the result is what would have happened.
[[nodiscard]] Result<Pruned> prune(Disk& disk, const std::string& root, const Retention& retention,
                                   bool dry_run, const std::function<void(const Holding&)>& reading);

}  // namespace backstay::ckpt
