#include "chaos/volumes.h"

namespace backstay::chaos {

bool lies_within(std::string_view path, std::string_view folder) {
  if (folder == "/") return path.starts_with('/');
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string own_mountinfo(const SystemFiles& files) {
  return files.bytes("/proc/self/mountinfo", 64 << 20).value_or("");
}

// Of two mounts at one point, the later is on top.
health::host::Mount mount_holding(std::string_view mountinfo, std::string_view path) {
  health::host::Mount nearest;
  for (auto& mount : health::host::parse_mountinfo(mountinfo)) {
    if (lies_within(path, mount.point) && mount.point.size() >= nearest.point.size())
      nearest = std::move(mount);
  }
  return nearest;
}

}  // namespace backstay::chaos
