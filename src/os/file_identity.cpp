#include "os/file_identity.h"

#include <sys/stat.h>
#include <unistd.h>

namespace backstay {

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status{};
  const int result = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  if (result != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size)};
}

}  // namespace backstay
