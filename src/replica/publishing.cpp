#include "replica/publishing.h"

#include <algorithm>
#include <set>

#include "checkpoint/retention.h"
#include "os/machine.h"

namespace backstay::replica {
namespace {

using ckpt::path_in;

std::string upload_folder(const Store& store, const Copy& copy) {
  return folder_of(copy.format, copy.id) + std::string(store.can_rename() ? ckpt::kPartialSuffix : "");
}

// Those of `names` that are not in `folder` as the copy has them.
Result<Names> wrong_in(Store& store, const std::string& folder, const Copy& copy, const Names& names,
                       const Progress& progress) {
  auto digests = store.digests(folder, names, progress);
  if (!digests) return fail(digests.error());
  const std::set<std::string> asked(names.begin(), names.end());
  Names wrong;
  for (const CopyFile& file : copy.files) {
    if (asked.contains(file.name) && (*digests)[file.name] != file.digest) wrong.push_back(file.name);
  }
  return wrong;
}

Result<void> expect_right(Store& store, const std::string& folder, const Copy& copy, const Names& names,
                          const Progress& progress) {
  const auto wrong = wrong_in(store, folder, copy, names, progress);
  if (!wrong) return fail(wrong.error());
  if (wrong->empty()) return {};
  return fail("{}: what arrived differs from what was sent", store.name(path_in(folder, wrong->front())));
}

// Returns the folder under which the listing has the files that now lie in the upload's.
Result<std::string> reopen(const Holdings& far, const Copy& copy) {
  Store& store = far.store();
  const std::string folder = upload_folder(store, copy);
  const std::string final = folder_of(copy.format, copy.id);
  std::string listed = folder;
  if (folder != final && far.has_folder(final)) {
    const auto moved =
        store.remove_folder(folder).and_then([&] { return store.rename_folder(final, folder); });
    if (!moved) return fail(moved.error());
    listed = final;
  }
  if (!far.files().contains(path_in(listed, ckpt::kManifestName))) return listed;
  return store.remove_files({path_in(folder, ckpt::kManifestName)}).map([&] { return listed; });
}

Result<void> remove_listed(const Holdings& far, Names names) {
  std::erase_if(names, [&](const std::string& name) { return !far.files().contains(name); });
  const auto batches = in_batches(names);
  return far.store().remove_files(batches[1]).and_then([&] { return far.store().remove_files(batches[0]); });
}

Result<void> remove_own_folder(Store& store, const std::string& folder) {
  if (!store.can_rename()) {
    return store.remove_files({path_in(folder, ckpt::kManifestName)}).and_then([&] {
      return store.remove_folder(folder);
    });
  }
  const std::string hidden = fmt::format("{}{}-{}", folder, ckpt::kRemovingSuffix, unique_word());
  return store.rename_folder(folder, hidden).and_then([&] { return store.remove_folder(hidden); });
}

}  // namespace

Result<void> change_records(Store& store, Format format, const std::vector<RecordChange>& changes) {
  for (const RecordChange& change : changes) {
    const std::string path = path_in(records_root(format), change.path);
    if (auto done = change.text ? store.write(path, *change.text) : store.remove_files({path}); !done)
      return done;
  }
  return {};
}

Result<void> upload(const Holdings& far, const Parcel& parcel, const Meter& meter) {
  const Copy& copy = parcel.copy;
  Store& store = far.store();
  const auto listed = reopen(far, copy);
  if (!listed) return fail(listed.error());
  Names arrived;
  Names missing;
  for (const CopyFile& file : copy.files) {
    const auto stored = far.files().find(path_in(data_folder(copy, *listed), file.name));
    const bool whole = stored != far.files().end() && stored->second.size_bytes == file.size_bytes;
    (whole ? arrived : missing).push_back(file.name);
  }
  const std::string folder = data_folder(copy, upload_folder(store, copy));
  const auto wrong = wrong_in(store, folder, copy, arrived, meter.verifying);
  if (!wrong) return fail(wrong.error());
  missing.insert(missing.end(), wrong->begin(), wrong->end());
  for (const Names& batch : in_batches(missing)) {
    if (auto sent = store.send(parcel.folder, batch, folder, meter.sending); !sent) return sent;
  }
  return expect_right(store, folder, copy, missing, meter.verifying);
}

Result<std::optional<std::string>> set_strangers_aside(Holdings& far, const Copy& copy) {
  if (copy.format != Format::kForeign) return std::nullopt;
  std::set<std::string> strangers;
  for (const CopyFile& file : copy.files) {
    if (far.files().contains(file.name)) strangers.insert(file.name);
  }
  for (const ckpt::Listed& listed : far.survey().checkpoints) {
    if (strangers.empty()) break;
    const auto other = far.described(listed.id);
    if (!other) return fail(other.error());
    for (const std::string& name : other->value_or(Copy()).file_names()) strangers.erase(name);
  }
  if (strangers.empty()) return std::nullopt;
  const std::string aside =
      fmt::format("{}/set-aside/{}/{}", kOwnFolder, ckpt::generation_name(copy.id.generation), unique_word());
  const Names names(strangers.begin(), strangers.end());
  Store& store = far.store();
  return store.move_files("", names, aside)
      .and_then([&] { return store.can_rename() ? Result<void>() : store.remove_files(names); })
      .map([&] { return std::optional(store.name(aside)); });
}

Result<void> publish(Store& store, const Parcel& parcel) {
  const std::string folder = upload_folder(store, parcel.copy);
  auto written = store.write(path_in(folder, ckpt::kManifestName), parcel.manifest);
  if (!written || !store.can_rename()) return written;
  return store.rename_folder(folder, folder_of(parcel.copy.format, parcel.copy.id));
}

Result<std::optional<std::string>> first_difference(const Holdings& far, const Copy& copy,
                                                    const Progress& progress) {
  std::map<std::string, Names> by_place;
  for (const CopyFile& file : copy.files) by_place[far.place_of(copy, file.name)].push_back(file.name);
  for (const auto& [place, names] : by_place) {
    const auto wrong = wrong_in(far.store(), place, copy, names, progress);
    if (!wrong) return fail(wrong.error());
    if (!wrong->empty()) return far.store().name(path_in(place, wrong->front()));
  }
  return std::nullopt;
}

bool is_staged(const Holdings& far, const Copy& copy) {
  return copy.format == Format::kForeign &&
         far.has_folder(data_folder(copy, folder_of(copy.format, copy.id)));
}

Result<void> unstage(const Holdings& far, const Copy& copy, const Progress& progress) {
  Store& store = far.store();
  const std::string folder = data_folder(copy, folder_of(copy.format, copy.id));
  Names staged = copy.file_names();
  std::erase_if(staged, [&](const std::string& name) { return far.place_of(copy, name).empty(); });
  const auto batches = in_batches(staged);
  // Without its .metadata, nobody loads a folder that is half old and half new.
  if (auto removed = remove_listed(far, batches[1]); !removed) return removed;
  for (const Names& batch : batches) {
    if (!progress(0)) return fail("stopped");
    if (auto moved = store.move_files(folder, batch, ""); !moved) return moved;
    if (store.can_rename()) continue;
    if (auto right = expect_right(store, "", copy, batch, progress); !right) return right;
  }
  return store.remove_folder(folder);
}

Result<bool> remove_copy(Disk& disk, Holdings& far, CheckpointId id, const std::vector<Copy>& others) {
  Store& store = far.store();
  const Format format = far.format().value_or(Format::kOurs);
  if (format == Format::kOurs && !store.local_folder().empty()) {
    return ckpt::remove_checkpoint(disk, store.local_folder(), id);
  }
  if (far.is_leased(id, wall_clock())) return false;
  const std::string folder = folder_of(format, id);
  if (format == Format::kForeign) {
    const auto copy = far.described(id);
    if (!copy) return fail(copy.error());
    // The manifest goes last, or a crash would leave files of which nothing tells. With one of them missing
    // it does not count.
    Names names = copy->value_or(Copy()).file_names();
    std::set<std::string> spared;
    for (const Copy& other : others) {
      for (const CopyFile& file : other.files) {
        // A .metadata whose successor is still staged would stand beside only some of its shards.
        if (!commits_folder(file.name) || far.place_of(other, file.name).empty()) spared.insert(file.name);
      }
    }
    std::erase_if(names, [&](const std::string& name) { return spared.contains(name); });
    if (auto removed = remove_listed(far, names); !removed) return fail(removed.error());
  }
  return remove_own_folder(store, folder).map([] { return true; });
}

}  // namespace backstay::replica
