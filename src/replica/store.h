#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "os/disk.h"

namespace backstay::replica {

struct StoredFile {
  std::uint64_t size_bytes = 0;
  Time modified;

  bool operator==(const StoredFile&) const = default;
};

using Listing = std::map<std::string, StoredFile>;   // by path
using Digests = std::map<std::string, std::string>;  // SHA-1 in hex, by name
using Names = std::vector<std::string>;

// Is told of bytes as they move, perhaps of none, several times a second and from any thread. False stops the
// work, which then fails.
using Progress = std::function<bool(std::uint64_t bytes)>;

// The far end. Paths are below its root, and folders are made as needed. Thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  // As the user would spell it.
  virtual std::string name(const std::string& path) const = 0;
  // Its root if it is a folder of this machine; else empty.
  virtual std::string local_folder() const = 0;
  // False for an object store. It is known once list() has succeeded.
  virtual bool can_rename() const = 0;

  // Every file; none if the root is not there.
  [[nodiscard]] virtual Result<Listing> list() = 0;
  // A small file. One that is not there reads as empty, since an object store does not tell the difference.
  [[nodiscard]] virtual Result<std::string> read(const std::string& path) = 0;
  // It appears whole or not at all.
  [[nodiscard]] virtual Result<void> write(const std::string& path, std::string_view text) = 0;

  // These two promise nothing of what has arrived: compare digests.
  [[nodiscard]] virtual Result<void> send(const std::string& from, const Names& names, const std::string& to,
                                          const Progress& progress) = 0;
  [[nodiscard]] virtual Result<void> fetch(const std::string& from, const Names& names, const std::string& to,
                                           const Progress& progress) = 0;
  // Of the bytes that are stored, never of what an uploader declared. A file that is not there is left out.
  [[nodiscard]] virtual Result<Digests> digests(const std::string& folder, const Names& names,
                                                const Progress& progress) = 0;

  // Needs can_rename(). `to` must hold nothing.
  [[nodiscard]] virtual Result<void> rename_folder(const std::string& from, const std::string& to) = 0;
  // From one folder to another, where they replace what has their names. Without can_rename() they are
  // copied.
  [[nodiscard]] virtual Result<void> move_files(const std::string& from, const Names& names,
                                                const std::string& to) = 0;
  // With the folders that this empties.
  [[nodiscard]] virtual Result<void> remove_files(const Names& paths) = 0;
  [[nodiscard]] virtual Result<void> remove_folder(const std::string& path) = 0;
  // Frees the pieces of uploads that were broken off a day ago or more, which no listing shows.
  [[nodiscard]] virtual Result<void> free_broken_uploads() { return {}; }
};

struct StoreOptions {
  std::uint64_t bytes_per_second = 0;           // 0 is no limit
  Duration patience = std::chrono::minutes(2);  // with a far end that is silent
  std::string ssh_config;                       // in place of the user's own
};

// Whether open_store() takes it for anything but a folder of this machine.
bool is_remote(std::string_view place);

// `place` is a folder, "[USER@]HOST:PATH", or whatever rclone calls a remote. It is not contacted yet.
[[nodiscard]] Result<std::unique_ptr<Store>> open_store(Disk& disk, const std::string& place,
                                                        const StoreOptions& options);

std::unique_ptr<Store> folder_store(Disk& disk, const std::string& root, std::uint64_t bytes_per_second = 0);

struct Remote {
  std::string shown;
  std::string root;  // as rclone takes it
  std::map<std::string, std::string> environment;
  std::string secret;  // the part of `root` that no message may show
};

std::unique_ptr<Store> rclone_store(Remote remote, const StoreOptions& options);

// As parse_byte_rate(), and at least 1 KiB a second.
std::optional<std::uint64_t> parse_rate(std::string_view text);

}  // namespace backstay::replica
