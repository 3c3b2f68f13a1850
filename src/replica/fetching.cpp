#include "replica/fetching.h"

#include <algorithm>

#include "base/text.h"
#include "checkpoint/reading.h"

namespace backstay::replica {
namespace {

using ckpt::Flaw;
using ckpt::path_in;
using Flaws = std::map<std::string, std::string>;  // what is wrong, by file

constexpr std::string_view kIncoming = ".backstay/incoming";

std::string incoming(CheckpointId id) { return path_in(kIncoming, name_of(id)); }

Result<Flaws> flaws_of_ours(Disk& disk, const std::string& folder, const Copy& copy) {
  Flaws flaws;
  for (const Flaw& flaw : verify_checkpoint(disk, folder, copy.id, ckpt::Depth::kEveryByte)) {
    const std::string_view rest =
        std::string_view(flaw.message).substr(std::min(flaw.message.size(), folder.size() + 1));
    const auto colon = rest.find(": ");
    if (!flaw.is_damage || colon == std::string_view::npos) return fail(Error{flaw.message});
    flaws[std::string(rest.substr(0, colon))] = rest.substr(colon + 2);
  }
  return flaws;
}

Result<Flaws> flaws_by_digest(Disk& disk, const std::string& folder, const Copy& copy,
                              const Progress& progress) {
  auto digests =
      folder_store(disk, folder)->digests("", copy.file_names(), [&](auto) { return progress(0); });
  if (!digests) return fail(digests.error());
  Flaws flaws;
  for (const CopyFile& file : copy.files) {
    if ((*digests)[file.name] != file.digest) flaws[file.name] = "it is not what was verified on its arrival";
  }
  return flaws;
}

Result<void> fetch_files(Holdings& far, const Copy& copy, const Flaws& wanted, const std::string& to,
                         const Progress& progress) {
  Names names;
  for (const auto& [name, why] : wanted) names.push_back(name);
  for (const Names& batch : in_batches(names)) {
    std::map<std::string, Names> by_place;
    for (const std::string& name : batch) by_place[far.place_of(copy, name)].push_back(name);
    for (const auto& [place, files] : by_place) {
      if (auto fetched = far.store().fetch(place, files, to, progress); !fetched) return fetched;
    }
  }
  return {};
}

// A file that was listed and did not come has moved, or its mount has gone. Only a new listing tells of
// damage.
Result<void> expect_arrived(Disk& disk, const Holdings& far, const Copy& copy, const Flaws& wanted,
                            const std::string& target) {
  for (const auto& [name, why] : wanted) {
    const auto there = disk.look(path_in(target, name));
    if (!there) return fail(there.error());
    if (!*there)
      return fail("{}: it went while it was fetched",
                  far.store().name(path_in(far.place_of(copy, name), name)));
  }
  return {};
}

// Makes the folder that it is fetched into, and leaves in `copy` the files that are needed there.
Result<void> begin_fetch(Disk& disk, Holdings& far, const std::string& folder, Copy& copy,
                         const Progress& progress) {
  const std::string target = path_in(folder, incoming(copy.id));
  if (auto made = make_folders(disk, target); !made) return made;
  if (copy.format == Format::kOurs) {
    return far.read(path_in(copy.name, ckpt::kManifestName)).and_then([&](const auto& manifest) {
      return put_file(disk, path_in(target, ckpt::kManifestName), manifest.value_or(""));
    });
  }
  return flaws_by_digest(disk, folder, copy, progress).map([&](const Flaws& lacking) {
    // .metadata is replaced with any shard, so that the folder is never a mix that loads.
    std::erase_if(copy.files, [&](const CopyFile& file) {
      return !lacking.contains(file.name) && (lacking.empty() || !commits_folder(file.name));
    });
  });
}

Result<void> set_aside(Disk& disk, Store& own, const std::string& name, const std::string& aside) {
  const auto there = disk.look(own.name(name));
  if (!there) return fail(there.error());
  return *there ? own.move_files("", {name}, aside) : Result<void>();
}

Result<void> place_foreign(Disk& disk, Store& own, const Fetched& fetched, const std::string& aside) {
  const auto batches = in_batches(fetched.waiting);
  for (const std::string& name : batches[1]) {
    if (auto moved = set_aside(disk, own, name, aside); !moved) return moved;
  }
  for (const Names& batch : batches) {
    for (const std::string& name : batch) {
      auto moved = set_aside(disk, own, name, aside).and_then([&] {
        return own.move_files(incoming(fetched.copy.id), {name}, "");
      });
      if (!moved) return moved;
    }
  }
  return {};
}

}  // namespace

Result<ckpt::Checked<Fetched>> fetch_copy(Disk& disk, Holdings& far, CheckpointId id,
                                          const std::string& folder, const Progress& progress) {
  using Outcome = ckpt::Checked<Fetched>;
  const auto whole = far.copy(id);
  if (!whole) return fail(whole.error());
  if (!*whole) return Outcome(tl::unexpected(whole->error()));
  Copy needed = **whole;
  if (const auto begun = begin_fetch(disk, far, folder, needed, progress); !begun) return fail(begun.error());
  const std::string target = path_in(folder, incoming(id));
  // A file that is wrong is fetched twice, since the fault may have been on the way.
  for (int fetches = 0;; ++fetches) {
    const auto flaws = needed.format == Format::kOurs ? flaws_of_ours(disk, target, needed)
                                                      : flaws_by_digest(disk, target, needed, progress);
    if (!flaws) return fail(flaws.error());
    if (flaws->empty()) return Outcome(Fetched{**whole, needed.file_names()});
    if (fetches == 2) {
      if (const auto all = expect_arrived(disk, far, needed, *flaws, target); !all) return fail(all.error());
      std::ignore = remove_tree(disk, target);
      const auto& [name, why] = *flaws->begin();
      return Outcome(
          ckpt::damaged("{}: {}", far.store().name(path_in(far.place_of(needed, name), name)), why));
    }
    if (const auto got = fetch_files(far, needed, *flaws, target, progress); !got) return fail(got.error());
  }
}

Result<void> place_fetched(Disk& disk, const std::string& folder, const Fetched& fetched,
                           std::uint64_t generation) {
  const auto own = folder_store(disk, folder);
  const Copy& copy = fetched.copy;
  const std::string aside =
      fmt::format("{}/set-aside/{}/{}", kOwnFolder, ckpt::generation_name(generation), unique_word());
  Result<void> placed;
  if (copy.format == Format::kForeign) {
    placed = place_foreign(disk, *own, fetched, aside);
  } else if (!fetched.waiting.empty()) {
    placed = disk.sync_folder(own->name(incoming(copy.id)))
                 .and_then([&] { return set_aside(disk, *own, copy.name, aside); })
                 .and_then([&] { return own->rename_folder(incoming(copy.id), copy.name); });
  }
  return placed.and_then([&] { return remove_tree(disk, path_in(folder, kIncoming)); });
}

}  // namespace backstay::replica
