#include "os/line_channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "os/deadline.h"
#include "os/spawn.h"

namespace backstay {
namespace {

constexpr std::size_t kLongestLine = 16 << 20;

bool becomes_ready(const Descriptor& descriptor, short event, const Deadline& deadline) {
  pollfd watched{.fd = descriptor.number(), .events = event};
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(deadline.left());
  return poll(&watched, 1, static_cast<int>(std::min<std::int64_t>(wait.count(), INT_MAX))) > 0;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

LineChannel LineChannel::of_standard_streams() {
  // Unlike SIG_IGN, a handler is not handed down to another program.
  std::signal(SIGPIPE, [](int) {});
  LineChannel channel(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)),
                      Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)));
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nothing.number(), STDIN_FILENO);
  return channel;
}

std::optional<std::string> LineChannel::receive(Duration patience) {
  const Deadline deadline(patience);
  std::array<char, 4096> buffer{};
  while (unread_.find('\n') == std::string::npos) {
    if (has_ended_ || !becomes_ready(in_, POLLIN, deadline)) return std::nullopt;
    const ssize_t size = read(in_.number(), buffer.data(), buffer.size());
    if (size > 0) unread_.append(buffer.data(), size);
    has_ended_ =
        size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN) || unread_.size() > kLongestLine;
    if (has_ended_ && !unread_.empty() && !unread_.ends_with('\n')) unread_ += '\n';
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

bool LineChannel::send(std::string_view line) {
  const Deadline deadline(std::chrono::seconds(1));
  while (!line.empty() && out_.is_open() && !deadline.passed()) {
    if (!becomes_ready(out_, POLLOUT, deadline)) continue;
    // A pipe that is ready takes this much without waiting.
    const std::size_t most = std::min<std::size_t>(line.size(), PIPE_BUF);
    ssize_t sent = ::send(out_.number(), line.data(), most, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno == ENOTSOCK) sent = write(out_.number(), line.data(), most);
    if (sent < 0 && errno != EINTR && errno != EAGAIN) return false;
    line.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return line.empty();
}

Result<Companion> Companion::start(const Program& program, const std::string& output_path) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a socket: {}", last_error());
  Descriptor to_it(ends[0]);
  const Descriptor its_input(ends[1]);
  ends = {-1, -1};
  if (!output_path.empty())
    ends[1] = open(output_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (output_path.empty() ? pipe2(ends.data(), O_CLOEXEC) != 0 : ends[1] < 0)
    return fail("cannot open {}: {}", output_path.empty() ? "a pipe" : output_path, last_error());
  Descriptor from_it(ends[0]);
  const Descriptor its_output(ends[1]);
  pid_t pid = 0;
  if (const int error =
          spawn(program, std::array{its_input.number(), its_output.number(), its_output.number()}, pid))
    return fail("cannot run {}: {}", program.arguments.front(), std::generic_category().message(error));
  return Companion(pid, LineChannel(std::move(from_it), std::move(to_it)));
}

std::optional<int> Companion::exit_status() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_;
}

}  // namespace backstay
