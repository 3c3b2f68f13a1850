#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "checkpoint/retention.h"
#include "checkpoint/saving.h"
#include "os/local_disk.h"
#include "os/shared_memory.h"

namespace backstay::ckpt {

// A staged part, and what to do once it is committed.
struct Errand {
  Save save;
  std::shared_ptr<const SharedMemory> memory;  // null if there is only a failure to announce
  std::uint64_t size_bytes = 0;
  std::string failure;
  Retention retention;
  std::set<CheckpointId> damaged;  // as found by a load; they do not count as kept

  std::string_view bytes() const { return {memory->bytes().data(), size_bytes}; }
};

// The keeper's thread that touches the disk, so that a dead mount stops nothing else. It is never joined:
// the keeper ends its process instead.
class Scribe {
 public:
  struct Reports {
    // Once for each errand that has a part, from either thread.
    std::function<void(const Save&, const Result<void>&)> outcome;
    std::function<void(const std::string&)> warning;
  };

  Scribe(Duration timeout, Reports reports);

  // The errand before must have had its outcome.
  void take(Errand errand);
  // Call it often. It fails the errand at hand if the disk has stopped answering.
  void watch();
  // From now on, do not wait for other ranks.
  void hurry() { hurried_ = true; }
  // Whether it has nothing to do, or is stuck.
  bool is_at_rest() const;

 private:
  [[noreturn]] void work();
  void write(const Errand& errand);
  void tidy(const Errand& errand);
  void report(std::uint64_t sequence, const Result<void>& outcome);
  bool is_awaited(std::uint64_t sequence) const;

  Duration timeout_;
  Reports reports_;
  LocalDisk disk_;
  std::atomic<bool> hurried_ = false;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Errand> errands_;    // the first is in hand
  std::optional<Save> awaited_;  // the save whose outcome is yet to be told
};

}  // namespace backstay::ckpt
