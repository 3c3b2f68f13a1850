#include "os/owned_files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "os/disk.h"

namespace backstay {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

class CheckedFile {
 public:
  CheckedFile() = default;
  CheckedFile(const CheckedFile&) = delete;
  CheckedFile& operator=(const CheckedFile&) = delete;
  ~CheckedFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  Result<void> open(std::optional<std::uint32_t> owner, const std::string& path) {
    // Merely opening a device can set it going.
    if (stat(path.c_str(), &status_) == 0 && !S_ISREG(status_.st_mode))
      return fail("{}: not a regular file", path);
    descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor_ < 0 || fstat(descriptor_, &status_) != 0) return fail("{}: {}", path, last_error());
    if (!S_ISREG(status_.st_mode)) return fail("{}: not a regular file", path);
    if (owner && status_.st_uid != *owner) return fail("{}: it belongs to another user", path);
    return {};
  }

  bool read(std::uint64_t from, std::uint64_t to, const std::function<void(std::string_view)>& take) const {
    std::string buffer(1 << 20, '\0');
    while (from < to) {
      const auto size =
          pread(descriptor_, buffer.data(), std::min(buffer.size(), to - from), static_cast<off_t>(from));
      if (size <= 0) return size == 0;
      take({buffer.data(), static_cast<std::size_t>(size)});
      from += size;
    }
    return true;
  }

  std::uint64_t size_bytes() const { return status_.st_size; }
  Time modified() const { return Time(std::chrono::seconds(status_.st_mtime)); }

 private:
  int descriptor_ = -1;
  struct stat status_{};
};

}  // namespace

Result<void> make_private_folder(const std::string& path) {
  if (const std::string parent = folder_above(path); access(parent.c_str(), F_OK) != 0 && parent != path) {
    if (auto made = make_private_folder(parent); !made) return made;
  }
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  return fail("{}: cannot create: {}", path, last_error());
}

Result<void> check_folder_can_be(const std::string& path) {
  std::string nearest = path;
  while (access(nearest.c_str(), F_OK) != 0 && folder_above(nearest) != nearest)
    nearest = folder_above(nearest);
  if (access((nearest + "/.").c_str(), W_OK | X_OK) == 0) return {};
  return fail("{}: cannot write: {}", path, last_error());
}

Result<void> rename_folder(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) return {};
  return fail("{}: cannot rename: {}", from, last_error());
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string as_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

Result<Time> check_file_of(std::optional<std::uint32_t> owner, const std::string& path) {
  CheckedFile file;
  return file.open(owner, path).map([&] { return file.modified(); });
}

Result<std::uint64_t> read_file_of(std::optional<std::uint32_t> owner, const std::string& path,
                                   std::uint64_t limit_bytes,
                                   const std::function<void(std::string_view)>& take) {
  CheckedFile file;
  if (const auto opened = file.open(owner, path); !opened) return fail(opened.error());
  const auto size = file.size_bytes();
  const auto left_out = size - std::min(size, limit_bytes);
  const auto cut = left_out > 0 ? limit_bytes / 4 : size;
  if (!file.read(0, cut, take)) return fail("{}: {}", path, last_error());
  if (left_out > 0) take("\n");
  if (!file.read(cut + left_out, size, take)) return fail("{}: {}", path, last_error());
  return left_out;
}

}  // namespace backstay
