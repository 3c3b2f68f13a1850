#include "checkpoint/saving.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/text.h"
#include "checkpoint/fence.h"
#include "checkpoint/reading.h"
#include "os/threads.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kWriteBytes = 16 << 20;
// Rank 0 commits. In case its node is lost, so does a rank that is a power of two, after this many waits.
constexpr std::uint64_t kWaitsOfADeputy = 40;

std::string final_folder(const Save& save) { return path_in(save.root, name_of(save.origin.id)); }
std::string partial_folder(const Save& save) { return final_folder(save).append(kPartialSuffix); }
std::string part_path(const Save& save) { return path_in(partial_folder(save), part_name(save.origin.rank)); }

std::string failure_path(const Save& save) {
  return fmt::format("{}/{}{}", folder_above(final_folder(save)), kFailurePrefix, save.sequence);
}

Result<void> check_others(Disk& disk, const Save& save) {
  if (save.origin.ranks == 1) return {};
  const auto there = disk.look(failure_path(save));
  if (!there) return fail(there.error());
  if (!*there) return {};
  const auto text = disk.read(failure_path(save));
  return fail("{}",
              text && *text && !(*text)->empty() ? trim(**text) : "another rank failed; see its output");
}

Result<void> write_pieces(WritableFile& file, std::string_view bytes, const Patience& patience) {
  std::vector<Result<void>> outcomes(round_up(bytes.size(), kWriteBytes) / kWriteBytes);
  std::atomic<bool> failed = false;
  for_each_index(outcomes.size(), patience.threads, [&](std::size_t index, unsigned) {
    if (failed) return;
    const std::uint64_t offset = index * kWriteBytes;
    outcomes[index] =
        patience.abandoned() ? fail("given up") : file.write(offset, bytes.substr(offset, kWriteBytes));
    if (!outcomes[index]) failed = true;
  });
  for (const auto& outcome : outcomes) {
    if (!outcome) return outcome;
  }
  return file.sync();
}

Result<void> read_back(Disk& disk, const std::string& path, PartOrigin origin) {
  const auto sound = open_part(disk, path, origin).and_then([&](const Part& part) {
    const Wanted all{.part = &part, .size = part.data_bytes};
    return PartReader(disk).read({&all, 1});
  });
  return sound.map_error(
      [](const Flaw& flaw) { return Error{"as soon as it was written: " + flaw.message}; });
}

// A part has its name only once it is durable, so the others need only look for names.
Result<void> write_part(Disk& disk, const Save& save, std::string_view bytes, const Patience& patience) {
  if (auto still = check_still_writer(disk, save.root, save.origin.id.generation); !still) return still;
  if (auto others = check_others(disk, save); !others) return others;
  if (const auto made = disk.make_folder(partial_folder(save)); !made) return fail(made.error());
  const std::string temporary = part_path(save) + ".tmp";
  const auto placed = disk.create(temporary, bytes.size())
                          .and_then([&](const auto& file) { return write_pieces(*file, bytes, patience); })
                          .and_then([&] {
                            return save.reads_back ? read_back(disk, temporary, save.origin) : Result<void>();
                          })
                          .and_then([&] { return disk.rename(temporary, part_path(save)); });
  if (placed && *placed) return {};
  std::ignore = disk.remove(temporary);
  return placed ? fail("{}: it was removed while it was written", temporary) : fail(placed.error());
}

Result<std::vector<std::uint32_t>> missing_ranks(Disk& disk, const Save& save) {
  const auto names = disk.list(partial_folder(save));
  if (!names) return fail(names.error());
  if (!*names) return fail("{}: it was removed before it was complete", partial_folder(save));
  std::vector<std::uint32_t> missing;
  for (std::uint32_t rank = 0; rank < save.origin.ranks; ++rank) {
    if (!std::ranges::binary_search(**names, part_name(rank))) missing.push_back(rank);
  }
  return missing;
}

Result<Manifest> gather_manifest(Disk& disk, const Save& save, const Patience& patience) {
  std::vector<Checked<PartSummary>> parts(save.origin.ranks);
  for_each_index(parts.size(), patience.threads, [&](std::size_t rank, unsigned) {
    const PartOrigin origin{save.origin.id, static_cast<std::uint32_t>(rank), save.origin.ranks};
    parts[rank] = summarize_part(disk, path_in(partial_folder(save), part_name(rank)), origin);
  });
  Manifest manifest{save.origin.id, patience.now()};
  for (const auto& part : parts) {
    if (!part) return fail("{}", part.error().message);
    manifest.parts.push_back(*part);
  }
  return manifest;
}

// Does nothing while a part is missing. Several ranks may do this at once: their manifests differ only in
// the time, and one rename wins.
Result<void> try_commit(Disk& disk, const Save& save, const Patience& patience) {
  const auto missing = missing_ranks(disk, save);
  if (!missing) return fail(missing.error());
  if (!missing->empty()) return {};
  const auto manifest = gather_manifest(disk, save, patience);
  if (!manifest) return fail(manifest.error());
  // Syncing the folder for the manifest's sake makes the parts' names durable too.
  if (auto put = put_file(disk, path_in(partial_folder(save), kManifestName), to_text(*manifest)); !put)
    return put;
  if (auto still = check_still_writer(disk, save.root, save.origin.id.generation); !still) return still;
  if (patience.abandoned()) return fail("given up");
  const auto moved = disk.rename(partial_folder(save), final_folder(save));
  if (!moved) return fail(moved.error());
  if (!*moved) return fail("{}: its name is taken, or it was removed", partial_folder(save));
  return {};
}

// The name may be that of an older checkpoint, which does not hold this part.
bool is_committed(Disk& disk, const Save& save, std::string_view bytes) {
  const auto there = disk.look(final_folder(save));
  if (!there || !*there) return false;
  const auto part =
      summarize_part(disk, path_in(final_folder(save), part_name(save.origin.rank)), save.origin);
  return part && part->checksum == checksum_in_footer(bytes);
}

tl::unexpected<Error> name_the_late(Disk& disk, const Save& save) {
  const auto missing = missing_ranks(disk, save);
  if (!missing) return fail(missing.error());
  if (missing->empty()) return fail("{}: no rank committed it in time", partial_folder(save));
  const std::string more = missing->size() > 1 ? fmt::format(" and {} more", missing->size() - 1) : "";
  return fail("{}: rank {}{} wrote no part in time", partial_folder(save), missing->front(), more);
}

Result<void> await_commit(Disk& disk, const Save& save, std::string_view bytes, const Patience& patience) {
  const std::uint32_t rank = save.origin.rank;
  for (std::uint64_t waits = 1;; ++waits) {
    const bool hurried = patience.hurried();
    const bool commits = hurried || rank == 0 || (std::has_single_bit(rank) && waits % kWaitsOfADeputy == 0);
    // Another rank's commit moves the folder away, and so fails ours.
    auto going = commits ? try_commit(disk, save, patience) : Result<void>();
    if (is_committed(disk, save, bytes)) return {};
    if (auto others = check_others(disk, save); !others) return others;
    if (!going) return going;
    if (hurried) return fail("{}: left for the other ranks to commit", partial_folder(save));
    if (!patience.wait()) return name_the_late(disk, save);
  }
}

Result<void> confirm(Disk& disk, const Save& save) {
  const CheckpointId id = save.origin.id;
  if (auto synced = disk.sync_folder(folder_above(final_folder(save))); !synced) return synced;
  if (auto still = check_still_writer(disk, save.root, id.generation); !still) return still;
  const auto names = disk.list(path_in(save.root, kRevokedName));
  if (!names) return fail(names.error());
  for (const std::string& name : names->value_or(std::vector<std::string>())) {
    const auto revocation = parse_revocation_name(name);
    if (!revocation || !revocation->covers(id)) continue;
    return fail("{}: steps from {} on are revoked; load a sound checkpoint before saving again",
                final_folder(save), revocation->from_step);
  }
  return {};
}

// Moved first, so that no rank can commit half of it.
void discard(Disk& disk, const Save& save) {
  const std::string hidden = fmt::format("{}{}-{}", final_folder(save), kRemovingSuffix, unique_word());
  if (disk.rename(partial_folder(save), hidden).value_or(false)) std::ignore = remove_tree(disk, hidden);
}

}  // namespace

Result<void> save_part(Disk& disk, const Save& save, std::string_view bytes, const Patience& patience) {
  auto saved = write_part(disk, save, bytes, patience);
  if (saved) {
    saved = await_commit(disk, save, bytes, patience);
    if (saved) return confirm(disk, save);
    if (patience.hurried()) return saved;
  }
  // Another rank that failed first has taken the folder away, and knows the cause.
  if (auto others = check_others(disk, save); others) {
    announce_failure(disk, save, saved.error().message);
  } else {
    saved = others;
  }
  discard(disk, save);
  return saved;
}

void announce_failure(Disk& disk, const Save& save, std::string_view why) {
  if (save.origin.ranks == 1) return;
  const std::string text = fmt::format("on rank {}: {}\n", save.origin.rank, why);
  // A full disk may still take an empty file.
  if (!put_file(disk, failure_path(save), text)) std::ignore = disk.create(failure_path(save), 0);
}

}  // namespace backstay::ckpt
