#include "chaos/process_files.h"

#include <algorithm>

#include "base/words.h"
#include "chaos/kind.h"

namespace backstay::chaos {
namespace {

constexpr std::size_t kMostProcBytes = 64 << 20;
constexpr int kMostAncestors = 100;

bool runs_chaos(const SystemFiles& files, int pid) {
  const std::string command = process_file(files, pid, "cmdline");
  const auto words = split(command, '\0');
  // On an old system the tarball runs as "backstay-loader --library-path FOLDER backstay ...".
  const std::size_t program = !words.empty() && last_name(words[0]) == "backstay-loader" ? 3 : 0;
  return words.size() > program + 1 && words[program + 1] == "chaos" &&
         last_name(words[program]).starts_with("backstay");
}

}  // namespace

std::string process_file(const SystemFiles& files, int pid, std::string_view name) {
  return files.bytes(fmt::format("/proc/{}/{}", pid, name), kMostProcBytes).value_or("");
}

std::uint64_t number_named(std::string_view text, std::string_view name, int base) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(name)) return parse_u64(trim(line.substr(name.size())), base).value_or(0);
  }
  return 0;
}

std::vector<OpenFile> open_files_of(const SystemFiles& files, int pid) {
  const std::string folder = fmt::format("/proc/{}/fd/", pid);
  std::vector<OpenFile> all;
  for (const std::string& number : files.list(folder)) all.push_back({number, files.link(folder + number)});
  return all;
}

OpenMode open_mode_of(const SystemFiles& files, int pid, const OpenFile& file) {
  constexpr std::uint64_t kWritingFlags = 03;  // O_WRONLY and O_RDWR
  constexpr std::uint64_t kAppendFlag = 02000;
  const std::string info = process_file(files, pid, "fdinfo/" + file.number);
  const std::uint64_t flags = number_named(info, "flags:", 8);
  return {.writes = (flags & kWritingFlags) != 0,
          .appends = (flags & kAppendFlag) != 0,
          .mount = number_named(info, "mnt_id:")};
}

bool is_of_a_job(const SystemFiles& files, int pid) {
  const std::string environment = process_file(files, pid, "environ");
  const std::string setting = fmt::format("{}=", kOptInVariable);
  return std::ranges::any_of(split(environment, '\0'), [&](auto one) { return one.starts_with(setting); });
}

bool is_of_chaos(const SystemFiles& files, int pid) {
  for (int depth = 0; depth < kMostAncestors && pid > 0; ++depth) {
    if (runs_chaos(files, pid)) return true;
    if (is_of_a_job(files, pid)) return false;
    pid = static_cast<int>(number_named(process_file(files, pid, "status"), "PPid:"));
  }
  return false;
}

}  // namespace backstay::chaos
