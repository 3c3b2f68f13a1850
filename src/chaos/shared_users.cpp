#include "chaos/shared_users.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "chaos/process_files.h"
#include "chaos/volumes.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace shared_users {
namespace {

constexpr std::size_t kMostNamed = 5;

Users holders(const SystemFiles& files, const std::function<bool(int, const OpenFile&)>& fits) {
  Users users;
  for (const std::string& name : files.list("/proc")) {
    const auto pid = static_cast<int>(parse_u64(name).value_or(0));
    const auto is_held = [&](const OpenFile& file) { return fits(pid, file); };
    if (pid > 0 && std::ranges::any_of(open_files_of(files, pid), is_held)) users.insert(pid);
  }
  return users;
}

// "25 1 8:1 / /data ...": the mount's id, its parent's, and its device.
std::set<std::uint64_t> mounts_of_device(std::string_view mountinfo, std::string_view device) {
  std::set<std::uint64_t> ids;
  for (const auto line : split(mountinfo, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() > 2 && words[2] == device) ids.insert(parse_u64(words[0]).value_or(0));
  }
  return ids;
}

// Not by their command lines, which may hold secrets.
std::string names_of(const SystemFiles& files, const std::vector<int>& pids) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(pids.size(), kMostNamed); ++i)
    names.push_back(fmt::format("{} ({})", pids[i], printable(trim(process_file(files, pids[i], "comm")))));
  if (pids.size() > kMostNamed) names.push_back(fmt::format("and {} more", pids.size() - kMostNamed));
  return join(names, ", ");
}

std::string note_on(const SystemFiles& files, std::vector<int> pids, std::string_view target) {
  if (pids.empty()) return fmt::format("No process is seen to use {} just now.", target);
  // Those that have not opted in are the surprise.
  std::ranges::stable_partition(pids, [&](int pid) { return !is_of_a_job(files, pid); });
  return fmt::format("{} {} {}: {}.", with_commas(pids.size()),
                     pids.size() == 1 ? "process uses" : "processes use", target, names_of(files, pids));
}

}  // namespace
}  // namespace shared_users

Users users_of_files(const SystemFiles& files, const std::function<bool(const std::string&)>& fits) {
  return shared_users::holders(files, [&](int, const OpenFile& file) { return fits(file.link); });
}

Users users_of_rdma_device(const SystemFiles& files, const std::string& device) {
  std::set<std::string> paths;
  for (const std::string& name : files.list("/sys/class/infiniband_verbs")) {
    if (files.text("/sys/class/infiniband_verbs/" + name + "/ibdev").value_or("") == device)
      paths.insert("/dev/infiniband/" + name);
  }
  return users_of_files(files, [&](const std::string& link) { return paths.contains(link); });
}

Users users_of_folder(const SystemFiles& files, const std::string& folder) {
  return users_of_files(files, [&](const std::string& link) { return lies_within(link, folder); });
}

Result<Users> writers_to_volume_of(const SystemFiles& files, const std::string& folder) {
  namespace own = shared_users;
  const std::string ours = own_mountinfo(files);
  const std::string device = mount_holding(ours, folder).device;
  if (device.empty()) return fail("{}: its mount is not in /proc/self/mountinfo", folder);
  // A process may hold a file that was opened in our namespace, as a container does its log.
  const auto our_mounts = own::mounts_of_device(ours, device);
  std::map<int, std::set<std::uint64_t>> their_mounts;
  return own::holders(files, [&](int pid, const OpenFile& file) {
    if (!file.link.starts_with('/')) return false;
    const OpenMode mode = open_mode_of(files, pid, file);
    if (!mode.writes) return false;
    if (!their_mounts.contains(pid))
      their_mounts[pid] = own::mounts_of_device(process_file(files, pid, "mountinfo"), device);
    return our_mounts.contains(mode.mount) || their_mounts[pid].contains(mode.mount);
  });
}

void count_users(const SystemFiles& files, const Users& users, std::string_view target, Survey& survey) {
  std::vector pids(users.begin(), users.end());
  std::erase_if(pids, [&](int pid) { return is_of_chaos(files, pid); });
  survey.processes = std::max<std::size_t>(pids.size(), 1);
  survey.notes.push_back(shared_users::note_on(files, pids, target));
  if (own_user_id() != 0) survey.notes.emplace_back("Without root, other users' processes are not seen.");
}

}  // namespace backstay::chaos
