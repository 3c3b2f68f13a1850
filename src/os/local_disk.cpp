#include "os/local_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include "os/descriptor.h"

namespace backstay {
namespace {

constexpr std::uint64_t kLargestSmallFile = 64 << 20;
// Below this, the page cache costs nothing worth a second descriptor.
constexpr std::uint64_t kLeastDirectBytes = 1 << 20;

tl::unexpected<Error> cannot(std::string_view verb, const std::string& path) {
  return fail("{}: cannot {}: {}", path, verb, std::generic_category().message(errno));
}

// NFS says "stale" of what another host has removed.
bool is_absent() { return errno == ENOENT || errno == ENOTDIR || errno == ESTALE; }

bool is_aligned(const char* address, std::uint64_t offset, std::size_t size) {
  return (reinterpret_cast<std::uintptr_t>(address) | offset | size) % kDiskAlignment == 0;
}

}  // namespace

class LocalDisk::Call {
 public:
  Call(LocalDisk& disk, const std::string& path) : disk_(disk) {
    const std::lock_guard lock(disk_.mutex_);
    place_ = disk_.calls_.insert(disk_.calls_.end(), {path, std::chrono::steady_clock::now()});
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    const std::lock_guard lock(disk_.mutex_);
    disk_.calls_.erase(place_);
  }

 private:
  LocalDisk& disk_;
  std::list<Begun>::iterator place_;
};

// Some file systems refuse O_DIRECT when the file is opened, and some only when it is used.
class LocalDisk::File final : public ReadableFile, public WritableFile {
 public:
  File(LocalDisk& disk, std::string path, Descriptor cached, Descriptor direct, std::uint64_t size)
      : disk_(disk),
        path_(std::move(path)),
        cached_(std::move(cached)),
        direct_(std::move(direct)),
        size_(size),
        direct_works_(direct_.is_open()) {}

  std::uint64_t size() const override { return size_; }

  Result<void> read(std::uint64_t offset, std::span<char> buffer) const override {
    return transfer("read", buffer.data(), offset, buffer.size(), pread);
  }

  Result<void> write(std::uint64_t offset, std::string_view bytes) override {
    return transfer("write", bytes.data(), offset, bytes.size(), pwrite);
  }

  Result<void> sync() override {
    const Call call(disk_, path_);
    if (fsync(cached_.number()) != 0) return cannot("sync", path_);
    return {};
  }

 private:
  template <typename Byte, typename SystemCall>
  Result<void> transfer(std::string_view verb, Byte* bytes, std::uint64_t offset, std::size_t size,
                        SystemCall system_call) const {
    while (size > 0) {
      const Call call(disk_, path_);
      const bool direct = direct_works_ && is_aligned(bytes, offset, size);
      const auto done =
          system_call((direct ? direct_ : cached_).number(), bytes, size, static_cast<off_t>(offset));
      if (done == 0) return fail("{}: cannot {}: it ends at byte {}", path_, verb, offset);
      if (done > 0) {
        bytes += done;
        offset += done;
        size -= done;
      } else if (direct && (errno == EINVAL || errno == EFAULT || errno == EOPNOTSUPP)) {
        direct_works_ = false;
      } else if (errno != EINTR) {
        return cannot(verb, path_);
      }
    }
    return {};
  }

  LocalDisk& disk_;
  std::string path_;
  Descriptor cached_;
  Descriptor direct_;
  std::uint64_t size_;
  mutable std::atomic<bool> direct_works_;
};

Result<std::optional<std::vector<std::string>>> LocalDisk::list(const std::string& folder) {
  const Call call(*this, folder);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  if (!stream && errno != ESTALE && is_absent()) return std::nullopt;
  if (!stream) return cannot("list", folder);
  std::vector<std::string> names;
  errno = 0;
  while (const dirent* entry = readdir(stream.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    errno = 0;
  }
  // A stale folder that is still there must not pass for an empty one.
  if (const int error = errno; error != 0) {
    if (access(folder.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
    errno = error;
    return cannot("list", folder);
  }
  std::ranges::sort(names);
  return names;
}

Result<std::optional<std::string>> LocalDisk::read(const std::string& path) {
  const auto file = open(path, Caching::kUse);
  if (!file) return fail(file.error());
  if (!*file) return std::nullopt;
  if ((*file)->size() > kLargestSmallFile) return fail("{}: larger than {} bytes", path, kLargestSmallFile);
  std::string bytes((*file)->size(), '\0');
  if (const auto filled = (*file)->read(0, bytes); !filled) return fail(filled.error());
  return bytes;
}

Result<std::optional<FileFacts>> LocalDisk::look(const std::string& path) {
  const Call call(*this, path);
  // NFS remembers for a minute that a name was not there, unless its folder is opened again.
  const Descriptor above(::open(folder_above(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    if (is_absent()) return std::nullopt;
    return cannot("look at it", path);
  }
  const auto modified = std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec / 1000);
  return FileFacts{S_ISDIR(status.st_mode), static_cast<std::uint64_t>(status.st_size), Time(modified)};
}

Result<std::unique_ptr<ReadableFile>> LocalDisk::open(const std::string& path, Caching caching) {
  const Call call(*this, path);
  // Without O_NONBLOCK, a pipe in the file's place would never answer.
  Descriptor cached(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!cached.is_open() && is_absent()) return nullptr;
  struct stat status{};
  if (!cached.is_open() || fstat(cached.number(), &status) != 0) return cannot("open", path);
  if (!S_ISREG(status.st_mode)) return fail("{}: not a regular file", path);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  const bool bypass = caching == Caching::kBypass && size >= kLeastDirectBytes;
  Descriptor direct(bypass ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECT) : -1);
  return std::make_unique<File>(*this, path, std::move(cached), std::move(direct), size);
}

Result<std::unique_ptr<WritableFile>> LocalDisk::create(const std::string& path, std::uint64_t size_bytes) {
  const Call call(*this, path);
  Descriptor cached(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!cached.is_open()) return cannot("create", path);
  const bool large = size_bytes >= kLeastDirectBytes;
  // This finds a full disk at once, and lets writes run side by side, as those that extend a file cannot.
  if (large && fallocate(cached.number(), 0, 0, static_cast<off_t>(size_bytes)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    return cannot("write", path);
  }
  Descriptor direct(large ? ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_DIRECT) : -1);
  return std::make_unique<File>(*this, path, std::move(cached), std::move(direct), size_bytes);
}

Result<bool> LocalDisk::make_folder(const std::string& path) {
  const Call call(*this, path);
  if (mkdir(path.c_str(), 0777) == 0) return true;
  if (errno == EEXIST) return false;
  return cannot("create", path);
}

Result<bool> LocalDisk::rename(const std::string& from, const std::string& to) {
  const Call call(*this, from);
  if (::rename(from.c_str(), to.c_str()) == 0) return true;
  if (is_absent() || errno == ENOTEMPTY || errno == EEXIST) return false;
  return cannot("rename", from);
}

Result<void> LocalDisk::remove(const std::string& path) {
  const Call call(*this, path);
  if (::remove(path.c_str()) != 0 && !is_absent()) return cannot("remove", path);
  return {};
}

Result<void> LocalDisk::sync_folder(const std::string& path) {
  const Call call(*this, path);
  const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.is_open()) return cannot("sync", path);
  // A file system that cannot sync a folder, as some network ones, keeps its names on the server.
  if (fsync(folder.number()) != 0 && errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS) {
    return cannot("sync", path);
  }
  return {};
}

std::optional<Error> LocalDisk::stall(Duration limit) const {
  const std::lock_guard lock(mutex_);
  if (calls_.empty() || std::chrono::steady_clock::now() - calls_.front().time <= limit) return std::nullopt;
  return Error{fmt::format("{}: the file system has not answered for {}", calls_.front().path,
                           format_duration(limit))};
}

}  // namespace backstay
