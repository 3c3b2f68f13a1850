#include "os/staging_folder.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "os/files.h"

namespace backstay {
namespace {

namespace fs = std::filesystem;

Error cannot_write(const std::string& path) {
  return {fmt::format("{}: cannot write: {}", path, std::generic_category().message(errno))};
}

}  // namespace

Result<StagingFolder> StagingFolder::create_beside(const std::string& target) {
  std::error_code ignored;  // mkdtemp() reports what matters
  // A folder that is there may be a mount point, or in one that we cannot write.
  const fs::path plain = target.substr(0, target.find_last_not_of('/') + 1);
  const fs::path parent = target == "-"       ? fs::temp_directory_path(ignored)
                          : is_folder(target) ? fs::path(target)
                                              : plain.parent_path();
  fs::create_directories(parent, ignored);
  std::string path = parent / ".backstay-partial-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return fail(cannot_write(target));
  return StagingFolder(std::move(path));
}

StagingFolder::StagingFolder(StagingFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

std::string StagingFolder::path_of(std::string_view name) const {
  return fmt::format("{}/content/{}", path_, name);
}

Result<void> StagingFolder::append(std::string_view name, std::string_view bytes) const {
  const std::string path = path_of(name);
  std::error_code ignored;  // fopen() reports what matters
  fs::create_directories(fs::path(path).parent_path(), ignored);
  std::FILE* file = std::fopen(path.c_str(), "abe");
  if (file == nullptr) return fail(cannot_write(path));
  const bool written = bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file) == 1;
  if (std::fclose(file) != 0 || !written) return fail(cannot_write(path));
  return {};
}

Result<void> StagingFolder::make_private() const {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path_, error);
       !error && entry != fs::recursive_directory_iterator();) {
    fs::permissions(entry->path(), fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                    error);
    if (!error) entry.increment(error);
  }
  if (error) return fail("{}: cannot make private: {}", path_, error.message());
  return {};
}

Result<void> StagingFolder::move_out(std::string_view name, const std::string& target) const {
  std::error_code error;
  if (!is_folder(target)) {
    fs::rename(path_of(name), target, error);
  } else {
    for (fs::directory_iterator entry(path_of(name), error); !error && entry != fs::directory_iterator();) {
      fs::rename(entry->path(), fs::path(target) / entry->path().filename(), error);
      if (!error) entry.increment(error);
    }
  }
  if (error) return fail("{}: cannot write: {}", target, error.message());
  return {};
}

}  // namespace backstay
