#include "chaos/rdma_control.h"

#include <cmath>

#include "base/text.h"
#include "chaos/rdma_ports.h"
#include "chaos/tally.h"
#include "os/foreign_memory.h"
#include "os/interrupt.h"
#include "os/uptime.h"

namespace backstay::chaos::rdma {
namespace {

// Should everything of ours be killed, the shim goes idle this much later.
constexpr Duration kShimExpiry = std::chrono::seconds(3);

std::string control_link() { return fmt::format("/memfd:{} ", shim::kControlName); }

// As the process itself knows it, which differs in a container.
std::uint64_t innermost_pid(int pid) {
  const std::string status = SystemFiles().text(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const auto line : split(status, '\n')) {
    if (line.starts_with("NSpid:")) return parse_u64(split(line, '\t').back()).value_or(0);
  }
  return pid;
}

// A process may end at any moment, which is no error.
Result<std::vector<SharedControl>> open_controls(const std::string& processes) {
  std::vector<SharedControl> controls;
  for (const int pid : still_running(processes)) {
    const auto control = open_control(pid);
    if (control && *control) controls.push_back(*control);
    if (!control && !descriptors_of(SystemFiles(), pid, control_link()).empty()) return fail(control.error());
  }
  return controls;
}

Hits renew_and_count(const std::vector<SharedControl>& controls, const std::string& what,
                     const std::string& verb) {
  std::uint64_t seen = 0;
  std::uint64_t struck = 0;
  for (const SharedControl& control : controls) {
    control->until_us = (time_since_boot() + kShimExpiry).count();
    struck += control->struck;
    seen += control->seen;
  }
  return {.count = struck,
          .of = fmt::format("{}s {}", what, verb),
          .detail = fmt::format("The shim saw {}.", counted(seen, what))};
}

// It keeps the files mapped, so the counts outlive a job that the fault kills.
Result<void> switch_shim_on(std::span<const std::string> arguments) {
  if (arguments.size() != 7) return fail("expected PROCESSES SCRATCH LENGTH PATH HARM SHARE DELAY");
  const auto controls = open_controls(arguments[0]);
  if (!controls) return fail(controls.error());
  const bool fails = arguments[4] == "fail";
  for (const SharedControl& control : *controls) {
    control->until_us = 0;
    control->path = arguments[3] == "send" ? shim::Path::kSend : shim::Path::kCompletion;
    control->harm = fails ? shim::Harm::kFail : shim::Harm::kDelay;
    control->share = parse_u64(arguments[5]).value_or(0);
    control->delay_us = argument_duration(arguments[6]).count();
    control->seen = control->struck = 0;
  }
  const InterruptGuard guard;
  auto kept = keep_tally(arguments[1], argument_duration(arguments[2]), [&] {
    return renew_and_count(*controls, arguments[3], fails ? "failed" : "delayed");
  });
  for (const SharedControl& control : *controls) control->until_us = 0;
  return kept;
}

Result<void> switch_shim_off(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return fail("expected PROCESSES");
  return open_controls(arguments[0]).map([](const std::vector<SharedControl>& controls) {
    for (const SharedControl& control : controls) control->until_us = 0;
  });
}

}  // namespace

Result<SharedControl> open_control(int pid) {
  const auto numbers = descriptors_of(SystemFiles(), pid, control_link());
  if (numbers.empty()) return fail("process {} did not open its RDMA device through the verbs shim", pid);
  for (const std::string& number : numbers) {
    const auto memory = map_sealed_memory(fmt::format("/proc/{}/fd/{}", pid, number), sizeof(shim::Control));
    if (!memory) return fail(memory.error());
    auto control = std::static_pointer_cast<shim::Control>(*memory);
    if (control->version != shim::kControlVersion)
      return fail("process {} has the verbs shim of another release", pid);
    if (control->owner == innermost_pid(pid)) return control;
  }
  return nullptr;
}

Op switch_shim_on_op(const Fault& fault, const Facts& facts, shim::Harm harm) {
  return {"rdma.shim-on",
          {facts["processes"], facts.scratch(), duration_argument(fault.duration), fault.text("path"),
           harm == shim::Harm::kFail ? "fail" : "delay",
           std::to_string(std::llround(fault.share("share") * shim::kWholeShare)),
           duration_argument(fault.length("delay"))}};
}

Op switch_shim_off_op(const Facts& facts) { return {"rdma.shim-off", {facts["processes"]}}; }

std::vector<OpKind> control_ops() {
  return {{"rdma.shim-on", switch_shim_on}, {"rdma.shim-off", switch_shim_off}};
}

}  // namespace backstay::chaos::rdma
