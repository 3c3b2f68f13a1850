#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace backstay {

// Storage for code that must be right at whichever call the power fails, so that tests can give it a fake.
// Everything here is thread-safe, and every error names the path.

// A read or write whose address, offset and size are multiples of this may bypass the page cache.
inline constexpr std::size_t kDiskAlignment = 4096;

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual std::uint64_t size() const = 0;
  // Fills all of `buffer`, or fails.
  [[nodiscard]] virtual Result<void> read(std::uint64_t offset, std::span<char> buffer) const = 0;
};

class WritableFile {
 public:
  virtual ~WritableFile() = default;
  [[nodiscard]] virtual Result<void> write(std::uint64_t offset, std::string_view bytes) = 0;
  // Makes the content durable. The name is durable once its folder is synced.
  [[nodiscard]] virtual Result<void> sync() = 0;
};

// As much as an object store can do too. Both give nothing where the path is not there.
class Folders {
 public:
  virtual ~Folders() = default;
  // The names of files and folders, sorted.
  [[nodiscard]] virtual Result<std::optional<std::vector<std::string>>> list(const std::string& folder) = 0;
  // All of a small file.
  [[nodiscard]] virtual Result<std::optional<std::string>> read(const std::string& path) = 0;
};

struct FileFacts {
  bool is_folder = false;  // a link to one is not
  std::uint64_t size_bytes = 0;
  Time modified;
};

enum class Caching : std::uint8_t { kBypass, kUse };

class Disk : public Folders {
 public:
  // Nothing, and null, where the path is not there.
  [[nodiscard]] virtual Result<std::optional<FileFacts>> look(const std::string& path) = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<ReadableFile>> open(const std::string& path,
                                                                   Caching caching) = 0;
  // Empties a file that is there. `size_bytes` is what will be written.
  [[nodiscard]] virtual Result<std::unique_ptr<WritableFile>> create(const std::string& path,
                                                                     std::uint64_t size_bytes) = 0;
  // False if it was there already. Its parent must be.
  [[nodiscard]] virtual Result<bool> make_folder(const std::string& path) = 0;
  // Replaces a file. False if `from` is not there, or `to` is a folder with content.
  [[nodiscard]] virtual Result<bool> rename(const std::string& from, const std::string& to) = 0;
  // A file or an empty folder. It need not be there.
  [[nodiscard]] virtual Result<void> remove(const std::string& path) = 0;
  [[nodiscard]] virtual Result<void> sync_folder(const std::string& path) = 0;
};

// "." for a bare name.
std::string folder_above(const std::string& path);

// The file appears whole or not at all, and is durable on return. Its folder must be there.
[[nodiscard]] Result<void> put_file(Disk& disk, const std::string& path, std::string_view bytes);
// With those on the way, and durably.
[[nodiscard]] Result<void> make_folders(Disk& disk, const std::string& path);
// Follows no link. It need not be there.
[[nodiscard]] Result<void> remove_tree(Disk& disk, const std::string& path);

// Sixteen random hex digits, for a name that no other process on any host will choose.
std::string unique_word();

}  // namespace backstay
