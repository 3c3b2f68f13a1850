#include "os/exec.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "os/machine.h"
#include "os/own_programs.h"

namespace backstay {
namespace {

bool can_be_run(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::string> find_on_path(std::string_view name) {
  std::string folders = environment_value("PATH");
  if (folders.empty()) folders = "/bin:/usr/bin";  // as execvp() has it
  for (const auto folder : split(folders, ':')) {
    const auto path = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (can_be_run(path)) return path.string();
  }
  return std::nullopt;
}

Result<std::string> own_path() {
  std::error_code error;
  const auto running = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return fail("cannot tell where this program lies: /proc/self/exe: {}", error.message());
  const std::filesystem::path path = launcher_of(running).value_or(running);
  if (!can_be_run(path)) return fail("this program was removed while it started: {}", path.string());
  return path.string();
}

Error become_program(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& text) { return text.data(); });
  execv(pointers.front(), pointers.data());
  const std::string reason = std::generic_category().message(errno);
  return Error{fmt::format("cannot run {}: {}", arguments.front(), reason)};
}

}  // namespace backstay
