#pragma once

#include <mutex>

#include "cli/command.h"
#include "os/deadline.h"
#include "os/local_disk.h"

namespace backstay {

inline constexpr Option kDiskTimeoutOption{
    .name = "--timeout",
    .value = "DURATION",
    .help = "Give up if the file system does not answer a call for this long (default: 2m)"};

// The file system calls of a command that must not hang on a dead mount.
class DiskWatch {
 public:
  explicit DiskWatch(Duration limit) : limit_(limit) {}

  Disk& disk() { return disk_; }

  // Watches a call that does not go through disk(), and allows it `extra` time. One at a time.
  template <typename Call>
  auto during(const std::string& path, Duration extra, const Call& call) {
    note(Other{path, Deadline(limit_ + extra)});
    auto result = call();
    note(std::nullopt);
    return result;
  }

  std::optional<Error> stall() const;

 private:
  struct Other {
    std::string path;
    Deadline deadline;
  };

  void note(std::optional<Other> other);

  Duration limit_;
  LocalDisk disk_;
  mutable std::mutex mutex_;
  std::optional<Other> other_;
};

using WatchedVerb = Result<int> (*)(DiskWatch&, const Arguments&, const Console&);

// Runs the verb on a thread of its own, and fails once one of its calls has taken longer than
// kDiskTimeoutOption. That thread is then left behind, with nothing of the caller's, and can print no more.
[[nodiscard]] Result<int> run_watched(WatchedVerb verb, const Arguments& arguments, const Console& console);

// For Command::run. The command must have kDiskTimeoutOption.
template <WatchedVerb Verb>
Result<int> watched(const Arguments& arguments, const Console& console) {
  return run_watched(Verb, arguments, console);
}

}  // namespace backstay
