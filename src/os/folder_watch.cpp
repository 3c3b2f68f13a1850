#include "os/folder_watch.h"

#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace backstay {

Result<FolderWatch> FolderWatch::start(const std::string& path) {
  FolderWatch watch;
  watch.inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!watch.inotify_.is_open() || !watch.add(path))
    return fail("{}: cannot be watched: {}", path, std::generic_category().message(errno));
  if (std::error_code error; std::filesystem::is_directory(path, error)) watch.add_tree(path);
  return watch;
}

bool FolderWatch::add(const std::string& path) {
  const int watch = inotify_add_watch(inotify_.number(), path.c_str(),
                                      IN_CREATE | IN_CLOSE | IN_MOVE | IN_DELETE | IN_DONT_FOLLOW);
  if (watch >= 0) watched_[watch] = path;
  return watch >= 0;
}

void FolderWatch::add_tree(const std::string& folder) {
  if (!add(folder)) return;
  events_.push_back({FileEvent::Kind::kNewFolder, folder});
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code gone; is_directory(entry->symlink_status(gone))) add_tree(entry->path());
  }
}

void FolderWatch::take(int watch, std::uint32_t mask, const char* name) {
  const auto found = watched_.find(watch);
  if (found == watched_.end()) return;
  const std::string path = name == nullptr ? found->second : found->second + '/' + name;
  if ((mask & IN_IGNORED) != 0) watched_.erase(found);
  if ((mask & IN_ISDIR) != 0 && (mask & (IN_CREATE | IN_MOVED_TO)) != 0) add_tree(path);
  if ((mask & IN_ISDIR) != 0) return;
  if ((mask & IN_CLOSE_WRITE) != 0) events_.push_back({FileEvent::Kind::kWritten, path});
  if ((mask & IN_CLOSE_NOWRITE) != 0) events_.push_back({FileEvent::Kind::kRead, path});
  if ((mask & IN_MOVED_FROM) != 0) events_.push_back({FileEvent::Kind::kRenamed, path});
  if ((mask & IN_DELETE) != 0) events_.push_back({FileEvent::Kind::kRemoved, path});
}

std::vector<FileEvent> FolderWatch::events(Duration patience, int also) {
  std::array<pollfd, 2> waited{{{inotify_.number(), POLLIN, 0}, {also, POLLIN, 0}}};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience).count();
  poll(waited.data(), waited.size(), events_.empty() ? static_cast<int>(milliseconds) : 0);
  std::array<char, 16384> buffer{};
  const ssize_t size = read(inotify_.number(), buffer.data(), buffer.size());
  for (std::size_t at = 0; std::cmp_less(at, size);) {
    inotify_event event{};
    std::memcpy(&event, &buffer[at], sizeof event);
    take(event.wd, event.mask, event.len == 0 ? nullptr : &buffer[at + sizeof event]);
    at += sizeof event + event.len;
  }
  return std::exchange(events_, {});
}

}  // namespace backstay
