#include "os/disk.h"

#include <random>

namespace backstay {
namespace {

Result<void> write_and_sync(Disk& disk, const std::string& path, std::string_view bytes) {
  const auto file = disk.create(path, bytes.size());
  if (!file) return fail(file.error());
  if (auto written = (*file)->write(0, bytes); !written) return written;
  return (*file)->sync();
}

}  // namespace

std::string folder_above(const std::string& path) {
  const auto last = path.find_last_not_of('/');
  if (last == std::string::npos) return path.empty() ? "." : "/";
  const auto slash = path.rfind('/', last);
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

Result<void> put_file(Disk& disk, const std::string& path, std::string_view bytes) {
  const std::string temporary = fmt::format("{}.{}.tmp", path, unique_word());
  const auto placed =
      write_and_sync(disk, temporary, bytes).and_then([&] { return disk.rename(temporary, path); });
  if (placed && *placed) return disk.sync_folder(folder_above(path));
  std::ignore = disk.remove(temporary);
  return placed ? fail("{}: its folder was moved or removed", path) : fail(placed.error());
}

Result<void> make_folders(Disk& disk, const std::string& path) {
  const auto there = disk.look(path);
  if (!there) return fail(there.error());
  if (*there) {
    if ((*there)->is_folder || disk.list(path).value_or(std::nullopt)) return {};  // a link to one will do
    return fail("{}: not a folder", path);
  }
  const std::string above = folder_above(path);
  if (above != path) {
    if (auto made = make_folders(disk, above); !made) return made;
  }
  if (const auto made = disk.make_folder(path); !made) return fail(made.error());
  return disk.sync_folder(above);
}

Result<void> remove_tree(Disk& disk, const std::string& path) {
  const auto facts = disk.look(path);
  if (!facts) return fail(facts.error());
  if (!*facts) return {};
  if ((*facts)->is_folder) {
    const auto names = disk.list(path);
    if (!names) return fail(names.error());
    for (const std::string& name : names->value_or(std::vector<std::string>())) {
      if (auto removed = remove_tree(disk, fmt::format("{}/{}", path, name)); !removed) return removed;
    }
  }
  return disk.remove(path);
}

std::string unique_word() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace backstay
