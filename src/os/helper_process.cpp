#include "os/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "os/call_note.h"
#include "os/deadline.h"
#include "os/spawn.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kLongestLineBytes = 1 << 20;

CallNote* map_note(int file) {
  if (file < 0 || ftruncate(file, sizeof(CallNote)) != 0) return nullptr;
  void* memory = mmap(nullptr, sizeof(CallNote), PROT_READ, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<CallNote*>(memory);
}

}  // namespace

Result<std::unique_ptr<HelperProcess>> HelperProcess::start(const std::vector<std::string>& arguments) {
  std::unique_ptr<HelperProcess> helper(new HelperProcess);
  std::array ends{-1, -1};
  const bool paired = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  helper->socket_ = ends[1];
  // One that is stuck for good must not hold open the pipes of whoever ran us.
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  const int note = memfd_create("call-note", MFD_CLOEXEC);
  helper->note_ = map_note(note);
  const bool ready = paired && nowhere >= 0 && helper->note_ != nullptr;
  const int error =
      ready ? spawn({.arguments = arguments}, std::array{ends[0], nowhere, nowhere, note}, helper->pid_)
            : errno;
  for (const int file : {ends[0], nowhere, note}) {
    if (file >= 0) close(file);
  }
  if (ready && error == 0) return helper;
  helper->pid_ = 0;
  return fail("cannot run {}: {}", arguments.front(), std::generic_category().message(error));
}

HelperProcess::~HelperProcess() {
  stop();
  if (note_ != nullptr) munmap(note_, sizeof(CallNote));
}

void HelperProcess::send(std::string_view line) {
  sent_ = Clock::now();
  const std::string whole = std::string(line) + '\n';
  // If it has gone, receive() says so once its last words are read.
  ::send(socket_, whole.data(), whole.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<std::string> HelperProcess::receive(Duration wait) {
  const Deadline deadline(wait);
  while (unread_.find('\n') == std::string::npos) {
    pollfd ready{socket_, POLLIN, 0};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline.left());
    if (hung_up_ || poll(&ready, 1, static_cast<int>(left.count())) <= 0) return std::nullopt;
    std::array<char, 16 << 10> buffer;
    const auto size = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) return std::nullopt;
    hung_up_ = size <= 0 || unread_.size() > kLongestLineBytes;
    if (!hung_up_) unread_.append(buffer.data(), size);
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

HelperProcess::Activity HelperProcess::activity() const {
  Activity activity{.call = std::string(note_->call, strnlen(note_->call, sizeof note_->call))};
  // Read after the name, so that a new call is never given the age of the pause before it.
  std::atomic_thread_fence(std::memory_order_acquire);
  const Clock::time_point since{Clock::duration(note_->since)};
  const bool in_call = !activity.call.empty();
  activity.device = in_call ? note_->device.load() : -1;
  activity.slow = since == Clock::time_point() || (in_call && note_->slow);
  activity.lasted = std::chrono::floor<Duration>(Clock::now() - (in_call ? since : std::max(since, sent_)));
  return activity;
}

void HelperProcess::stop() {
  if (socket_ < 0) return;
  // Before hanging up, or the calls with which it then tidies up would look like one that is stuck.
  const bool is_idle = pid_ != 0 && activity().call.empty();
  close(std::exchange(socket_, -1));
  hung_up_ = true;
  if (pid_ == 0) return;
  if (is_idle) await_exit(250ms);
  if (exit_status()) return;
  kill(-pid_, SIGKILL);
  await_exit(100ms);
}

void HelperProcess::await_exit(Duration limit) {
  for (const Deadline patience(limit); !exit_status() && !patience.passed();)
    std::this_thread::sleep_for(1ms);
}

std::optional<int> HelperProcess::exit_status() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0)
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

}  // namespace backstay
