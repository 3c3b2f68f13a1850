#include "os/detached.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <array>
#include <system_error>

#include "os/deadline.h"
#include "os/descriptor.h"
#include "os/interrupt.h"
#include "os/spawn.h"

namespace backstay {

Result<Detached> start_detached(const Program& program, const std::string& log_path) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor log(open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log.is_open()) return fail("{}: cannot open: {}", log_path, std::generic_category().message(errno));
  if (flock(log.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Detached{.was_running = true};
  pid_t pid = 0;
  if (const int error = spawn(program, std::array{nothing.number(), log.number(), log.number()}, pid)) {
    return fail("cannot run {}: {}", program.arguments.front(), std::generic_category().message(error));
  }
  for (const Deadline watch(program.time_limit); !watch.passed() && !interrupted();) {
    if (int status = 0; waitpid(pid, &status, WNOHANG) == pid) {
      return Detached{.pid = pid, .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
    }
    pause_for(std::chrono::milliseconds(10));
  }
  return Detached{.pid = pid};
}

}  // namespace backstay
