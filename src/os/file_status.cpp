#include "os/file_status.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/text.h"
#include "os/exec.h"

namespace backstay {

Result<std::uint64_t> file_size(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return fail("{}: {}", path, std::generic_category().message(errno));
  return static_cast<std::uint64_t>(status.st_size);
}

std::optional<Time> modified_time(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Time(std::chrono::seconds(status.st_mtime));
}

Result<void> set_modified(const std::string& path, Time modified) {
  const timespec time{.tv_sec =
                          std::chrono::floor<std::chrono::seconds>(modified).time_since_epoch().count()};
  const std::array times{time, time};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0) return {};
  return fail("{}: cannot set its time: {}", path, std::generic_category().message(errno));
}

bool path_exists(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

bool can_run(const std::string& program) {
  if (contains(program, "/")) return modified_time(program) && access(program.c_str(), X_OK) == 0;
  return find_on_path(program).has_value();
}

}  // namespace backstay
