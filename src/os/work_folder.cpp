#include "os/work_folder.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace backstay {

Result<void> create_fresh_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0) return {};
  return fail("cannot create {}: {}", path, std::generic_category().message(errno));
}

void remove_whole_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Result<std::string> enter_folder(const std::string& path) {
  std::error_code error;
  std::string before = std::filesystem::current_path(error).string();
  std::filesystem::current_path(path, error);
  if (error) return fail("cannot enter {}: {}", path, error.message());
  return before;
}

}  // namespace backstay
