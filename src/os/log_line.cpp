#include "os/log_line.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "os/descriptor.h"

namespace backstay {

Result<void> append_log_line(const std::string& path, std::string_view line) {
  const std::string text = std::string(line) + '\n';
  const Descriptor log(open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  const ssize_t written = log.is_open() ? write(log.number(), text.data(), text.size()) : -1;
  if (written < 0) return fail("{}: {}", path, std::generic_category().message(errno));
  if (static_cast<std::size_t>(written) < text.size()) return fail("{}: took only a part of the line", path);
  return {};
}

Result<void> check_writable(const std::string& path) {
  if (access(path.c_str(), W_OK) == 0) return {};
  return fail("{}: cannot be written: {}", path, std::generic_category().message(errno));
}

}  // namespace backstay
