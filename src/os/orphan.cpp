#include "os/orphan.h"

#include <fmt/format.h>

#include <climits>
#include <csignal>

#include "base/text.h"
#include "os/process_table.h"
#include "os/uptime.h"

namespace backstay {
namespace {

std::string_view without_parent(std::string_view mark) { return mark.substr(0, mark.rfind('/')); }

}  // namespace

// "PID/START/BOOT/PARENT"
std::string process_mark(int pid) {
  const auto entry = process_entry(pid);
  return entry ? fmt::format("{}/{}/{}/{}", pid, entry->start, current_boot_id(), entry->parent) : "";
}

bool kill_orphan(std::string_view mark) {
  const std::uint64_t number = parse_u64(mark.substr(0, mark.find('/'))).value_or(0);
  // To kill(), 0 and -1 stand for whole sets of processes.
  if (number <= 1 || number > INT_MAX) return false;
  const int pid = static_cast<int>(number);
  const std::string now = process_mark(pid);
  return now != mark && without_parent(now) == without_parent(mark) && kill(-pid, SIGKILL) == 0;
}

}  // namespace backstay
