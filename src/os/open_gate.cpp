#include "os/open_gate.h"

#include <fcntl.h>
#include <sys/fanotify.h>

#include <cerrno>
#include <system_error>

namespace backstay {
namespace {

// Each takes a descriptor, and the kernel denies an open for which we have none left.
constexpr std::size_t kMostHeldOpens = 512;

}  // namespace

Result<OpenGate> OpenGate::create(Duration delay) {
  OpenGate gate;
  gate.delay_ = delay;
  gate.fanotify_ = Descriptor(fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK,
                                            O_RDONLY | O_LARGEFILE | O_NONBLOCK | O_CLOEXEC));
  if (!gate.fanotify_.is_open()) return fail("fanotify: {}", std::generic_category().message(errno));
  return gate;
}

Result<void> OpenGate::add_folder(const std::string& folder) {
  if (fanotify_mark(descriptor(), FAN_MARK_ADD | FAN_MARK_ONLYDIR | FAN_MARK_DONT_FOLLOW,
                    FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, AT_FDCWD, folder.c_str()) == 0)
    return {};
  return fail("{}: fanotify cannot hold its opens: {}", folder, std::generic_category().message(errno));
}

std::uint64_t OpenGate::serve() {
  std::uint64_t taken = 0;
  fanotify_event_metadata event{};
  while (held_.size() <= kMostHeldOpens && read(descriptor(), &event, sizeof event) > 0 && event.fd >= 0) {
    held_.push_back({Descriptor(event.fd), Deadline(delay_)});
    ++taken;
  }
  while (!held_.empty() && (held_.front().until.passed() || held_.size() > kMostHeldOpens)) {
    const fanotify_response response{.fd = held_.front().file.number(), .response = FAN_ALLOW};
    // It fails only if the opener has been killed.
    [[maybe_unused]] const ssize_t answered = write(descriptor(), &response, sizeof response);
    held_.pop_front();
  }
  return taken;
}

Duration OpenGate::patience() const {
  const Duration longest = std::chrono::milliseconds(200);
  return held_.empty() ? longest : std::min(longest, held_.front().until.left());
}

}  // namespace backstay
