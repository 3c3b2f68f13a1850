#include <cerrno>

#include "chaos/checkpoint_kinds.h"
#include "chaos/tally.h"
#include "os/failing_mount.h"
#include "os/file_status.h"
#include "os/folder_watch.h"
#include "os/interrupt.h"
#include "os/open_gate.h"

namespace backstay::chaos {
namespace {

// FOLDER DELAY SCRATCH
Result<void> run_delay_opens(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  auto gate = OpenGate::create(argument_duration(arguments[1]));
  if (!gate) return fail(gate.error());
  if (auto added = gate->add_folder(arguments[0]); !added) return added;
  auto watch = FolderWatch::start(arguments[0]);
  if (!watch) return fail(watch.error());
  for (std::uint64_t total = 0; !interrupted();) {
    for (const auto& [kind, path] : watch->events(gate->patience(), gate->descriptor())) {
      if (kind != FileEvent::Kind::kNewFolder) continue;
      [[maybe_unused]] const auto added = gate->add_folder(path);  // it may have been renamed by now
    }
    const std::uint64_t held = gate->serve();
    if (held == 0) continue;
    total += held;
    if (auto written = write_tally(arguments[2], total); !written) return written;
  }
  return {};
}

std::string obstacle_to_slow_storage() {
  if (std::string lacks = lacking(true, {}); !lacks.empty()) return lacks;
  const auto gate = OpenGate::create({});
  return gate ? "" : "needs " + gate.error().message;
}

std::vector<Action> slow_storage_actions(const Fault& fault, const Facts& facts) {
  const std::string folder = checkpoint_folder(fault, facts);
  return {{.says = fmt::format("make each open of a file in {} wait for {}", folder, fault.text("delay")),
           .op = {"checkpoint.slow", {folder, duration_argument(fault.length("delay")), facts.scratch()}},
           .undo_says = "stop that, which lets all that wait go on",
           .in_background = true}};
}

Result<void> check_storage_delay(const Fault& fault) {
  if (fault.length("delay") < std::chrono::milliseconds(1)) return fail("delay: must be at least 1ms");
  return {};
}

// FOLDER NAME ERROR SCRATCH
Result<void> run_cut_storage(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 4); !given) return given;
  auto mount = FailingMount::over(arguments[0], arguments[1], arguments[2] == "ESTALE" ? ESTALE : EIO);
  if (!mount) return fail(mount.error());
  for (std::uint64_t total = 0; !interrupted();) {
    const auto refused = mount->serve(std::chrono::milliseconds(200));
    if (!refused) return fail(refused.error());
    if (!*refused) continue;
    if (auto written = write_tally(arguments[3], ++total); !written) return written;
  }
  return {};
}

// FOLDER NAME
Result<void> run_uncut_storage(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2); !given) return given;
  return remove_failing_mount(arguments[0], arguments[1]);
}

std::string obstacle_to_cut_storage() {
  return path_exists("/dev/fuse") ? lacking(true, {}) : "needs /dev/fuse";
}

std::vector<Action> cut_storage_actions(const Fault& fault, const Facts& facts) {
  const std::string folder = checkpoint_folder(fault, facts);
  const std::string name = "backstay-chaos-" + facts.id();
  return {{.says = fmt::format("mount over {} a file system that answers {}", folder, fault.text("error")),
           .op = {"checkpoint.cut", {folder, name, fault.text("error"), facts.scratch()}},
           .undo_says = "unmount it",
           .undo = {{"checkpoint.uncut", {folder, name}}},
           .in_background = true}};
}

}  // namespace

Family checkpoint_storage() {
  const FaultKind slow{
      .name = "checkpoint.slow",
      .summary = "Make the checkpoints' storage slow to answer",
      .caveat = "It delays opens on this node. Reads and writes of an open file keep their speed.",
      .parameters = {{"delay", Parameter::Type::kDuration, "How long each open waits", "5s"}},
      .check = check_storage_delay,
      .obstacle = obstacle_to_slow_storage,
      .look = look_at_shared_folder,
      .actions = slow_storage_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "opens delayed");
      }};
  const FaultKind cut{
      .name = "checkpoint.cut",
      .summary = "Cut this node off from the checkpoints' storage",
      .caveat =
          "Files that are already open go on working, as do mounts in containers that ours does not reach.",
      .parameters = {{.name = "error",
                      .help = "What each call gets",
                      .otherwise = "EIO",
                      .choices = {"EIO", "ESTALE"}}},
      .obstacle = obstacle_to_cut_storage,
      .look = look_at_shared_folder,
      .actions = cut_storage_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "calls failed");
      }};
  return {.kinds = {slow, cut},
          .ops = {{"checkpoint.slow", run_delay_opens},
                  {"checkpoint.cut", run_cut_storage},
                  {"checkpoint.uncut", run_uncut_storage}}};
}

}  // namespace backstay::chaos
