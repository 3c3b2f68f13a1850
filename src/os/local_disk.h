#pragma once

#include <chrono>
#include <list>
#include <mutex>

#include "os/disk.h"

namespace backstay {

// The machine's own file systems. It must outlive the files that it opens.
//
// No call on a dead mount can be broken off, so the deadline is kept from outside: the work runs on one
// thread, and another asks stall() and gives it up.
class LocalDisk final : public Disk {
 public:
  Result<std::optional<std::vector<std::string>>> list(const std::string& folder) override;
  Result<std::optional<std::string>> read(const std::string& path) override;
  Result<std::optional<FileFacts>> look(const std::string& path) override;
  Result<std::unique_ptr<ReadableFile>> open(const std::string& path, Caching caching) override;
  Result<std::unique_ptr<WritableFile>> create(const std::string& path, std::uint64_t size_bytes) override;
  Result<bool> make_folder(const std::string& path) override;
  Result<bool> rename(const std::string& from, const std::string& to) override;
  Result<void> remove(const std::string& path) override;
  Result<void> sync_folder(const std::string& path) override;

  // Names a call that began more than `limit` ago and has not returned.
  std::optional<Error> stall(Duration limit) const;

 private:
  class Call;
  class File;
  struct Begun {
    std::string path;
    std::chrono::steady_clock::time_point time;
  };

  mutable std::mutex mutex_;
  std::list<Begun> calls_;  // oldest first
};

}  // namespace backstay
