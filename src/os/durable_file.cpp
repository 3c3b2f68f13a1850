#include "os/durable_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "os/disk.h"
#include "os/files.h"

namespace backstay {
namespace {

Error cannot_write(const std::string& path) {
  return {fmt::format("{}: cannot write: {}", path, std::generic_category().message(errno))};
}

// NFS has only the second way, and FAT only the first. A failure leaves its reason in errno.
bool move_unless_taken(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST || link(from.c_str(), to.c_str()) != 0) return false;
  unlink(from.c_str());
  return true;
}

// Some file systems cannot sync a folder, and the file is in place by now, so a failure is not reported.
void sync_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

Result<DurableFile> DurableFile::create(const std::string& path, Readers readers) {
  DurableFile file(path);
  struct stat status{};
  if (path == "-") {
    file.descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    file.descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    file.target_ = real_path(path);
    const std::string folder = folder_above(file.target_);
    std::error_code ignored;  // open() reports what matters
    std::filesystem::create_directories(folder, ignored);
    // Not named after the process: many hosts may write into one shared folder.
    std::random_device random;
    std::string temporary = fmt::format("{}/.backstay-{:08x}{:08x}.partial", folder, random(), random());
    file.descriptor_ = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            readers == Readers::kOwnerOnly ? 0600 : 0666);
    if (file.descriptor_ >= 0) file.temporary_ = std::move(temporary);
  }
  if (file.descriptor_ < 0) return fail(cannot_write(path));
  return file;
}

DurableFile::DurableFile(DurableFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::exchange(other.descriptor_, -1)) {}

DurableFile::~DurableFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file
Result<void> DurableFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = ::write(descriptor_, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return fail(cannot_write(path_));
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return {};
}

Result<void> DurableFile::commit() { return finish(true); }

Result<void> DurableFile::commit_if_new() { return finish(false); }

Result<void> DurableFile::finish(bool replace) {
  if (!temporary_.empty() && fsync(descriptor_) != 0) return fail(cannot_write(path_));
  if (close(std::exchange(descriptor_, -1)) != 0) return fail(cannot_write(path_));
  if (temporary_.empty()) return {};
  if (replace) {
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return fail(cannot_write(path_));
  } else if (!move_unless_taken(temporary_, target_)) {
    if (errno != EEXIST) return fail(cannot_write(path_));
    unlink(temporary_.c_str());
  }
  temporary_.clear();
  sync_folder(folder_above(target_));
  return {};
}

Result<void> write_durably(const std::string& path, std::string_view bytes, Readers readers) {
  auto file = DurableFile::create(path, readers);
  if (!file) return fail(file.error());
  if (auto written = file->write(bytes); !written) return written;
  return file->commit();
}

Result<void> move_durably_if_new(const std::string& from, const std::string& to) {
  const int descriptor = open(from.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail(cannot_write(to));
  const Result<void> synced = fsync(descriptor) == 0 ? Result<void>() : fail(cannot_write(to));
  close(descriptor);
  if (!synced) return fail(synced.error());
  if (!move_unless_taken(from, to)) return fail(cannot_write(to));
  sync_folder(folder_above(to));
  return {};
}

}  // namespace backstay
