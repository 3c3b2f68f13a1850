#include "chaos/checkpoint_damage.h"

#include <algorithm>

#include "base/text.h"
#include "chaos/action.h"
#include "chaos/opt_in.h"
#include "os/durable_file.h"
#include "os/file_status.h"
#include "os/files.h"

namespace backstay::chaos {
namespace {

constexpr std::uint64_t kMostDamagedBytes = 1 << 20;

// The file "original" is a line "1 HOW INODE SIZE ACCESSED_NS MODIFIED_NS OFFSET", the path, a NUL, and the
// bytes. While the file "damaged" is beside it, no change of ours is half done.
struct KeptOriginal {
  std::string how;
  StoredFile file;
  std::uint64_t offset = 0;
  std::string bytes;

  std::string damaged_bytes() const {
    if (how == "truncate") return "";
    std::string changed(how == "zero" ? bytes.size() : 1, '\0');
    if (how == "flip" && !bytes.empty()) changed[0] = static_cast<char>(bytes[0] ^ 0x40);
    return changed;
  }
  StoredFile damaged_file() const {
    StoredFile damaged = file;
    if (how == "truncate") damaged.size_bytes = offset;
    return damaged;
  }
};

Result<void> keep_original(const KeptOriginal& kept, const std::string& scratch) {
  const StoredFile& file = kept.file;
  return write_durably(
      scratch + "/original",
      fmt::format("1 {} {} {} {} {} {}\n{}{}{}", kept.how, file.inode, file.size_bytes,
                  static_cast<std::uint64_t>(file.accessed_ns), static_cast<std::uint64_t>(file.modified_ns),
                  kept.offset, file.path, '\0', kept.bytes),
      Readers::kOwnerOnly);
}

Result<KeptOriginal> read_original(const std::string& scratch) {
  const auto text = read_file(scratch + "/original");
  if (!text) return fail(text.error());
  const std::size_t line_end = text->find('\n');
  const std::size_t path_end = text->find('\0');
  const auto words = split(std::string_view(*text).substr(0, line_end), ' ');
  std::vector<std::uint64_t> numbers;
  for (const auto word : words)
    if (const auto number = parse_u64(word)) numbers.push_back(*number);
  if (words.size() != 7 || numbers.size() != 6 || numbers[0] != 1 || path_end == std::string::npos ||
      path_end < line_end)
    return fail("{}/original: is damaged, or of a later release", scratch);
  return KeptOriginal{.how = std::string(words[1]),
                      .file = {.path = text->substr(line_end + 1, path_end - line_end - 1),
                               .inode = numbers[1],
                               .size_bytes = numbers[2],
                               .accessed_ns = static_cast<std::int64_t>(numbers[3]),
                               .modified_ns = static_cast<std::int64_t>(numbers[4])},
                      .offset = numbers[5],
                      .bytes = text->substr(path_end + 1)};
}

// A job may set a bad checkpoint aside under another name.
Result<std::optional<StoredFile>> find_damaged_file(const KeptOriginal& kept, const std::string& folder) {
  const auto is_it = [&](const StoredFile& file) { return file.inode == kept.file.inode; };
  if (auto file = stored_file_at(kept.file.path); file && is_it(*file)) return file;
  const auto files = stored_files_under(folder);
  if (!files) return fail(files.error());
  if (const auto found = std::ranges::find_if(*files, is_it); found != files->end()) return *found;
  // After a reboot the volume may not be mounted yet, and then the original must be kept for a later try.
  if (!check_folder_opted_in(folder))
    return fail("{}: is not the folder that it was; is it mounted?", folder);
  return std::nullopt;
}

// For when a change of ours was cut short, so that the file's time says nothing.
bool holds_half_done_change(const KeptOriginal& kept, const StoredFile& file, const std::string& now) {
  if (kept.how == "truncate")
    return file.size_bytes >= kept.offset && file.size_bytes <= kept.file.size_bytes &&
           kept.bytes.starts_with(now);
  const std::string damaged = kept.damaged_bytes();
  if (file.size_bytes != kept.file.size_bytes || now.size() != damaged.size()) return false;
  for (std::size_t at = 0; at < now.size(); ++at)
    if (now[at] != damaged[at] && now[at] != kept.bytes[at]) return false;
  return true;
}

Result<void> put_original_back(const KeptOriginal& kept, const StoredFile& file, const std::string& scratch) {
  const bool is_settled = path_exists(scratch + "/damaged");
  if (is_settled &&
      (file.modified_ns != kept.file.modified_ns || file.size_bytes != kept.damaged_file().size_bytes))
    return {};
  const auto opened = FileInPlace::open(file);
  if (!opened) return fail(opened.error());
  const auto now = opened->read(kept.offset, kept.bytes.size());
  if (!now) return fail(now.error());
  if (!holds_half_done_change(kept, file, *now)) return {};
  if (auto removed = carry_out(remove_op(scratch + "/damaged")); !removed) return removed;
  return opened->patch(kept.offset, kept.bytes, kept.file);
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
  return keep_original(kept, scratch)
      .and_then([&] { return opened->patch(kept.offset, kept.damaged_bytes(), kept.damaged_file()); })
      .and_then([&] { return write_durably(scratch + "/damaged", ""); });
}

Result<void> repair_file(const std::string& folder, const std::string& scratch) {
  if (!path_exists(scratch + "/original")) return {};
  const auto kept = read_original(scratch);
  if (!kept) return fail(kept.error());
  const auto found = find_damaged_file(*kept, folder);
  if (!found) return fail(found.error());
  if (const auto& file = *found)
    if (auto put = put_original_back(*kept, *file, scratch); !put) return put;
  return carry_out(remove_op(scratch + "/original"));
}

Result<std::string> damaged_path(const std::string& scratch) {
  return read_original(scratch).map([](const KeptOriginal& kept) { return kept.file.path; });
}

}  // namespace backstay::chaos
