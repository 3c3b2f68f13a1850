// Preloaded into `backstay chaos run`, it stops the runner and its holder after each of their steps, so that
// a test can kill the runner just there. It connects to the Unix socket $BACKSTAY_STEPS, says who did what,
// and goes on when the other end closes. In all other programs that inherit it, it does nothing.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

const char* role = nullptr;  // "run" or "hold"
sockaddr_un listener{.sun_family = AF_UNIX, .sun_path = {}};

// glibc hands a library's constructors the program's arguments.
[[gnu::constructor]] void find_role(int count, char** words) {
  const char* path = std::getenv("BACKSTAY_STEPS");  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  if (path == nullptr || count < 3 || std::strcmp(words[1], "chaos") != 0) return;
  if (std::strcmp(words[2], "run") == 0 || std::strcmp(words[2], "hold") == 0) role = words[2];
  std::snprintf(listener.sun_path, sizeof listener.sun_path, "%s", path);
}

void report(const char* deed, std::string_view object) {
  if (role == nullptr) return;
  const int saved = errno;
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // A step that went unreported would go untested.
  while (connect(connection, reinterpret_cast<const sockaddr*>(&listener), sizeof listener) != 0) {
    if (errno != EINTR) std::abort();
  }
  dprintf(connection, "%s %s %.*s", role, deed, static_cast<int>(object.size()), object.data());
  shutdown(connection, SHUT_WR);
  for (char unused = 0; read(connection, &unused, 1) < 0 && errno == EINTR;) {
  }
  close(connection);
  errno = saved;
}

// Beats and their answers are no steps, and neither is what goes to files or to the guardian.
ssize_t report_line(const void* bytes, ssize_t sent) {
  if (role == nullptr || sent <= 0) return sent;
  const std::string_view line(static_cast<const char*>(bytes), sent < 32 ? sent : 32);
  const bool is_message = line.starts_with(R"({"is")") && line.find(R"("status")") == std::string_view::npos;
  if (is_message || line.starts_with(R"({"op")") || line.starts_with("inject\n") || line.starts_with("end\n"))
    report("sends", line);
  return sent;
}

template <auto& Ours>
auto* real(const char* name) {
  static auto* const function = reinterpret_cast<decltype(&Ours)>(dlsym(RTLD_NEXT, name));
  return function;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" {

ssize_t send(int descriptor, const void* bytes, size_t size, int flags) {
  return report_line(bytes, real<send>("send")(descriptor, bytes, size, flags));
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return report_line(bytes, real<write>("write")(descriptor, bytes, size));
}

// A durable write ends with this.
int rename(const char* from, const char* to) noexcept {
  const int status = real<rename>("rename")(from, to);
  if (status == 0) report("writes", to);
  return status;
}

// The runner's children. Those of the holder lie between two writes of its journal, or only read.
int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const words[], char* const environment[]) {
  const int error = real<posix_spawnp>("posix_spawnp")(pid, file, actions, attributes, words, environment);
  if (error != 0 || role == nullptr || std::strcmp(role, "run") != 0) return error;
  const bool is_ours = words[1] != nullptr && std::strcmp(words[1], "chaos") == 0;
  report("starts", is_ours ? words[2] : file);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
