#pragma once

#include <functional>

#include "checkpoint/part.h"

// How the ranks make one checkpoint through the file system alone, since their trainers may be dead by then.
// Each writes its part into a partial folder. One that finds all of them there adds the manifest and renames
// the folder, which is the commit.
namespace backstay::ckpt {

struct Save {
  std::string root;
  PartOrigin origin;
  std::uint64_t sequence = 0;  // how many saves the job has begun, which all ranks count alike
  bool reads_back = false;     // verify the part on the disk before it is committed
};

// What the caller decides about time.
struct Patience {
  std::function<Time()> now;
  // Called while other ranks are awaited. It sleeps a little, and returns false once it is time to give up.
  std::function<bool()> wait;
  // Whether the save has been reported as failed, so that it must not be committed after all.
  std::function<bool()> abandoned;
  // Whether a restart is waiting. Then the other ranks are not awaited, but left to commit.
  std::function<bool()> hurried;
  unsigned threads = 1;
};

// Returns once the checkpoint is durable and counts. `bytes` is the whole part. After a failure the other
// ranks have been told, and the room has been given back, as far as the disk allows.
[[nodiscard]] Result<void> save_part(Disk& disk, const Save& save, std::string_view bytes,
                                     const Patience& patience);

// Tells the ranks that wait for this one's part that it will not come.
void announce_failure(Disk& disk, const Save& save, std::string_view why);

}  // namespace backstay::ckpt
