#include <algorithm>

#include "base/text.h"
#include "chaos/checkpoint_kinds.h"
#include "chaos/process_files.h"
#include "chaos/processes.h"
#include "chaos/tally.h"
#include "chaos/workload_kinds.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/stored_file.h"
#include "os/system_files.h"

namespace backstay::chaos {
namespace {

constexpr Duration kBetweenLooksForWrites = std::chrono::milliseconds(1);
constexpr Duration kBetweenLooksForWriters = std::chrono::milliseconds(200);
// A thread inside a long write does not stop until that is done, but neither can it close the file.
constexpr Duration kWriterStopsWithin = std::chrono::milliseconds(10);

struct WriteHunt {
  std::string folder;
  std::string pattern;
  std::uint64_t min_size_bytes = 0;
  std::string scratch;
};

std::optional<StoredFile> file_being_written(int pid, const WriteHunt& hunt) {
  const SystemFiles system;
  for (const OpenFile& open : open_files_of(system, pid)) {
    if (open.number == "1" || open.number == "2") continue;  // the job's output may lie in the folder too
    if (!open.link.starts_with(hunt.folder + '/') || !file_name_fits(open.link, hunt.pattern)) continue;
    auto file = stored_file_at(open.link);
    if (!file || file->size_bytes < hunt.min_size_bytes) continue;
    // Logs are opened to append.
    if (const OpenMode mode = open_mode_of(system, pid, open); mode.writes && !mode.appends) return file;
  }
  return std::nullopt;
}

// It is stopped first, so that it is killed only if it has not closed the file after all.
Result<bool> kill_if_writing(const JobProcess& process, const WriteHunt& hunt) {
  if (!file_being_written(process.pid, hunt) || count_stopped(process.id) > 0) return false;
  const std::string note = hunt.scratch + "/stopped";
  const auto stopped =
      write_file(note, process.id).and_then([&] { return carry_out(signal_op("STOP", process.id)); });
  if (!stopped) return fail(stopped.error());
  count_stopped(process.id, kWriterStopsWithin);
  const auto file = still_running(process.id).empty() ? std::nullopt : file_being_written(process.pid, hunt);
  if (auto sent = carry_out(signal_op(file ? "KILL" : "CONT", process.id)); !sent) return fail(sent.error());
  if (!file) return write_file(note, "").map([] { return false; });
  const std::string detail = fmt::format("Process {} had {} open, at {} bytes.", process.pid, file->path,
                                         with_commas(file->size_bytes));
  return write_tally(hunt.scratch, 1, detail).map([] { return true; });
}

Fault fault_aimed_at(std::span<const std::string> words) {
  Fault fault;
  fault.workload = {.started_as = words[0],
                    .pid_file = words[1],
                    .command = words[2],
                    .slurm_job = words[3],
                    .pod = words[4]};
  if (const auto rank = parse_u64(words[5])) fault.workload.rank = static_cast<unsigned>(*rank);
  return fault;
}

// FOLDER PATTERN MIN_SIZE SCRATCH, and the workload. That is sought anew, since a writer may be started for
// each save.
Result<void> run_kill_writer(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 10); !given) return given;
  const WriteHunt hunt{arguments[0], arguments[1], parse_u64(arguments[2]).value_or(0), arguments[3]};
  const Fault fault = fault_aimed_at(arguments.subspan(4));
  while (!interrupted()) {
    const auto found = find_workload(fault);
    const std::string trouble = found ? "" : fmt::format("In the end {}.", found.error().message);
    if (auto told = write_tally(hunt.scratch, 0, trouble); !told) return told;
    const auto processes = found.value_or(std::vector<JobProcess>{});
    for (const Deadline stale(kBetweenLooksForWriters); !stale.passed(); pause_for(kBetweenLooksForWrites)) {
      for (const JobProcess& process : processes)
        if (const auto killed = kill_if_writing(process, hunt); !killed || *killed)
          return killed.map([](bool) {});
    }
  }
  return {};
}

// SCRATCH
Result<void> run_wake_writer(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 1); !given) return given;
  const std::string id = read_file(arguments[0] + "/stopped").value_or("");
  return id.empty() ? Result<void>() : carry_out(signal_op("CONT", id));
}

Result<void> look_for_writers(const Fault& fault, Survey& survey) {
  if (auto seen = look_at_checkpoint_folder(fault, survey); !seen) return seen;
  return find_workload(fault).map([&](const std::vector<JobProcess>&) { survey.processes = 1; });
}

std::vector<Action> kill_writer_actions(const Fault& fault, const Facts& facts) {
  const Workload& job = fault.workload;
  const std::string folder = checkpoint_folder(fault, facts);
  return {{.says = fmt::format("kill the job's first process that is seen writing a file in {}", folder),
           .op = {"checkpoint.kill",
                  {folder, fault.text("files"), std::to_string(fault.bytes("min_size")), facts.scratch(),
                   job.started_as, job.pid_file, job.command, job.slurm_job, job.pod,
                   job.rank ? std::to_string(*job.rank) : ""}},
           .undo_says = "stop watching; what was half written stays, for the job to deal with",
           .undo = {{"checkpoint.wake", {facts.scratch()}}},
           .in_background = true}};
}

}  // namespace

Family checkpoint_kill() {
  const FaultKind kind{.name = "checkpoint.kill",
                       .summary = "Kill the writer of a checkpoint in mid-write",
                       .caveat = "The job must save within the duration.",
                       .parameters = {files_parameter(), min_size_parameter()},
                       .needs_workload = true,
                       .look = look_for_writers,
                       .actions = kill_writer_actions,
                       .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
                         return read_tally(facts, "writes cut");
                       }};
  return {.kinds = {kind},
          .ops = {{"checkpoint.kill", run_kill_writer}, {"checkpoint.wake", run_wake_writer}}};
}

}  // namespace backstay::chaos
