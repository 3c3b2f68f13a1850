#include "os/own_programs.h"

#include <unistd.h>

#include <filesystem>
#include <vector>

#include "os/machine.h"

namespace backstay {

std::optional<std::string> launcher_of(const std::string& running) {
  const std::string folder = std::filesystem::path(running).parent_path();
  for (const std::string_view inside : {"/lib/backstay/programs", "/lib/backstay/glibc"}) {
    if (folder.ends_with(inside)) return folder.substr(0, folder.size() - inside.size()) + "/bin/backstay";
  }
  return std::nullopt;
}

Result<std::string> find_own_program(std::string_view name) {
  constexpr const char* kSelf = "/proc/self/exe";
  std::vector<std::filesystem::path> folders{environment_value("BACKSTAY_PROGRAMS")};
  if (folders.front().empty()) {
    std::error_code ignored;
    const std::string running = std::filesystem::read_symlink(kSelf, ignored);
    const auto launcher = launcher_of(running);
    if (name == "backstay") return launcher.value_or(kSelf);
    const auto home = std::filesystem::path(launcher.value_or(running)).parent_path();
    folders = {home, home.parent_path() / "libexec" / "backstay"};
  }
  for (const auto& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return (folder / name).string();
  }
  return fail("{} is not in {}; install it there, or name its folder in BACKSTAY_PROGRAMS", name,
              folders.front().string());
}

Result<std::vector<std::string>> helper_command(const std::string& name) {
  if (const auto small = find_own_program("backstay-helper")) return std::vector{*small, name};
  return find_own_program("backstay").map([&](const std::string& self) {
    return std::vector<std::string>{self, "helper", name};
  });
}

}  // namespace backstay
