#include "os/in_place.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace backstay {

Result<void> write_in_place(const std::string& path, std::string_view text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.is_open() && write(file.number(), text.data(), text.size()) == std::ssize(text)) return {};
  return fail("{}: cannot write: {}", path, std::generic_category().message(errno));
}

Result<void> remove_file_if_there(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return {};
  return fail("{}: cannot remove: {}", path, std::generic_category().message(errno));
}

Result<void> remove_own_folder(const std::string& path) {
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  if (contains(mounts, " " + replace_all(real_path(path), " ", "\\040") + "/"))
    return fail("{}: something is still mounted below it", path);
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) return fail("{}: cannot remove: {}", path, error.message());
  return {};
}

bool on_one_file_system(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev;
}

}  // namespace backstay
