#include "os/process_table.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <thread>

#include "base/text.h"
#include "os/deadline.h"
#include "os/files.h"

namespace backstay {
namespace {

// Of /proc/PID/stat, counted from after the name, which may hold anything.
enum StatField : std::uint8_t {
  kState = 0,
  kParent = 1,
  kGroup = 2,
  kThreads = 17,
  kStart = 19,
  kMemoryBytes = 20,
  kCodeAddress = 23,
  kStackAddress = 25,
};

std::string file_of_process(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name), 8 << 20).value_or("");
}

std::vector<std::string_view> stat_fields(std::string_view stat) {
  return split(trim(stat.substr(stat.rfind(')') + 1)), ' ');
}

// Tells one program of a process from its next. None in mid-exec: the new memory is there, but the kernel
// notes where the code lies only once the words are in place.
std::optional<std::string> program_addresses(int pid) {
  const std::string stat = file_of_process(pid, "stat");
  const auto fields = stat_fields(stat);
  if (fields.size() <= kStackAddress || fields[kMemoryBytes] == "0") return "";
  if (fields[kCodeAddress] == "0") return std::nullopt;
  return fmt::format("{} {}", fields[kCodeAddress], fields[kStackAddress]);
}

}  // namespace

std::optional<ProcessEntry> process_entry(int pid) {
  const std::string stat = file_of_process(pid, "stat");
  const auto fields = stat_fields(stat);
  // A process whose first thread has ended shows as a zombie too.
  if (fields.size() <= kStart || (fields[kState] == "Z" && fields[kThreads] == "1")) return std::nullopt;
  const auto number = [&](StatField field) { return parse_u64(fields[field]).value_or(0); };
  return ProcessEntry{pid, static_cast<int>(number(kParent)), static_cast<int>(number(kGroup)),
                      number(kStart), fields[kState] == "T"};
}

std::vector<ProcessEntry> process_table() {
  std::vector<ProcessEntry> table;
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc", error), end; !error && at != end;
       at.increment(error)) {
    const auto pid = parse_u64(at->path().filename().string());
    if (const auto entry = pid ? process_entry(static_cast<int>(*pid)) : std::nullopt)
      table.push_back(*entry);
  }
  return table;
}

ProcessWords process_words(int pid) {
  using namespace std::chrono_literals;
  for (const Deadline patience(1s);; std::this_thread::sleep_for(1ms)) {
    const auto before = program_addresses(pid);
    ProcessWords words{file_of_process(pid, "cmdline"), file_of_process(pid, "environ")};
    if ((before && before == program_addresses(pid)) || patience.passed()) return words;
  }
}

int own_process_id() { return getpid(); }

Result<void> send_signal(int pid, std::string_view name) {
  using Signal = std::pair<std::string_view, int>;
  constexpr std::array<Signal, 4> kSignals{
      {{"STOP", SIGSTOP}, {"CONT", SIGCONT}, {"TERM", SIGTERM}, {"KILL", SIGKILL}}};
  const auto* signal = std::ranges::find(kSignals, name, &Signal::first);
  // To kill(), numbers below 1 stand for whole sets of processes.
  if (signal == kSignals.end() || pid <= 1) return fail("cannot send SIG{} to process {}", name, pid);
  if (kill(pid, signal->second) == 0 || errno == ESRCH) return {};
  return fail("cannot send SIG{} to process {}: {}", name, pid, std::generic_category().message(errno));
}

}  // namespace backstay
