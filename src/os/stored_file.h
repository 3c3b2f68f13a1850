#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/descriptor.h"

namespace backstay {

struct StoredFile {
  std::string path;
  std::uint64_t inode = 0;
  std::uint64_t size_bytes = 0;
  std::int64_t accessed_ns = 0;
  std::int64_t modified_ns = 0;
  std::uint32_t owner = 0;
};

// A regular file, and no link to one.
std::optional<StoredFile> stored_file_at(const std::string& path);
// Those in and below a folder. It follows no link, enters no other file system, and fails on all that it
// cannot read.
[[nodiscard]] Result<std::vector<StoredFile>> stored_files_under(const std::string& folder);
// By a process of this machine whose descriptors we may see.
bool is_open_for_writing(const StoredFile& file);
// Whether the path's last part fits a shell pattern.
bool file_name_fits(const std::string& path, const std::string& pattern);
// Tells file systems apart: that of the path, or of the nearest folder above it that exists.
std::uint64_t device_holding(const std::string& path);

// A file that is changed where it lies, and so keeps its owner, mode and other names. Errors name the path.
class FileInPlace {
 public:
  // Fails unless the path still means that very file, is absolute, and has no link in it.
  [[nodiscard]] static Result<FileInPlace> open(const StoredFile& file);
  [[nodiscard]] static Result<FileInPlace> open_to_read(const StoredFile& file);
  // An empty one, if there is none.
  [[nodiscard]] static Result<FileInPlace> create(const std::string& path);

  // Fewer at its end.
  [[nodiscard]] Result<std::string> read(std::uint64_t offset, std::size_t size_bytes) const;
  [[nodiscard]] Result<void> write(std::uint64_t offset, std::string_view bytes) const;
  // Gives it the times of `like`, and syncs.
  [[nodiscard]] Result<void> settle(const StoredFile& like) const;
  // Takes room for so many more bytes. False, and no change, if the volume or the quota has too little.
  [[nodiscard]] Result<bool> grow(std::uint64_t more_bytes) const;
  [[nodiscard]] Result<void> cut_to(std::uint64_t size_bytes) const;
  std::uint64_t size() const;

 private:
  static Result<FileInPlace> open_with(const StoredFile& file, int flags);
  Error last_error() const;

  std::string path_;
  Descriptor file_;
};

}  // namespace backstay
