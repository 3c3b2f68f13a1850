#include "collect/destination.h"

#include "os/file_status.h"
#include "os/owned_files.h"

namespace backstay {

namespace {

Result<void> pack(const std::string& folder, ArchiveWriter& archive) {
  const auto files = list_files(folder);
  if (!files) return fail(files.error());
  for (const std::string& path : files->paths) {
    if (auto added = archive.add_file(path.substr(folder.size() + 1), path); !added) return added;
  }
  return archive.finish();
}

}  // namespace

Result<Destination> Destination::open(const std::string& path) {
  const bool is_empty_folder =
      is_folder(path) && !is_tar_name(path) && matching_paths(as_pattern(path) + "/*").empty();
  if (path_exists(path) && !is_empty_folder)
    return fail("{} exists already; give --out a new name or an empty folder", path);
  if (path == "-" || path.ends_with(".zip") || path.ends_with(".xz") || path.ends_with(".bz2"))
    return fail("{}: a bundle is a folder, a .tar, a .tar.gz or a .tar.zst", path);
  Destination destination;
  destination.path_ = path;
  if (!is_tar_name(path)) {
    if (const auto usable = check_folder_can_be(path); !usable) return fail(usable.error());
    return destination;
  }
  auto staging = TemporaryFolder::create();
  if (!staging) return fail(staging.error());
  auto archive = ArchiveWriter::create(path, Readers::kOwnerOnly);
  if (!archive) return fail(archive.error());
  destination.staging_.emplace(*std::move(staging));
  destination.archive_.emplace(*std::move(archive));
  return destination;
}

Result<void> Destination::finish() {
  if (!archive_) return {};
  auto packed = pack(folder(), *archive_);
  // The hosts may have been rebooted before anyone asks them again.
  const std::string kept = folder() + "-kept";
  if (packed || !rename_folder(folder(), kept)) return packed;
  return fail("{}; what was gathered is in {}", packed.error().message, kept);
}

}  // namespace backstay
