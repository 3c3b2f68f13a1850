#include "os/stored_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "os/system_files.h"

namespace backstay {
namespace {

constexpr std::int64_t kStoredNsPerSecond = 1'000'000'000;
constexpr int kInPlaceFlags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

std::int64_t stored_ns(const timespec& time) { return (time.tv_sec * kStoredNsPerSecond) + time.tv_nsec; }

timespec stored_timespec(std::int64_t ns) { return {ns / kStoredNsPerSecond, ns % kStoredNsPerSecond}; }

StoredFile stored_file_of(const std::string& path, const struct stat& status) {
  return {.path = path,
          .inode = status.st_ino,
          .size_bytes = static_cast<std::uint64_t>(status.st_size),
          .accessed_ns = stored_ns(status.st_atim),
          .modified_ns = stored_ns(status.st_mtim),
          .owner = status.st_uid};
}

// A job removes its old checkpoints at any moment.
Result<void> fail_unless_removed(const std::string& path, std::error_code error) {
  if (!error || error == std::errc::no_such_file_or_directory) return {};
  return fail("{}: {}", path, error.message());
}

Result<void> add_stored_files(const std::string& folder, std::uint64_t device,
                              std::vector<StoredFile>& files) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (path.filename() == "lost+found") continue;  // only root may read it
    Result<void> added;
    if (struct stat status{}; lstat(path.c_str(), &status) != 0)
      added = fail_unless_removed(path, {errno, std::generic_category()});
    else if (S_ISREG(status.st_mode))
      files.push_back(stored_file_of(path, status));
    else if (S_ISDIR(status.st_mode) && status.st_dev == device)
      added = add_stored_files(path, device, files);
    if (!added) return added;
  }
  return fail_unless_removed(folder, error);
}

// The name is compared first, since a look at some other file may hang on its server.
bool descriptor_writes_to(const std::filesystem::path& link, const StoredFile& file) {
  struct stat status{};
  std::error_code gone;
  return lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0 &&
         read_symlink(link, gone).filename() == std::filesystem::path(file.path).filename() &&
         stat(link.c_str(), &status) == 0 && status.st_ino == file.inode;
}

}  // namespace

std::optional<StoredFile> stored_file_at(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return stored_file_of(path, status);
}

Result<std::vector<StoredFile>> stored_files_under(const std::string& folder) {
  std::vector<StoredFile> files;
  return add_stored_files(folder, device_holding(folder), files).map([&] { return std::move(files); });
}

bool is_open_for_writing(const StoredFile& file) {
  const SystemFiles system;
  for (const std::string& pid : system.list("/proc")) {
    for (const std::string& number : system.list(fmt::format("/proc/{}/fd", pid)))
      if (descriptor_writes_to(fmt::format("/proc/{}/fd/{}", pid, number), file)) return true;
  }
  return false;
}

bool file_name_fits(const std::string& path, const std::string& pattern) {
  return fnmatch(pattern.c_str(), path.substr(path.rfind('/') + 1).c_str(), 0) == 0;
}

std::uint64_t device_holding(const std::string& path) {
  struct stat status{};
  std::filesystem::path at = path;
  while (stat(at.c_str(), &status) != 0 && at.has_relative_path()) at = at.parent_path();
  return status.st_dev;
}

Error FileInPlace::last_error() const {
  return {fmt::format("{}: {}", path_, std::generic_category().message(errno))};
}

Result<FileInPlace> FileInPlace::open_with(const StoredFile& file, int flags) {
  FileInPlace opened;
  opened.path_ = file.path;
  opened.file_ = Descriptor(::open(file.path.c_str(), kInPlaceFlags | flags));
  struct stat status{};
  if (!opened.file_.is_open() || fstat(opened.file_.number(), &status) != 0) return fail(opened.last_error());
  if (!S_ISREG(status.st_mode) || status.st_ino != file.inode) return fail("{}: was replaced", file.path);
  // The folder's owner may have swapped a folder on the way for a link to where only root can write.
  std::error_code error;
  if (std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", opened.file_.number()), error) !=
      file.path)
    return fail("{}: lies behind a link", file.path);
  // Only its owner can set its times, and that must be known before it is changed.
  if (flags == O_RDWR && geteuid() != 0 && geteuid() != status.st_uid)
    return fail("{}: belongs to another user", file.path);
  return opened;
}

Result<FileInPlace> FileInPlace::open(const StoredFile& file) { return open_with(file, O_RDWR); }

Result<FileInPlace> FileInPlace::open_to_read(const StoredFile& file) { return open_with(file, O_RDONLY); }

Result<FileInPlace> FileInPlace::create(const std::string& path) {
  FileInPlace made;
  made.path_ = path;
  made.file_ = Descriptor(::open(path.c_str(), kInPlaceFlags | O_RDWR | O_CREAT, 0600));
  if (!made.file_.is_open()) return fail(made.last_error());
  return made;
}

Result<std::string> FileInPlace::read(std::uint64_t offset, std::size_t size_bytes) const {
  std::string bytes(size_bytes, '\0');
  const ssize_t size = pread(file_.number(), bytes.data(), size_bytes, static_cast<off_t>(offset));
  if (size < 0) return fail(last_error());
  bytes.resize(static_cast<std::size_t>(size));
  return bytes;
}

Result<void> FileInPlace::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) return fail(last_error());
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
  return {};
}

Result<void> FileInPlace::settle(const StoredFile& like) const {
  const std::array times{stored_timespec(like.accessed_ns), stored_timespec(like.modified_ns)};
  // A server sets the time when the data reaches it, so that goes first.
  if (fsync(file_.number()) != 0 || futimens(file_.number(), times.data()) != 0 || fsync(file_.number()) != 0)
    return fail(last_error());
  return {};
}

Result<bool> FileInPlace::grow(std::uint64_t more_bytes) const {
  const std::uint64_t before = size();
  errno = posix_fallocate(file_.number(), static_cast<off_t>(before), static_cast<off_t>(more_bytes));
  if (errno == 0) return true;
  if (errno != ENOSPC && errno != EDQUOT) return fail(last_error());
  return cut_to(before).map([] { return false; });
}

Result<void> FileInPlace::cut_to(std::uint64_t size_bytes) const {
  if (ftruncate(file_.number(), static_cast<off_t>(size_bytes)) != 0) return fail(last_error());
  return {};
}

std::uint64_t FileInPlace::size() const {
  return static_cast<std::uint64_t>(std::max<off_t>(lseek(file_.number(), 0, SEEK_END), 0));
}

}  // namespace backstay
