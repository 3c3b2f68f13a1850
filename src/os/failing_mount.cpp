#include "os/failing_mount.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/mount.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/text.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr const char* kFailingMountType = "fuse.backstay";

void answer_fuse_call(int device, const fuse_in_header& call, int error) {
  struct {
    fuse_out_header header;
    fuse_init_out init;
  } answer{};
  const bool is_init = call.opcode == FUSE_INIT;
  answer.header.len = is_init ? sizeof answer : sizeof answer.header;
  answer.header.error = is_init ? 0 : -error;
  answer.header.unique = call.unique;
  answer.init.major = FUSE_KERNEL_VERSION;
  answer.init.minor = FUSE_KERNEL_MINOR_VERSION;
  // It fails only if the caller has given up.
  [[maybe_unused]] const ssize_t written = write(device, &answer, answer.header.len);
}

}  // namespace

Result<FailingMount> FailingMount::over(const std::string& folder, const std::string& name, int error) {
  FailingMount made;
  made.error_ = error;
  made.request_.resize(std::size_t{2} * FUSE_MIN_READ_BUFFER);
  made.device_ = Descriptor(open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!made.device_.is_open()) return fail("/dev/fuse: {}", std::generic_category().message(errno));
  const std::string options =
      fmt::format("fd={},rootmode=40000,user_id=0,group_id=0,allow_other", made.device_.number());
  if (mount(name.c_str(), folder.c_str(), kFailingMountType, MS_NOSUID | MS_NODEV, options.c_str()) != 0)
    return fail("{}: cannot mount over it: {}", folder, std::generic_category().message(errno));
  return made;
}

Result<bool> FailingMount::serve(Duration patience) {
  pollfd waited{device_.number(), POLLIN, 0};
  poll(&waited, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count()));
  if (read(device_.number(), request_.data(), request_.size()) < 0) {
    if (errno == EAGAIN || errno == EINTR || errno == ENOENT) return false;
    return fail("the mount was lost: {}", std::generic_category().message(errno));
  }
  fuse_in_header call{};
  std::memcpy(&call, request_.data(), sizeof call);
  if (call.opcode != FUSE_INTERRUPT) answer_fuse_call(device_.number(), call, error_);
  return call.opcode == FUSE_LOOKUP;
}

Result<void> remove_failing_mount(const std::string& folder, const std::string& name) {
  const auto table = read_file("/proc/self/mountinfo");
  if (!table) return fail(table.error());
  const auto lines = split(*table, '\n');
  const std::string source = fmt::format(" - {} {} ", kFailingMountType, name);
  const auto ours = std::ranges::find_if(lines, [&](auto line) { return contains(line, source); });
  if (ours == lines.end()) return {};
  // A line starts with the mount's number and its parent's. Only the topmost at a path can be unmounted.
  const auto number = split(*ours, ' ').front();
  for (const auto line : lines)
    if (const auto fields = split(line, ' '); fields.size() > 1 && fields[1] == number)
      return fail("{}: something else has been mounted over {}; unmount that first", folder, name);
  if (umount2(folder.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) return {};
  return fail("{}: cannot unmount it: {}", folder, std::generic_category().message(errno));
}

}  // namespace backstay
