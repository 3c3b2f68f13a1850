#include "os/call_timer.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

#include "os/call_timer_programs.h"
#include "os/system_files.h"

namespace backstay {
namespace {

constexpr std::uint32_t kMostThreadsInCalls = 4096;

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// The kernel refuses a request unless every byte that it does not use is zero.
bpf_attr blank_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

Result<void> ask_for(bpf_cmd command, bpf_attr& request, Descriptor& made) {
  made = Descriptor(static_cast<int>(syscall(SYS_bpf, command, &request, sizeof request)));
  if (made.is_open()) return {};
  return fail("the kernel refuses an eBPF {}: {}", command == BPF_PROG_LOAD ? "program" : "map",
              std::strerror(errno));
}

Result<void> make_map(bpf_map_type type, std::uint32_t key_bytes, std::uint32_t value_bytes,
                      std::uint32_t entries, Descriptor& made) {
  bpf_attr request = blank_request();
  request.map_type = type;
  request.key_size = key_bytes;
  request.value_size = value_bytes;
  request.max_entries = entries;
  return ask_for(BPF_MAP_CREATE, request, made);
}

Result<void> load_program(const std::vector<bpf_insn>& code, Descriptor& made) {
  if (code.empty()) return fail("eBPF probes need an x86-64 or ARM64 processor");
  bpf_attr request = blank_request();
  request.prog_type = BPF_PROG_TYPE_KPROBE;
  request.insns = address_of(code.data());
  request.insn_cnt = code.size();
  request.license = address_of("");  // none of its helpers asks for one
  return ask_for(BPF_PROG_LOAD, request, made);
}

Result<Descriptor> open_probe(perf_event_attr& event, int pid, const Descriptor& program) {
  Descriptor probe(static_cast<int>(syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (probe.is_open() && ioctl(probe.number(), PERF_EVENT_IOC_SET_BPF, program.number()) == 0) return probe;
  return fail("cannot put a probe into process {}: {}", pid, std::strerror(errno));
}

}  // namespace

Result<CallTimer> CallTimer::create() {
  CallTimer timer;
  return make_map(BPF_MAP_TYPE_HASH, 8, 8, kMostThreadsInCalls, timer.starts_)
      .and_then([&] { return make_map(BPF_MAP_TYPE_ARRAY, 4, sizeof(CallTotals), 1, timer.totals_); })
      .and_then([&] { return load_program(call_entry_program(timer.starts_.number()), timer.on_entry_); })
      .and_then([&] {
        return load_program(call_return_program(timer.starts_.number(), timer.totals_.number()),
                            timer.on_return_);
      })
      .map([&] { return std::move(timer); });
}

Result<void> CallTimer::attach(int pid, const std::string& file, std::uint64_t offset) {
  const auto type = SystemFiles().count("/sys/bus/event_source/devices/uprobe/type");
  if (!type) return fail("this kernel has no uprobes: {}", type.error().message);
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = *type;
  event.uprobe_path = address_of(file.c_str());
  event.probe_offset = offset;
  for (const bool at_return : {true, false}) {
    event.config = at_return ? 1 : 0;
    auto probe = open_probe(event, pid, at_return ? on_return_ : on_entry_);
    if (!probe) return fail(probe.error());
    probes_.push_back(std::move(*probe));
  }
  return {};
}

Result<CallTotals> CallTimer::totals() const {
  const std::uint32_t key = 0;
  CallTotals sums;
  bpf_attr request = blank_request();
  request.map_fd = totals_.number();
  request.key = address_of(&key);
  request.value = address_of(&sums);
  if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof request) == 0) return sums;
  return fail("cannot read an eBPF map: {}", std::strerror(errno));
}

}  // namespace backstay
