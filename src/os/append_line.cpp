#include "os/append_line.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <system_error>

#include "os/descriptor.h"

namespace backstay {
namespace {

bool ends_in_mid_line(const Descriptor& file) {
  struct stat status{};
  char last = '\n';
  return fstat(file.number(), &status) == 0 && status.st_size > 0 &&
         pread(file.number(), &last, 1, status.st_size - 1) == 1 && last != '\n';
}

}  // namespace

Result<void> append_line_durably(const std::string& path, std::string_view line) {
  const auto failure = [&] {
    return fail("{}: cannot write: {}", path, std::generic_category().message(errno));
  };
  std::error_code ignored;  // open() reports what matters
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file.is_open()) return failure();
  if (line.empty()) return {};
  const std::string text = fmt::format("{}{}", ends_in_mid_line(file) ? "\n" : "", line);
  errno = ENOSPC;  // a short write sets none
  if (write(file.number(), text.data(), text.size()) != std::ssize(text)) return failure();
  if (fsync(file.number()) != 0) return failure();
  return {};
}

}  // namespace backstay
