#include <algorithm>

#include "chaos/processes.h"
#include "chaos/workload_kinds.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/process_table.h"

namespace backstay::chaos {
namespace {

bool is_stopped_process(int pid) {
  const auto entry = process_entry(pid);
  return entry && entry->is_stopped;
}

}  // namespace

std::size_t count_stopped(std::string_view ids, Duration patience) {
  for (const Deadline deadline(patience);; pause_for(std::chrono::milliseconds(1))) {
    const auto running = still_running(ids);
    const auto stopped = static_cast<std::size_t>(std::ranges::count_if(running, is_stopped_process));
    if (stopped == running.size() || deadline.passed()) return stopped;
  }
}

Result<void> aim_at_ranks(const Fault& fault, Survey& survey) {
  const auto found = find_workload(fault);
  if (!found) return fail(found.error());
  const auto aimed_at = fault.flag("children") ? *found : main_processes(*found);
  for (const JobProcess& process : aimed_at) {
    // An undo would wake it, and that is not how it was.
    if (is_stopped_process(process.pid))
      return fail("process {} ({}) is already stopped", process.pid, process.command);
  }
  aim_at(aimed_at, survey);
  return {};
}

std::string aimed_at_text(const Fault& fault, const Facts& facts) {
  const auto& rank = fault.workload.rank;
  return fmt::format("{} ({})", rank ? fmt::format("rank {}", *rank) : "the job", facts["processes"]);
}

Action kill_ranks_action(const Fault& fault, const Facts& facts) {
  const std::string signal = fault.has("signal") ? fault.text("signal") : "KILL";
  return {.says = fmt::format("send SIG{} to {}", signal, aimed_at_text(fault, facts)),
          .op = {"workload.kill", {signal, facts["processes"], facts.scratch()}},
          .undo_says = "none: it is for the job to recover"};
}

}  // namespace backstay::chaos
