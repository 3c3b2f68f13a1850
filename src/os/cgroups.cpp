#include "os/cgroups.h"

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

constexpr std::size_t kMostMountsBytes = 64 << 20;

bool lists(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ','), name) > 0;
}

// A controller that version 1 has is not in version 2, whose line names none.
std::optional<std::pair<bool, std::string>> cgroup_path_in(std::string_view text,
                                                           std::string_view controller) {
  std::optional<std::pair<bool, std::string>> found;
  for (const auto line : split(text, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string path(line.substr(parts[0].size() + parts[1].size() + 2));
    if (lists(parts[1], controller)) return std::pair{false, path};
    if (parts[1].empty()) found = {true, path};
  }
  return found;
}

std::string cgroup_mount(const SystemFiles& files, bool is_unified, std::string_view controller) {
  const auto mounts = files.bytes("/proc/self/mounts", kMostMountsBytes).value_or("");
  for (const auto line : split(mounts, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() < 4) continue;
    if (is_unified ? words[2] == "cgroup2" : words[2] == "cgroup" && lists(words[3], controller)) {
      return std::string(words[1]);
    }
  }
  return "";
}

std::optional<std::uint64_t> listed_in(const SystemFiles& files, const std::string& path,
                                       std::string_view name) {
  const std::string text = files.text(path).value_or("");
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(name)) return parse_u64(split(trim(line.substr(name.size())), ' ').front());
  }
  return std::nullopt;
}

std::optional<std::uint64_t> room_in_cgroup(const SystemFiles& files, const std::string& folder) {
  const bool is_v2 = files.exists(folder + "/memory.max");
  const auto limit = files.count(folder + (is_v2 ? "/memory.max" : "/memory.limit_in_bytes"));
  if (!limit) return std::nullopt;
  auto used = files.count(folder + (is_v2 ? "/memory.current" : "/memory.usage_in_bytes")).value_or(0);
  const auto cache =
      listed_in(files, folder + "/memory.stat", is_v2 ? "inactive_file " : "total_inactive_file ");
  used -= std::min(used, cache.value_or(0));
  return *limit - std::min(*limit, used);
}

}  // namespace

std::vector<std::string> cgroups_of(const SystemFiles& files, std::string_view process,
                                    std::string_view controller) {
  const auto found =
      cgroup_path_in(files.text(fmt::format("/proc/{}/cgroup", process)).value_or(""), controller);
  if (!found || found->second.starts_with("/..")) return {};
  const auto root = cgroup_mount(files, found->first, controller);
  if (root.empty()) return {};
  std::vector<std::string> folders{root};
  for (const auto name : split(found->second, '/')) {
    if (!name.empty()) folders.push_back(fmt::format("{}/{}", folders.back(), name));
  }
  std::ranges::reverse(folders);
  return folders;
}

std::optional<std::uint64_t> cgroup_room_bytes(const SystemFiles& files) {
  std::optional<std::uint64_t> least;
  for (const auto& folder : cgroups_of(files, "self", "memory")) {
    if (const auto room = room_in_cgroup(files, folder)) least = std::min(least.value_or(*room), *room);
  }
  return least;
}

std::uint64_t spare_memory_bytes(const SystemFiles& files) {
  constexpr std::uint64_t kGuessKibibytes = 256 << 10;
  const auto spare = listed_in(files, "/proc/meminfo", "MemAvailable:").value_or(kGuessKibibytes) * 1024;
  return std::min(spare, cgroup_room_bytes(files).value_or(spare));
}

}  // namespace backstay
