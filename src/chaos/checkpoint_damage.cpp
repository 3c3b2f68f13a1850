#include "chaos/checkpoint_damage.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/action.h"
#include "chaos/checkpoint_original.h"
#include "chaos/opt_in.h"
#include "chaos/recovery.h"
#include "chaos/volumes.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/files.h"

namespace backstay::chaos {
namespace {

constexpr std::uint64_t kMostDamagedBytes = 1 << 20;
constexpr std::uint64_t kLandmarkBytes = 64 << 10;

// The file's start, and what lies on each side of the damage. They tell it from a later checkpoint, which
// its inode and its times do not.
Result<std::string> read_landmarks(const FileInPlace& file, const KeptOriginal& kept) {
  const std::uint64_t before = std::min(kept.offset, kLandmarkBytes);
  const std::uint64_t end = kept.offset + kept.bytes.size();
  const std::uint64_t after = std::min(kept.file.size_bytes - end, kLandmarkBytes);
  std::string landmarks;
  for (const auto& part :
       {file.read(0, before), file.read(kept.offset - before, before), file.read(end, after)}) {
    if (!part) return part;
    landmarks += *part;
  }
  return landmarks;
}

// The file "landmarks" is written before this. While the file "damaged" is beside them, no change of ours is
// half done.
Result<void> keep_original(const KeptOriginal& kept, const std::string& scratch) {
  return write_durably(scratch + "/original", original_text(kept), Readers::kOwnerOnly);
}

Result<KeptOriginal> read_original(const std::string& scratch) {
  const auto text = read_file(scratch + "/original");
  if (!text) return fail(text.error());
  if (auto kept = parse_original(*text)) return std::move(*kept);
  return fail("{}/original: is damaged, or of a later release", scratch);
}

// A writer that went on after a cut has left a hole there.
bool is_whole_damage(const KeptOriginal& kept, const std::string& now) {
  return now == kept.damaged_bytes() ||
         (kept.how == "truncate" && now == std::string(kept.bytes.size(), '\0'));
}

bool is_half_done_damage(const KeptOriginal& kept, const std::string& now) {
  if (kept.how == "truncate") return kept.bytes.starts_with(now);
  const std::string damaged = kept.damaged_bytes();
  if (now.size() != damaged.size()) return false;
  for (std::size_t at = 0; at < now.size(); ++at)
    if (now[at] != damaged[at] && now[at] != kept.bytes[at]) return false;
  return true;
}

Result<bool> holds_our_damage(const KeptOriginal& kept, const StoredFile& file, const std::string& scratch) {
  const auto opened = FileInPlace::open_to_read(file);
  if (!opened) return fail(opened.error());
  const auto now = opened->read(kept.offset, kept.bytes.size());
  const auto landmarks = read_landmarks(*opened, kept);
  const auto landmarks_then = read_file(scratch + "/landmarks");
  for (const auto* bytes : {&now, &landmarks, &landmarks_then})
    if (!*bytes) return fail(bytes->error());
  if (*landmarks != *landmarks_then) return false;
  return is_whole_damage(kept, *now) ||
         (!path_exists(scratch + "/damaged") && is_half_done_damage(kept, *now));
}

// Gives whether it was the damaged file.
Result<bool> put_original_back(const KeptOriginal& kept, const StoredFile& file, const std::string& scratch) {
  if (auto is_ours = holds_our_damage(kept, file, scratch); !is_ours || !*is_ours) return is_ours;
  const auto opened = FileInPlace::open(file);
  if (!opened) return fail(opened.error());
  const bool was_touched = path_exists(scratch + "/damaged") && file.modified_ns != kept.file.modified_ns;
  return carry_out(remove_op(scratch + "/damaged"))
      .and_then([&] { return opened->write(kept.offset, kept.bytes); })
      .and_then([&] { return opened->settle(was_touched ? file : kept.file); })
      .map([] { return true; });
}

// By its path, since a remount may change its inode; and by its inode, since a job may set it aside.
Result<void> find_and_repair(const KeptOriginal& kept, const std::string& folder, const std::string& scratch,
                             std::string_view mount) {
  if (const auto file = stored_file_at(kept.file.path))
    if (const auto put = put_original_back(kept, *file, scratch); !put || *put) return put.map([](bool) {});
  if (!is_folder(folder)) return check_volume_is_back(folder, mount);
  const auto files = stored_files_under(folder);
  if (!files) return fail(files.error());
  for (const StoredFile& file : *files) {
    if (file.inode != kept.file.inode && file.path != kept.file.path) continue;
    if (const auto put = put_original_back(kept, file, scratch); !put || *put) return put.map([](bool) {});
  }
  return check_volume_is_back(folder, mount);
}

Result<void> check_unchanged(const StoredFile& file) {
  const auto now = stored_file_at(file.path);
  if (now && now->inode == file.inode && now->size_bytes == file.size_bytes &&
      now->modified_ns == file.modified_ns)
    return {};
  return fail("{}: is being rewritten", file.path);
}

Result<void> do_damage(const FileInPlace& file, const KeptOriginal& kept, const std::string& scratch) {
  // Keeping the original took a while. With none kept, the undo leaves the file alone.
  if (auto same = check_unchanged(kept.file); !same)
    return carry_out(remove_op(scratch + "/original")).and_then([&] { return same; });
  return (kept.how == "truncate" ? file.cut_to(kept.offset) : file.write(kept.offset, kept.damaged_bytes()))
      .and_then([&] { return file.settle(kept.file); })
      .and_then([&] { return write_durably(scratch + "/damaged", ""); });
}

}  // namespace

Result<void> damage_file(const StoredFile& file, std::string_view how, const std::string& scratch) {
  const auto opened = FileInPlace::open(file);
  if (!opened) return fail(opened.error());
  const std::uint64_t size = how == "flip" ? 1 : std::min((file.size_bytes + 1) / 2, kMostDamagedBytes);
  KeptOriginal kept{.how = std::string(how), .file = file};
  kept.offset = how == "truncate" ? file.size_bytes - size : (file.size_bytes - size) / 2;
  const auto bytes = opened->read(kept.offset, size);
  if (!bytes) return fail(bytes.error());
  if (bytes->size() != size) return fail("{}: is being rewritten", file.path);
  kept.bytes = *bytes;
  if (kept.damaged_bytes() == kept.bytes) return fail("{}: its middle is already zero; try flip", file.path);
  return read_landmarks(*opened, kept)
      .and_then([&](const std::string& landmarks) {
        return write_durably(scratch + "/landmarks", landmarks, Readers::kOwnerOnly);
      })
      .and_then([&] { return keep_original(kept, scratch); })
      .and_then([&] { return do_damage(*opened, kept, scratch); });
}

Result<void> repair_file(const std::string& folder, const std::string& scratch, std::string_view mount) {
  if (!path_exists(scratch + "/original")) return {};
  return read_original(scratch)
      .and_then([&](const KeptOriginal& kept) { return find_and_repair(kept, folder, scratch, mount); })
      .and_then([&] { return carry_out(remove_op(scratch + "/original")); });
}

Result<void> check_volume_is_back(const std::string& folder, std::string_view mount) {
  // A bare mount point may have opted in through a folder above it. The first look may mount the volume.
  if (check_folder_opted_in(folder) &&
      (mount.empty() || mount_holding(own_mountinfo(SystemFiles()), folder).point == mount))
    return {};
  return fail(
      "{}: is not the folder that it was; is {} mounted? If it is gone for good, remove the run's folder in "
      "{}, with any original that it keeps",
      folder, mount.empty() ? "it" : mount, active_folder());
}

Result<std::string> damaged_path(const std::string& scratch) {
  return read_original(scratch).map([](const KeptOriginal& kept) { return kept.file.path; });
}

}  // namespace backstay::chaos
