#include "chaos/shared_users.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "base/words.h"
#include "health/host_mount_table.h"
#include "os/machine.h"

namespace backstay::chaos {
namespace shared_users {
namespace {

constexpr std::size_t kMostProcBytes = 64 << 20;
constexpr std::size_t kMostNamed = 5;
constexpr int kMostAncestors = 100;
constexpr std::uint64_t kWritingFlags = 03;  // O_WRONLY and O_RDWR

std::string text_of(const SystemFiles& files, int pid, std::string_view name) {
  return files.bytes(fmt::format("/proc/{}/{}", pid, name), kMostProcBytes).value_or("");
}

// From lines such as "mnt_id:\t25".
std::uint64_t number_named(std::string_view text, std::string_view name, int base = 10) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(name)) return parse_u64(trim(line.substr(name.size())), base).value_or(0);
  }
  return 0;
}

// `fits` is given a pid, a descriptor's number and its link.
Users holders(const SystemFiles& files,
              const std::function<bool(int, const std::string&, const std::string&)>& fits) {
  Users users;
  for (const std::string& name : files.list("/proc")) {
    const auto pid = static_cast<int>(parse_u64(name).value_or(0));
    if (pid <= 0) continue;
    const std::string folder = fmt::format("/proc/{}/fd/", pid);
    const auto is_held = [&](const std::string& fd) { return fits(pid, fd, files.link(folder + fd)); };
    if (std::ranges::any_of(files.list(folder), is_held)) users.insert(pid);
  }
  return users;
}

bool lies_within(std::string_view path, std::string_view folder) {
  if (folder == "/") return path.starts_with('/');
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// Of two mounts at one point, the later is on top.
std::string device_mounted_at(std::string_view mountinfo, const std::string& folder) {
  const auto mounts = health::host::parse_mountinfo(mountinfo);
  const health::host::Mount* nearest = nullptr;
  for (const auto& mount : mounts) {
    if (lies_within(folder, mount.point) &&
        (nearest == nullptr || mount.point.size() >= nearest->point.size()))
      nearest = &mount;
  }
  return nearest == nullptr ? "" : nearest->device;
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

bool is_of_a_job(const SystemFiles& files, int pid) {
  const std::string environment = text_of(files, pid, "environ");
  const std::string setting = fmt::format("{}=", kOptInVariable);
  return std::ranges::any_of(split(environment, '\0'), [&](auto one) { return one.starts_with(setting); });
}

bool runs_chaos(const SystemFiles& files, int pid) {
  const std::string command = text_of(files, pid, "cmdline");
  const auto words = split(command, '\0');
  // On an old system the tarball runs as "backstay-loader --library-path FOLDER backstay ...".
  const std::size_t program = !words.empty() && last_name(words[0]) == "backstay-loader" ? 3 : 0;
  return words.size() > program + 1 && words[program + 1] == "chaos" &&
         last_name(words[program]).starts_with("backstay");
}

// With what they have started, such as a measure's command; but not a job.
bool is_ours(const SystemFiles& files, int pid) {
  for (int depth = 0; depth < kMostAncestors && pid > 0; ++depth) {
    if (runs_chaos(files, pid)) return true;
    if (is_of_a_job(files, pid)) return false;
    pid = static_cast<int>(number_named(text_of(files, pid, "status"), "PPid:"));
  }
  return false;
}

// Not by their command lines, which may hold secrets.
std::string names_of(const SystemFiles& files, const std::vector<int>& pids) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(pids.size(), kMostNamed); ++i)
    names.push_back(fmt::format("{} ({})", pids[i], printable(trim(text_of(files, pids[i], "comm")))));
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
  return shared_users::holders(files, [&](int, const auto&, const std::string& link) { return fits(link); });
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
  return users_of_files(files,
                        [&](const std::string& link) { return shared_users::lies_within(link, folder); });
}

Result<Users> writers_to_volume_of(const SystemFiles& files, const std::string& folder) {
  namespace own = shared_users;
  const std::string ours = files.bytes("/proc/self/mountinfo", own::kMostProcBytes).value_or("");
  const std::string device = own::device_mounted_at(ours, folder);
  if (device.empty()) return fail("{}: its mount is not in /proc/self/mountinfo", folder);
  // A process may hold a file that was opened in our namespace, as a container does its log.
  const auto our_mounts = own::mounts_of_device(ours, device);
  std::map<int, std::set<std::uint64_t>> their_mounts;
  return own::holders(files, [&](int pid, const std::string& fd, const std::string& link) {
    if (!link.starts_with('/')) return false;
    const std::string info = own::text_of(files, pid, "fdinfo/" + fd);
    if ((own::number_named(info, "flags:", 8) & own::kWritingFlags) == 0) return false;
    if (!their_mounts.contains(pid))
      their_mounts[pid] = own::mounts_of_device(own::text_of(files, pid, "mountinfo"), device);
    const std::uint64_t mount = own::number_named(info, "mnt_id:");
    return our_mounts.contains(mount) || their_mounts[pid].contains(mount);
  });
}

void count_users(const SystemFiles& files, const Users& users, std::string_view target, Survey& survey) {
  std::vector pids(users.begin(), users.end());
  std::erase_if(pids, [&](int pid) { return shared_users::is_ours(files, pid); });
  survey.processes = std::max<std::size_t>(pids.size(), 1);
  survey.notes.push_back(shared_users::note_on(files, pids, target));
  if (own_user_id() != 0) survey.notes.emplace_back("Without root, other users' processes are not seen.");
}

}  // namespace backstay::chaos
