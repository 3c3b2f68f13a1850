#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <set>
#include <system_error>

namespace backstay {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

// Such as /dev/kmsg, which never ends by itself.
bool is_endless_device(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) && isatty(descriptor) == 0;
}

class Lister {
 public:
  void add_folder(const std::string& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    struct stat status{};
    if (!listing || fstat(dirfd(listing.get()), &status) != 0) return warn(folder);
    if (!entered_.emplace(status.st_dev, status.st_ino).second) return;
    // Sorted, so that of two links to one folder the same one wins on every run.
    std::vector<std::pair<std::string, unsigned char>> entries;
    while (const dirent* entry = readdir(listing.get())) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") entries.emplace_back(name, entry->d_type);
    }
    std::ranges::sort(entries);
    const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
    for (const auto& [name, type] : entries) add_entry(prefix + name, type);
  }

  FileList take() { return std::move(list_); }

 private:
  void add_entry(std::string path, unsigned char type) {
    if (type == DT_LNK || type == DT_UNKNOWN) {
      struct stat status{};
      if (stat(path.c_str(), &status) != 0) return warn(path);
      type = IFTODT(status.st_mode);
    }
    if (type == DT_DIR) {
      add_folder(path);
    } else if (type == DT_REG) {
      list_.paths.push_back(std::move(path));
    } else {
      list_.warnings.push_back(path + ": skipped: not a regular file");
    }
  }

  void warn(const std::string& path) { list_.warnings.push_back(path + ": cannot read: " + last_error()); }

  FileList list_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

Result<std::size_t> MemoryStream::read(std::span<char> buffer) {
  const auto size = text_.copy(buffer.data(), buffer.size());
  text_.remove_prefix(size);
  return size;
}

Result<InputFile> InputFile::open(const std::string& path) {
  InputFile file(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) {
    return fail("{}: cannot read: {}", path, last_error());
  }
  if (is_endless_device(file.descriptor_)) fcntl(file.descriptor_, F_SETFL, O_NONBLOCK);
  file.modified_ = S_ISREG(status.st_mode) ? Time(std::chrono::seconds(status.st_mtime))
                                           : std::chrono::floor<Duration>(std::chrono::system_clock::now());
  return file;
}

InputFile::InputFile(InputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), modified_(other.modified_) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<std::size_t> InputFile::read(std::span<char> buffer) {
  while (true) {
    const auto size = ::read(descriptor_, buffer.data(), buffer.size());
    if (size >= 0) return static_cast<std::size_t>(size);
    if (errno == EAGAIN) {
      if (is_endless_device(descriptor_)) return 0;
      // Whoever shares standard input may have made it non-blocking. A pause is not its end.
      pollfd more{.fd = descriptor_, .events = POLLIN};
      poll(&more, 1, -1);
      continue;
    }
    // /dev/kmsg gives EPIPE once when the ring overtook its reader.
    if (errno != EINTR && errno != EPIPE) return fail("{}", last_error());
  }
}

namespace {

// Growing by doubling touches three times the memory, which is most of the time of reading a large file.
Result<std::string> read_expecting(ByteStream& stream, std::size_t limit_bytes, std::size_t expected_bytes) {
  constexpr std::size_t kStep = 64 << 10;
  std::string text;
  text.reserve(std::min(expected_bytes, limit_bytes) + kStep);
  while (text.size() <= limit_bytes) {
    const auto used = text.size();
    text.resize(used + kStep);
    const auto size = stream.read({text.data() + used, kStep});
    if (!size) return fail(size.error());
    text.resize(used + *size);
    if (*size == 0) return text;
  }
  return fail("larger than the limit of {} bytes", limit_bytes);
}

}  // namespace

Result<std::string> read_all(ByteStream& stream, std::size_t limit_bytes) {
  return read_expecting(stream, limit_bytes, 0);
}

Result<std::string> read_file(const std::string& path, std::size_t limit_bytes) {
  auto file = InputFile::open(path);
  if (!file) return fail(file.error());
  std::error_code unsized;
  const std::size_t size = std::filesystem::file_size(path, unsized);
  auto text = read_expecting(*file, limit_bytes, unsized ? 0 : size);
  if (!text) return fail("{}: cannot read: {}", path, text.error().message);
  return text;
}

Result<void> write_file(const std::string& path, std::string_view text) {
  std::error_code ignored;  // fopen() reports what matters
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return fail("{}: cannot write: {}", path, last_error());
  const bool written = text.empty() || std::fwrite(text.data(), text.size(), 1, file) == 1;
  if (std::fclose(file) != 0 || !written) return fail("{}: cannot write: {}", path, last_error());
  return {};
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const auto real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

Result<FileList> list_files(const std::string& root) {
  if (root != "-" && access(root.c_str(), F_OK) != 0) return fail("{}: {}", root, last_error());
  if (root == "-" || !is_folder(root)) return FileList{.paths = {root}};
  Lister lister;
  lister.add_folder(root);
  return lister.take();
}

Result<TemporaryFolder> TemporaryFolder::create() {
  const char* parent = std::getenv("TMPDIR");
  std::string path = fmt::format("{}/backstay-XXXXXX", parent != nullptr && *parent != 0 ? parent : "/tmp");
  if (mkdtemp(path.data()) == nullptr) return fail("{}: cannot create: {}", path, last_error());
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace backstay
