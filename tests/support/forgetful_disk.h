#pragma once

#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <random>

#include "os/disk.h"

namespace backstay {

// A disk in memory that promises no more than POSIX does. It can fail at a chosen call, and lose power.
class ForgetfulDisk final : public Disk {
 public:
  ForgetfulDisk();

  // Counted from now. After `dies`, every later call fails too.
  void fail_at_call(std::uint64_t call, bool dies);
  bool has_failed() const;
  // Of what was not synced, each change to a folder and each page of a file survives with this chance.
  void lose_power(std::mt19937& random, double chance);
  // Called before each call, on its thread and with no lock held, so that a test can interleave other work.
  std::function<void(std::string_view verb, const std::string& path)> before_call;
  Time now;  // what a new file is dated

  std::string& content(const std::string& path);
  std::vector<std::string> files(const std::string& folder);  // and those below it

  Result<std::optional<std::vector<std::string>>> list(const std::string& folder) override;
  Result<std::optional<std::string>> read(const std::string& path) override;
  Result<std::optional<FileFacts>> look(const std::string& path) override;
  Result<std::unique_ptr<ReadableFile>> open(const std::string& path, Caching caching) override;
  Result<std::unique_ptr<WritableFile>> create(const std::string& path, std::uint64_t size_bytes) override;
  Result<bool> make_folder(const std::string& path) override;
  Result<bool> rename(const std::string& from, const std::string& to) override;
  Result<void> remove(const std::string& path) override;
  Result<void> sync_folder(const std::string& path) override;

 private:
  struct Node;
  class File;
  using Names = std::map<std::string, std::shared_ptr<Node>>;  // in a change, null removes the name

  Result<std::unique_lock<std::mutex>> enter(std::string_view verb, const std::string& path);
  std::shared_ptr<Node> find(const std::string& path) const;
  bool change(const std::string& folder, const Names& names);

  mutable std::mutex mutex_;
  std::shared_ptr<Node> root_;
  std::uint64_t calls_ = 0;
  std::uint64_t failing_call_ = std::numeric_limits<std::uint64_t>::max();
  bool dies_ = false;
};

}  // namespace backstay
