#include "replica/takeover.h"

#include <algorithm>

#include "os/files.h"
#include "os/machine.h"
#include "replica/publishing.h"

namespace backstay::replica {
namespace {

using ckpt::Claim;
using ckpt::path_in;

ckpt::Checked<Source> own_part(Disk& disk, const std::string& folder, Format format) {
  const auto there = disk.look(folder);
  if (!there) return ckpt::unreadable(there.error());
  if (!*there) return Source();
  auto own = scan_source(disk, folder);
  if (!own) return ckpt::unreadable(own.error());
  // Nothing ties foreign checkpoints to a run, but that they were written after a failover to their folder.
  if (own->format == Format::kForeign && epoch_of(own->survey.newest_generation()) == 0) return Source();
  if (own->format && own->format != format) {
    return ckpt::damaged("{}: it holds checkpoints of another kind than the replica; give another folder",
                         folder);
  }
  if (own->format != Format::kForeign) return std::move(*own);
  for (const Original& original : own->originals) own->survey.checkpoints.push_back({original.copy.id});
  return std::move(*own);
}

// A folder that was fenced has a status too, and a failover into it is a failback.
ckpt::Checked<void> expect_right_order(Disk& disk, const Holdings& far, const std::string& folder) {
  const std::uint64_t epoch = epoch_of(far.survey().newest_generation());
  if (far.files().empty() || far.has_status(epoch)) return {};
  const auto text = disk.read(path_in(folder, status_path(epoch)));
  if (!text) return ckpt::unreadable(text.error());
  const auto fenced = disk.look(path_in(folder, ckpt::kFencedName));
  if (!fenced) return ckpt::unreadable(fenced.error());
  const auto status = parse_status(text->value_or(""));
  if (!status || *fenced) return {};
  return ckpt::damaged(
      "{0} is a replica of {1}, and {2} is no replica; check the order of REPLICA and FOLDER. To train in "
      "{0}, give it as both",
      folder, status->source, far.store().name(""));
}

// Each writes its bid and then lists, so of two that bid at once, at least one sees the other.
Result<void> expect_no_rival(const Scene& scene, std::uint64_t generation, std::ptrdiff_t own_bids) {
  const auto bids = scene.far.bids();
  const auto is_as_high = [&](std::uint64_t bid) { return bid >= generation; };
  if (std::ranges::count_if(bids, is_as_high) == own_bids && scene.merged.newest_generation() < generation)
    return {};
  return fail(
      "{}: another failover has begun since this one did, so this one has fenced nobody. Run it again "
      "only if this site is to take over from that one",
      scene.far.store().name(""));
}

Result<Scene> look_again(Disk& disk, RecordCache& cache, const Scene& scene) {
  return look_at_both(disk, cache, scene.folder).map_error([](auto&& flaw) { return Error{flaw.message}; });
}

Result<Scene> win_bid(Disk& disk, RecordCache& cache, const Scene& scene, std::uint64_t generation) {
  const std::string bid =
      fmt::format("{}{}.{}", kBidsFolder, ckpt::generation_name(generation), unique_word());
  auto after = expect_no_rival(scene, generation, 0)
                   .and_then([&] { return cache.store().write(bid, ""); })
                   .and_then([&] { return look_again(disk, cache, scene); });
  if (!after) return after;
  return expect_no_rival(*after, generation, 1).map([&] { return std::move(*after); });
}

Result<void> publish_claim(const Scene& scene, const Claim& claim, const Copy& resumed) {
  Store& store = scene.far.store();
  if (scene.far_is_primary()) {
    if (auto put = store.write(std::string(ckpt::kFencedName), fence_notice(claim) + "\n"); !put) return put;
  }
  if (!scene.is_one_folder) {
    const Status status{claim.writer, claim.time, resumed.name, resumed.step, resumed.written};
    if (auto put = store.write(status_path(epoch_of(claim.generation)), to_text(status)); !put) return put;
  }
  return store.write(claim_path(scene.format, claim.generation), to_text(claim));
}

Result<void> record_in_folder(Disk& disk, const Scene& scene, const Copy& resumed, std::uint64_t generation) {
  ckpt::Survey needed = scene.merged;
  std::erase_if(needed.generations, [&](const ckpt::Generation& one) {
    return one.number < generation &&
           (one.number != resumed.id.generation || scene.format == Format::kForeign);
  });
  const auto own = folder_store(disk, scene.folder);
  if (scene.format == Format::kForeign) {
    const Status status{site_name(scene.folder), wall_clock(), resumed.name, resumed.step, resumed.written};
    if (auto put = own->write(resumed_path(epoch_of(generation)), to_text(status)); !put) return put;
  }
  return change_records(*own, scene.format, records_to_send(needed, scene.own.survey))
      .and_then([&] { return disk.remove(path_in(scene.folder, ckpt::kFencedName)); })
      .and_then([&] { return disk.sync_folder(scene.folder); });
}

}  // namespace

const Claim* Scene::own_takeover() const {
  const Claim* claim = latest_takeover(far.survey());
  const bool is_own = claim != nullptr && claim->writer == site_name(folder) &&
                      epoch_of(claim->generation) == epoch_of(merged.newest_generation());
  return is_own ? claim : nullptr;
}

bool Scene::far_has(CheckpointId id) const {
  return std::ranges::count(far.survey().checkpoints, id, &ckpt::Listed::id) > 0;
}

bool Scene::far_is_primary() const {
  return !is_one_folder && !far.has_status(epoch_of(far.survey().newest_generation()));
}

Result<Names> abandoned_in(Disk& disk, const Scene& scene, const Copy& resumed) {
  if (scene.format != Format::kForeign) return Names();
  const auto all = all_foreign(disk, scene.folder);
  if (!all) return fail(all.error());
  std::set<std::string> counting{resumed.name};
  for (const Original& own : scene.own.originals) {
    if (own.copy.id < resumed.id && counts_in(scene.merged, own.copy.id)) counting.insert(own.copy.name);
  }
  Names names;
  for (const Original& one : *all) {
    // Times do not tell: the branch that was given up may have ended before the other one began.
    const bool may_be_later =
        one.copy.step && resumed.step ? *one.copy.step > *resumed.step : !scene.is_one_folder;
    if (may_be_later && !counting.contains(one.copy.name)) names.push_back(one.copy.name);
  }
  return names;
}

ckpt::Checked<Scene> look_at_both(Disk& disk, RecordCache& cache, const std::string& folder) {
  const Store& store = cache.store();
  auto far = Holdings::look(cache);
  if (!far) return ckpt::unreadable(far.error());
  if (const auto fit = expect_right_order(disk, *far, folder); !fit) return tl::unexpected(fit.error());
  if (!far->format()) return ckpt::damaged("{}: nothing has been replicated to it", store.name(""));
  const Format format = *far->format();
  auto own = own_part(disk, folder, format);
  if (!own) return tl::unexpected(own.error());
  const std::string own_run = run_of(own->survey);
  if (const std::string run = run_of(far->survey()); !run.empty() && !own_run.empty() && run != own_run) {
    return ckpt::damaged("{}: it holds run {}, and the replica holds run {}; give another folder", folder,
                         own_run, run);
  }
  const bool is_one = !store.local_folder().empty() && real_path(folder) == real_path(store.local_folder());
  ckpt::Survey merged = merge_surveys(far->survey(), own->survey);
  if (const auto forked = first_of_fork(merged, own->survey)) {
    return ckpt::damaged(
        "{}: its {} is of another writer than that generation in the replica; give another folder", folder,
        name_of(*forked));
  }
  return Scene{std::move(*far), format, folder, is_one, std::move(*own), std::move(merged)};
}

// The folder gets its checkpoint before any claim, so that a trainer there never starts from nothing. The
// store gets the claim before the folder, so that no trainer runs while the old primary is not fenced.
Result<void> take_over(Disk& disk, RecordCache& cache, const Scene& scene, const Fetched& fetched,
                       std::uint64_t generation) {
  const CheckpointId resumed = fetched.copy.id;
  const bool is_claimed = scene.own_takeover() != nullptr && scene.own_takeover()->generation == generation;
  auto now = is_claimed ? Result<Scene>(scene) : win_bid(disk, cache, scene, generation);
  if (!now) return fail(now.error());
  if (!counts_in(now->merged, resumed)) {
    return fail("{}: it was revoked a moment ago; run the failover again", fetched.copy.name);
  }
  if (auto placed = place_fetched(disk, scene.folder, fetched, generation); !placed) return placed;
  if (!is_claimed) {
    const Claim claim =
        takeover_claim(now->merged, resumed, generation, site_name(scene.folder), wall_clock());
    if (auto published = publish_claim(*now, claim, fetched.copy); !published) return published;
    now->merged.generations.push_back({.number = generation, .claim = claim});
  }
  return record_in_folder(disk, *now, fetched.copy, generation);
}

}  // namespace backstay::replica
