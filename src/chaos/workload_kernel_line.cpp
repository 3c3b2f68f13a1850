#include <algorithm>

#include "base/pci.h"
#include "base/text.h"
#include "chaos/tally.h"
#include "chaos/workload_kinds.h"
#include "os/file_identity.h"
#include "os/files.h"
#include "os/log_line.h"
#include "os/system_files.h"

namespace backstay::chaos {
namespace {

constexpr std::string_view kKernelLogDevice = "/dev/kmsg";
// The kernel refuses a record of about 1,000 bytes, and our mark must fit too.
constexpr std::size_t kLongestKernelLine = 900;

Result<void> check_own_kernel_line(const std::string& line) {
  if (trim(line).empty() || line.size() > kLongestKernelLine)
    return fail("line: must have from 1 to {} bytes", kLongestKernelLine);
  // What followed a line break would lack the mark.
  if (line.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos)
    return fail("line: must be one line");
  return {};
}

Result<void> check_kernel_line(const Fault& fault) {
  if (fault.has("xid") == fault.has("line")) return fail("needs either xid or line");
  if (fault.has("xid") != fault.has("gpu")) return fail("xid and gpu go together");
  if (fault.flag("kill") && !fault.workload.is_given()) return fail("kill: needs a workload");
  if (fault.has("line")) return check_own_kernel_line(fault.text("line"));
  if (parse_u64(fault.text("gpu")) || parse_pci_address(fault.text("gpu"))) return {};
  return fail("gpu: expected an index or a PCI address such as 0000:9b:00, found \"{}\"", fault.text("gpu"));
}

// An index counts in the order of the bus, as nvidia-smi does.
Result<std::string> xid_address(const std::string& gpu) {
  auto address = parse_pci_address(gpu);
  if (const auto index = parse_u64(gpu)) {
    auto names = SystemFiles().list("/proc/driver/nvidia/gpus");
    std::ranges::sort(names);
    address = *index < names.size() ? parse_pci_address(names[*index]) : std::nullopt;
  }
  if (!address) return fail("this node has no GPU {}; give a PCI address", gpu);
  address->domain = address->domain.value_or(0);
  return to_string(*address);
}

Result<void> look_at_kernel_log(const Fault& fault, Survey& survey) {
  const std::string log = fault.text("log");
  if (auto writable = check_writable(log); !writable) return writable;
  if (log != kKernelLogDevice && !identity_of(log))
    return fail("{}: is neither {} nor a regular file", log, kKernelLogDevice);
  if (fault.flag("kill"))
    if (auto aimed = aim_at_ranks(fault, survey); !aimed) return aimed;
  survey.targets.push_back("log " + log);
  if (!fault.has("gpu")) return {};
  return xid_address(fault.text("gpu")).map([&](const std::string& address) {
    survey.facts.known["gpu"] = address;
    survey.components.push_back(address);
  });
}

std::string marked_kernel_line(const Fault& fault, const Facts& facts) {
  const std::string text =
      fault.has("line")
          ? fault.text("line")
          : fmt::format("NVRM: Xid (PCI:{}): {}, pid='<unknown>', name=<unknown>,{}", facts["gpu"],
                        fault.count("xid"), fault.count("xid") == 79 ? " GPU has fallen off the bus." : "");
  return fmt::format("{} [injected by backstay chaos {}]", text, facts.id());
}

// LOG LINE SCRATCH
Result<void> run_write_kernel_line(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  const std::string& log = arguments[0];
  const std::string& line = arguments[1];
  const bool is_kernels = log == kKernelLogDevice;
  if (auto written = append_log_line(log, (is_kernels ? "<4>" : "") + line); !written) return written;
  if (!is_kernels) return write_tally(arguments[2], 1);
  // With printk.devkmsg=off the write succeeds, and the line is dropped.
  const auto logged = read_file(log);
  if (!logged)
    return write_tally(arguments[2], 0, fmt::format("It cannot be read back: {}.", logged.error().message));
  if (contains(*logged, line.substr(line.rfind('[') + 1))) return write_tally(arguments[2], 1);
  return write_tally(arguments[2], 0, "The kernel dropped the line; see the sysctl kernel.printk_devkmsg.");
}

std::vector<Action> kernel_line_actions(const Fault& fault, const Facts& facts) {
  const std::string line = marked_kernel_line(fault, facts);
  std::vector<Action> actions{{.says = fmt::format("write to {}: {}", fault.text("log"), line),
                               .op = {"workload.kernel-line", {fault.text("log"), line, facts.scratch()}},
                               .undo_says = "none: the line stays, and says that it was injected"}};
  if (fault.flag("kill")) actions.push_back(kill_ranks_action(fault, facts));
  return actions;
}

}  // namespace

Family workload_kernel_line() {
  using Type = Parameter::Type;
  const FaultKind kind{
      .name = "workload.kernel-line",
      .summary = "Write an Xid or another line to the kernel's log",
      .nature = FaultKind::Nature::kSynthetic,
      .caveat =
          "Only readers of the log see it. NVML and DCGM do not, and the hardware is untouched. With kill: "
          "true, the kill is real.",
      .parameters = {{"xid", Type::kCount, "The number of an Xid"},
                     {"gpu", Type::kText, "The Xid's GPU: a PCI address or an index"},
                     {"line", Type::kText, "Any other line"},
                     {"log", Type::kPath, "Where to write it", kKernelLogDevice},
                     {"kill", Type::kFlag, "Then kill the workload's rank, as a real fault would", "false"}},
      .check = check_kernel_line,
      .look = look_at_kernel_log,
      .actions = kernel_line_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "lines logged");
      }};
  return {.kinds = {kind}, .ops = {{"workload.kernel-line", run_write_kernel_line}}};
}

}  // namespace backstay::chaos
