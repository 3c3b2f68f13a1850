#include <algorithm>

#include "base/text.h"
#include "chaos/checkpoint_damage.h"
#include "chaos/checkpoint_kinds.h"
#include "chaos/tally.h"
#include "chaos/workload_kinds.h"
#include "os/folder_watch.h"
#include "os/interrupt.h"

namespace backstay::chaos {
namespace {

// No job loads what is hidden, or still being written.
bool is_unfinished_name(std::string_view name) {
  return name.starts_with('.') || name.starts_with("tmp") || contains(name, ".tmp") ||
         contains(name, ".partial") || name.ends_with("-tmp");
}

Result<StoredFile> newest_checkpoint_file(const std::string& folder, const std::string& pattern,
                                          std::uint64_t min_size_bytes) {
  auto files = stored_files_under(folder);
  if (!files) return fail(files.error());
  std::erase_if(*files, [&](const StoredFile& file) {
    return file.size_bytes < std::max<std::uint64_t>(min_size_bytes, 1) ||
           !file_name_fits(file.path, pattern) ||
           std::ranges::any_of(split(std::string_view(file.path).substr(folder.size()), '/'),
                               is_unfinished_name);
  });
  std::ranges::sort(*files, std::greater(),
                    [](const StoredFile& file) { return std::tie(file.modified_ns, file.path); });
  if (const auto newest = std::ranges::find_if_not(*files, is_open_for_writing); newest != files->end())
    return *newest;
  return fail("{}: has no finished file of {} bytes or more that fits {}", folder,
              with_commas(min_size_bytes), pattern);
}

// FOLDER PATTERN MIN_SIZE HOW SCRATCH. The file is chosen only now, since the job has saved on since the
// look.
Result<void> run_corrupt_newest(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 5); !given) return given;
  return newest_checkpoint_file(arguments[0], arguments[1], parse_u64(arguments[2]).value_or(0))
      .and_then([&](const StoredFile& file) { return damage_file(file, arguments[3], arguments[4]); });
}

// FOLDER SCRATCH [MOUNT]
Result<void> run_repair_file(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2, 1); !given) return given;
  return repair_file(arguments[0], arguments[1], optional_argument(arguments, 2));
}

// It counts closes and not reads, which a file that is mapped never has.
Result<void> count_reads_of(const std::string& path, FolderWatch& watch, const std::string& scratch) {
  for (std::uint64_t reads = 0; !interrupted();) {
    for (const FileEvent& event : watch.events(std::chrono::milliseconds(200))) {
      if (event.kind == FileEvent::Kind::kWritten) return {};  // it is no longer what we damaged
      if (event.kind != FileEvent::Kind::kRead) continue;
      if (auto written = write_tally(scratch, ++reads, fmt::format("The file is {}.", path)); !written)
        return written;
    }
  }
  return {};
}

// SCRATCH PROCESSES. Those are killed once the watch has begun, so that no read is missed.
Result<void> run_watch_damaged_file(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2); !given) return given;
  const auto path = damaged_path(arguments[0]);
  if (!path) return fail(path.error());
  auto watch = FolderWatch::start(*path);
  if (!watch) return fail(watch.error());
  if (auto written = write_tally(arguments[0], 0, fmt::format("Nothing here read {}.", *path)); !written)
    return written;
  if (!arguments[1].empty())
    if (auto sent = carry_out(signal_op("KILL", arguments[1])); !sent) return sent;
  return count_reads_of(*path, *watch, arguments[0]);
}

Result<void> check_corrupt_has_workload(const Fault& fault) {
  if (fault.flag("kill") && !fault.workload.is_given()) return fail("kill: needs a workload");
  return {};
}

Result<void> look_for_newest_checkpoint(const Fault& fault, Survey& survey) {
  if (fault.flag("kill"))
    if (auto aimed = aim_at_ranks(fault, survey); !aimed) return aimed;
  if (auto seen = look_at_shared_folder(fault, survey); !seen) return seen;
  return newest_checkpoint_file(survey.facts["folder"], fault.text("files"), fault.bytes("min_size"))
      .map([](const StoredFile&) {});
}

std::vector<Action> corrupt_checkpoint_actions(const Fault& fault, const Facts& facts) {
  const std::string folder = checkpoint_folder(fault, facts);
  const std::string victims = fault.flag("kill") ? facts["processes"] : "";
  std::vector<Action> actions;
  if (fault.flag("kill"))
    actions.push_back({.says = fmt::format("stop {}, so that it saves no more", aimed_at_text(fault, facts)),
                       .op = signal_op("STOP", victims),
                       .undo_says = "let it go on, if it lives",
                       .undo = {signal_op("CONT", victims)}});
  actions.push_back({.says = fmt::format("damage the newest file in {} ({}), keeping what it held", folder,
                                         fault.text("how")),
                     .op = {"checkpoint.corrupt",
                            {folder, fault.text("files"), std::to_string(fault.bytes("min_size")),
                             fault.text("how"), facts.scratch()}},
                     .undo_says = "put that back, unless the file has been rewritten or removed",
                     .undo = {{"checkpoint.repair", {folder, facts.scratch(), facts["mount"]}}},
                     .outlasts_reboot = true});
  actions.push_back({.says = fault.flag("kill") ? "kill what was stopped, and watch for reads of the file"
                                                : "watch for reads of the file",
                     .op = {"checkpoint.watch-reads", {facts.scratch(), victims}},
                     .undo_says = "stop watching",
                     .in_background = true});
  return actions;
}

}  // namespace

Family checkpoint_corrupt() {
  const FaultKind kind{
      .name = "checkpoint.corrupt",
      .summary = "Damage a file of the newest checkpoint",
      .caveat = "The job must load it within the duration. Only this node's reads are counted.",
      .parameters = {{.name = "how",
                      .help =
                          "Flip one bit in its middle, zero up to 1 MiB there, or cut as much off its end",
                      .otherwise = "flip",
                      .choices = {"flip", "zero", "truncate"}},
                     {"kill", Parameter::Type::kFlag, "Then kill the rank, so that the job must load it",
                      "false"},
                     files_parameter(),
                     min_size_parameter()},
      .check = check_corrupt_has_workload,
      .look = look_for_newest_checkpoint,
      .actions = corrupt_checkpoint_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "reads of the damaged file");
      }};
  return {.kinds = {kind},
          .ops = {{"checkpoint.corrupt", run_corrupt_newest},
                  {"checkpoint.repair", run_repair_file},
                  {"checkpoint.watch-reads", run_watch_damaged_file}}};
}

}  // namespace backstay::chaos
