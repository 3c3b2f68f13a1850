#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>
#include <utility>

#include "base/text.h"
#include "os/deadline.h"
#include "os/descriptor.h"
#include "os/interrupt.h"
#include "os/spawn.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using End = Finished::End;

constexpr std::size_t kErrorBytesKept = 4096;

struct Pipe {
  Descriptor ours;
  Descriptor theirs;

  bool open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
    return true;
  }
};

// A file in memory, which unlike a pipe can neither block us nor raise SIGPIPE.
bool open_input(Descriptor& file, std::string_view text) {
  file = Descriptor(memfd_create("input", MFD_CLOEXEC));
  return file.is_open() && pwrite(file.number(), text.data(), text.size(), 0) == std::ssize(text);
}

class Child {
 public:
  Child(const Program& program, pid_t pid, int output, int errors)
      : program_(program), pid_(pid), pipes_{{{output, POLLIN, 0}, {errors, POLLIN, 0}}} {}

  Finished wait() {
    finished_.end = watch();
    kill(-pid_, SIGKILL);
    // One that is stuck in a driver stays until the driver lets go.
    for (const Deadline patience(200ms); waitpid(pid_, nullptr, WNOHANG) == 0 && !patience.passed();)
      std::this_thread::sleep_for(1ms);
    return std::move(finished_);
  }

 private:
  End watch() {
    const Deadline deadline(program_.time_limit);
    const Deadline first_output(program_.first_output_limit.value_or(program_.time_limit));
    while (true) {
      // A daemon that it started may keep the pipes open, so they are read only while they hold something.
      const bool exited = has_exited();
      const bool closed = pipes_[0].fd < 0 && pipes_[1].fd < 0;
      const int ready = poll(pipes_.data(), pipes_.size(), exited ? 0 : (closed ? 1 : 50));
      if (exited && ready == 0) return End::kExited;
      if (const auto end = ready > 0 ? take_output() : std::nullopt) return *end;
      if (program_.ends_when_interrupted && interrupted()) return End::kInterrupted;
      if (deadline.passed() || (output_bytes_ == 0 && first_output.passed())) return End::kTimedOut;
    }
  }

  // Leaves it unreaped, so that its id cannot pass to another process group before ours is killed.
  bool has_exited() {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    finished_.status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    return info.si_pid != 0;
  }

  std::optional<End> take_output() {
    std::string& errors = finished_.errors.append(read_from(pipes_[1]));
    errors.erase(0, errors.size() - std::min(errors.size(), kErrorBytesKept));
    const auto bytes = read_from(pipes_[0]);
    const auto allowed = bytes.substr(0, program_.output_limit_bytes - output_bytes_);
    output_bytes_ += allowed.size();
    if (!program_.on_output) {
      finished_.output += allowed;
    } else if (!allowed.empty() && !program_.on_output(allowed)) {
      return End::kDismissed;
    }
    return allowed.size() < bytes.size() ? std::optional(End::kTooMuchOutput) : std::nullopt;
  }

  std::string_view read_from(pollfd& pipe) {
    if (pipe.revents == 0) return {};
    const auto size = read(pipe.fd, buffer_.data(), buffer_.size());
    if (size > 0) return {buffer_.data(), static_cast<std::size_t>(size)};
    if (size == 0 || errno != EINTR) pipe.fd = -1;
    return {};
  }

  const Program& program_;
  pid_t pid_;
  std::array<pollfd, 2> pipes_;
  std::array<char, 64 << 10> buffer_{};
  std::uint64_t output_bytes_ = 0;
  Finished finished_;
};

}  // namespace

std::string Finished::complaint() const {
  if (end == End::kTimedOut) return "no answer in time";
  if (end == End::kTooMuchOutput) return "more output than the limit";
  if (end == End::kInterrupted) return "interrupted";
  const auto text = trim(errors);
  if (text.empty()) return fmt::format("exit status {}", status);
  return std::string(trim(text.substr(text.rfind('\n') + 1)));
}

Result<Finished> run_program(const Program& program) {
  if (program.ends_when_interrupted && interrupted()) return Finished{.end = End::kInterrupted};
  Descriptor input;
  Pipe output;
  Pipe errors;
  pid_t pid = 0;
  const bool ready = open_input(input, program.input) && output.open() && errors.open();
  const int error =
      ready ? spawn(program, std::array{input.number(), output.theirs.number(), errors.theirs.number()}, pid)
            : errno;
  if (error == ENOENT) return fail("{} is not installed, or not on PATH", program.arguments.front());
  if (!ready || error != 0)
    return fail("cannot run {}: {}", program.arguments.front(), std::generic_category().message(error));
  input = Descriptor();
  output.theirs = Descriptor();
  errors.theirs = Descriptor();
  if (program.on_start) program.on_start(pid);
  return Child(program, pid, output.ours.number(), errors.ours.number()).wait();
}

Result<std::string> output_of(const Program& program) {
  auto finished = run_program(program);
  if (!finished) return fail(finished.error());
  if (finished->succeeded()) return std::move(finished->output);
  const std::string why = finished->complaint();
  const std::string& name = program.arguments.front();
  return fail(Error{why.starts_with(name) ? why : name + ": " + why});
}

}  // namespace backstay
