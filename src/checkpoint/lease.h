#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "checkpoint/layout.h"
#include "os/disk.h"

namespace backstay::ckpt {

// Keeps retention off a checkpoint while this lives. It is a file that a thread keeps fresh, because locks
// do not reach other hosts on every file system. Take it first, and then see that the checkpoint is there.
//
// Where the folder cannot be written there is no lease, and the reader goes on at its own risk.
class Lease {
 public:
  static constexpr Duration kLifetime = std::chrono::minutes(10);  // after its holder has died

  Lease(Disk& disk, const std::string& root, CheckpointId id);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

 private:
  void keep_fresh();

  Disk& disk_;
  std::string path_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool ending_ = false;
  std::thread thread_;
};

// The checkpoints that are being read. Removes the leases that have run out.
[[nodiscard]] Result<std::set<CheckpointId>> leased_checkpoints(Disk& disk, const std::string& root);

}  // namespace backstay::ckpt
