#include <set>

#include "base/sizes.h"
#include "base/text.h"
#include "chaos/checkpoint_damage.h"
#include "chaos/checkpoint_kinds.h"
#include "chaos/tally.h"
#include "chaos/volumes.h"
#include "os/folder_watch.h"
#include "os/host_calls.h"
#include "os/interrupt.h"
#include "os/stored_file.h"

namespace backstay::chaos {
namespace {

// With no room at all a save would fail at its mkdir, which nobody can see from outside.
constexpr std::uint64_t kRoomLeftBytes = 256 << 10;
constexpr std::uint64_t kFullBelowBytes = 64 << 10;
// For a writer to rename its file, or to remove it.
constexpr Duration kWriterSettlesWithin = std::chrono::milliseconds(50);

Result<std::uint64_t> free_room_at(const std::string& folder) {
  const FileSystemUse use = file_system_use(folder);
  if (use.error != 0) return fail("{}: {}", folder, std::generic_category().message(use.error));
  return use.free_bytes;
}

struct Filler {
  std::string folder;
  std::uint64_t most_bytes = 0;
  FileInPlace file;

  // Again and again, since a job frees room when it removes old checkpoints.
  Result<void> top_up() const {
    const auto room = free_room_at(folder);
    if (!room) return fail(room.error());
    if (*room <= kRoomLeftBytes || file.size() >= most_bytes) return {};
    // The file system needs some of the room for itself.
    for (auto more = std::min(*room - kRoomLeftBytes, most_bytes - file.size()); more > 0; more /= 2)
      if (const auto grown = file.grow(more); !grown || *grown) return grown.map([](bool) {});
    return {};
  }

  // Root can write on, into the blocks that are reserved for it.
  bool is_full_for(std::uint32_t user) const {
    if (free_room_at(folder).value_or(kFullBelowBytes) >= kFullBelowBytes) return false;
    if (user != 0) return true;
    const std::uint64_t before = file.size();
    const bool has_room = file.grow(kFullBelowBytes).value_or(true);
    return file.cut_to(before) && !has_room;
  }
};

// FOLDER FILLER MOST_BYTES
Result<Filler> open_filler(std::span<const std::string> arguments) {
  return FileInPlace::create(arguments[1]).map([&](FileInPlace file) {
    return Filler{arguments[0], parse_u64(arguments[2]).value_or(0), std::move(file)};
  });
}

Result<void> run_fill_volume(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 3); !given) return given;
  return open_filler(arguments).and_then([](const Filler& filler) { return filler.top_up(); });
}

// FOLDER FILLER [MOUNT]
Result<void> run_remove_filler(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 2, 1); !given) return given;
  if (!stored_file_at(arguments[1]))
    if (auto mounted = check_volume_is_back(arguments[0], optional_argument(arguments, 2)); !mounted)
      return mounted;
  return carry_out(remove_op(arguments[1]));
}

// A writer's error cannot be seen, but what it leaves can: no file, an empty one, or one that took the last
// room. A writer that renames its file has succeeded.
std::uint64_t count_failed_writes(FolderWatch& watch, const Filler& filler, const std::string& pattern) {
  auto events = watch.events(kWriterSettlesWithin);
  if (events.empty()) return 0;
  pause_for(kWriterSettlesWithin);
  for (FileEvent& later : watch.events({})) events.push_back(std::move(later));
  std::set<std::string> written;
  std::uint64_t failed = 0;
  for (const auto& [kind, path] : events) {
    if (kind == FileEvent::Kind::kWritten && file_name_fits(path, pattern)) written.insert(path);
    if (kind == FileEvent::Kind::kRenamed) written.erase(path);
    if (kind == FileEvent::Kind::kRemoved) failed += written.erase(path);
  }
  for (const std::string& path : written) {
    const auto file = stored_file_at(path);
    if (file && (file->size_bytes == 0 || filler.is_full_for(file->owner))) ++failed;
  }
  return failed;
}

// As run_fill_volume, then PATTERN SCRATCH.
Result<void> run_keep_volume_full(std::span<const std::string> arguments) {
  if (auto given = need_op_arguments(arguments, 5); !given) return given;
  const auto filler = open_filler(arguments);
  if (!filler) return fail(filler.error());
  auto watch = FolderWatch::start(filler->folder);
  if (!watch) return fail(watch.error());
  for (std::uint64_t total = 0; !interrupted();) {
    if (auto filled = filler->top_up(); !filled) return filled;
    const bool is_tight = free_room_at(filler->folder).value_or(0) <= 2 * kRoomLeftBytes;
    const std::uint64_t failed = count_failed_writes(*watch, *filler, arguments[3]);
    if (failed == 0 || !is_tight) continue;
    total += failed;
    if (auto written = write_tally(arguments[4], total); !written) return written;
  }
  return {};
}

bool share_a_volume(const std::string& one, const std::string& other) {
  if (device_holding(one) == device_holding(other)) return true;
  const std::string mounts = own_mountinfo(SystemFiles());
  const std::string device = mount_holding(mounts, one).device;
  return !device.empty() && device == mount_holding(mounts, other).device;
}

Result<void> look_at_volume_to_fill(const Fault& fault, Survey& survey) {
  if (auto seen = look_at_checkpoint_folder(fault, survey); !seen) return seen;
  const std::string folder = survey.facts["folder"];
  if (share_a_volume(folder, "/"))
    return fail("{}: lies on the root file system, which is never filled", folder);
  if (share_a_volume(folder, journal_place(survey.facts)))
    return fail("{}: shares its volume with the undo journal; set $BACKSTAY_CHAOS_STATE", folder);
  const auto room = free_room_at(folder);
  if (!room) return fail(room.error());
  if (*room > fault.bytes("max_size"))
    return fail("{}: has {} free, which is more than max_size, {}", folder, format_size(*room),
                fault.text("max_size"));
  survey.targets.push_back(fmt::format("volume {}", device_holding(folder)));
  return writers_to_volume_of(SystemFiles(), folder).and_then([&](const Users& writers) {
    return count_with_ranks(fault, writers, "the volume of " + folder, survey);
  });
}

std::vector<Action> fill_volume_actions(const Fault& fault, const Facts& facts) {
  const std::string folder = checkpoint_folder(fault, facts);
  const std::string filler = fmt::format("{}/.backstay-chaos-fill-{}", folder, facts.id());
  const std::string most = std::to_string(fault.bytes("max_size"));
  return {
      {.says = fmt::format("fill the volume of {} with a file of at most {}", folder, fault.text("max_size")),
       .op = {"checkpoint.fill", {folder, filler, most}},
       .undo_says = "remove that file",
       .undo = {{"checkpoint.unfill", {folder, filler, facts["mount"]}}},
       .outlasts_reboot = true},
      {.says = "keep it full, and watch for writes that fail",
       .op = {"checkpoint.keep-full", {folder, filler, most, fault.text("files"), facts.scratch()}},
       .undo_says = "stop that",
       .in_background = true}};
}

}  // namespace

Family checkpoint_fill() {
  const FaultKind kind{
      .name = "checkpoint.fill",
      .summary = "Fill the volume that holds the checkpoints",
      .caveat = "All who write to that volume find it full. Only this node's writes are counted.",
      .parameters = {{"max_size", Parameter::Type::kBytes, "The most that it may take", "",
                      Parameter::Need::kRequired},
                     files_parameter()},
      .look = look_at_volume_to_fill,
      .actions = fill_volume_actions,
      .hits = [](const Fault&, const Facts& facts) -> Result<Hits> {
        return read_tally(facts, "writes that met the full volume");
      }};
  return {.kinds = {kind},
          .ops = {{"checkpoint.fill", run_fill_volume},
                  {"checkpoint.unfill", run_remove_filler},
                  {"checkpoint.keep-full", run_keep_volume_full}}};
}

}  // namespace backstay::chaos
