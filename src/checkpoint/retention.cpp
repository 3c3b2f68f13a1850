#include "checkpoint/retention.h"

#include <algorithm>

#include "checkpoint/lease.h"

namespace backstay::ckpt {
namespace {

// A writer may still be at work on anything newer than this.
CheckpointId newest_committed(const Survey& survey) {
  for (const Listed& listed : survey.checkpoints) {
    if (listed.standing != Standing::kSuperseded) return listed.id;
  }
  return {};
}

bool is_bookkeeping(std::string_view name) {
  return name.starts_with(kClaimName) || name.starts_with(kWithdrawnName) || name.starts_with(kFailurePrefix);
}

Result<void> remove_if_spent(Disk& disk, const std::string& folder) {
  const auto names = disk.list(folder);
  if (!names) return fail(names.error());
  if (!*names || !std::ranges::all_of(**names, is_bookkeeping)) return {};
  for (const std::string& name : **names) {
    if (auto removed = disk.remove(path_in(folder, name)); !removed) return removed;
  }
  return disk.remove(folder);
}

}  // namespace

std::vector<CheckpointId> plan_removals(const Survey& survey, const Retention& retention,
                                        const std::function<bool(CheckpointId)>& is_sound) {
  if (!retention.keep) return {};
  const std::uint64_t keep = std::max<std::uint64_t>(*retention.keep, 1);
  if (survey.checkpoints.size() <= keep) return {};
  std::vector<CheckpointId> removals;
  std::uint64_t kept = 0;
  for (const Listed& listed : survey.checkpoints) {
    const bool counts = listed.standing == Standing::kCurrent;
    if (kept < keep) {
      if (counts && is_sound(listed.id)) ++kept;
    } else if (!counts || retention.keep_every == 0 || listed.id.step % retention.keep_every != 0) {
      removals.push_back(listed.id);
    }
  }
  std::ranges::reverse(removals);
  return removals;
}

// A reader takes its lease and then looks for the checkpoint; this hides the checkpoint and then looks for a
// lease. So one of the two sees the other.
Result<bool> remove_checkpoint(Disk& disk, const std::string& root, CheckpointId id) {
  const auto before = leased_checkpoints(disk, root);
  if (!before) return fail(before.error());
  if (before->contains(id)) return false;
  const std::string folder = path_in(root, name_of(id));
  const std::string hidden = fmt::format("{}{}-{}", folder, kRemovingSuffix, unique_word());
  const auto moved = disk.rename(folder, hidden);
  if (!moved) return fail(moved.error());
  if (!*moved) return true;
  if (const auto after = leased_checkpoints(disk, root); !after || after->contains(id)) {
    if (const auto back = disk.rename(hidden, folder); !back) return fail(back.error());
    if (!after) return fail(after.error());
    return false;
  }
  // Otherwise a crash could bring the name back with some of its files gone.
  const auto synced = disk.sync_folder(folder_above(folder));
  return synced.and_then([&] { return remove_tree(disk, hidden); }).map([] { return true; });
}

std::vector<std::string> stale_leftovers(const Survey& survey) {
  const CheckpointId newest = newest_committed(survey);
  std::vector<std::string> names;
  for (const Leftover& leftover : survey.leftovers) {
    // The save of a superseded writer can never be committed, and may be what fills the disk.
    const Claim* ruling = survey.ruling_claim();
    const bool superseded = ruling != nullptr && leftover.id.generation < ruling->generation;
    if (leftover.id <= newest || superseded) names.push_back(leftover.name);
  }
  return names;
}

Result<std::vector<std::string>> sweep_leftovers(Disk& disk, const std::string& root) {
  const auto survey = survey_folder(disk, root);
  if (!survey) return fail(survey.error());
  auto names = stale_leftovers(*survey);
  for (const std::string& name : names) {
    // Moved first, so that a writer that is still at work on it cannot commit half of it.
    const std::string stem = path_in(root, name.substr(0, name.find('.')));
    const std::string hidden = fmt::format("{}{}-{}", stem, kRemovingSuffix, unique_word());
    if (const auto moved = disk.rename(path_in(root, name), hidden); !moved) return fail(moved.error());
    if (const auto removed = remove_tree(disk, hidden); !removed) return fail(removed.error());
  }
  for (const Generation& generation : survey->generations) {
    if (generation.number >= newest_committed(*survey).generation) break;
    const auto removed = remove_if_spent(disk, path_in(root, generation_name(generation.number)));
    if (!removed) return fail(removed.error());
  }
  return names;
}

}  // namespace backstay::ckpt
