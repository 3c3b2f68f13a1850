#include <algorithm>
#include <ranges>

#include "replica/replicator.h"

namespace backstay::replica {
namespace {

bool share_a_file(const Copy& a, const Copy& b) {
  const Names listed = a.file_names();
  const std::set<std::string> names(listed.begin(), listed.end());
  return std::ranges::any_of(b.files, [&](const CopyFile& file) { return names.contains(file.name); });
}

// Whatever their standing, and even if their removal was cut short.
Result<std::vector<CheckpointId>> rivals_of(Holdings& far, const Copy& copy) {
  std::vector<CheckpointId> rivals;
  for (const ckpt::Listed& listed : far.survey().checkpoints) {
    const auto other = far.described(listed.id);
    if (!other) return fail(other.error());
    if (listed.id != copy.id && *other && share_a_file(copy, **other)) rivals.push_back(listed.id);
  }
  return rivals;
}

}  // namespace

// True if the view is out of date now. A far end that lets nothing be removed must still get new copies, so
// with some missing, a failure here is only told.
Result<bool> Replicator::tidy(View& view, const std::vector<CheckpointId>& missing) {
  const auto sweep = [&]() -> Result<bool> {
    for (const ckpt::Leftover& leftover : view.far.unfinished()) {
      if (std::ranges::count(missing, leftover.id) > 0) continue;
      if (const auto removed = store_.remove_folder(leftover.name); !removed) return fail(removed.error());
    }
    if (auto changed = unstage_newest(view); !changed || *changed) return changed;
    return prune(view);
  };
  if (missing.empty() && freeing_due_.passed()) {
    freeing_due_ = Deadline(std::chrono::days(1));
    if (const auto freed = store_.free_broken_uploads(); !freed)
      request_.tell({.message = freed.error().message});
  }
  auto changed = sweep();
  if (changed || missing.empty() || !lookout_.position().reachable) return changed;
  request_.tell({.message = changed.error().message});
  return false;
}

Result<bool> Replicator::unstage_newest(View& view) {
  for (const auto& [id, copy] : view.held | std::views::reverse) {
    if (!is_staged(view.far, copy)) continue;
    const auto rivals = rivals_of(view.far, copy);
    if (!rivals) return fail(rivals.error());
    const auto is_newer = [&, own = id](CheckpointId rival) {
      return rival > own && view.held.contains(rival);
    };
    if (std::ranges::any_of(*rivals, is_newer)) continue;
    bool is_free = true;
    for (const CheckpointId rival : *rivals) {
      const auto removed = remove(rival);
      if (!removed) return removed;
      is_free = is_free && *removed;
    }
    if (!is_free) continue;
    begin("placing", copy);
    return unstage(view.far, copy, [this](auto bytes) { return go_on(bytes); }).map([] { return true; });
  }
  return false;
}

// Sizes and manifests say that the copies which stay are whole. One of them must also have been read lately.
Result<bool> Replicator::prune(View& view) {
  const auto removals = plan_removals(view.far.survey(), retention_for(view),
                                      [&](CheckpointId id) { return view.held.contains(id); });
  if (removals.empty()) return false;
  const auto newer = std::ranges::subrange(view.held.upper_bound(removals.back()), view.held.end());
  const auto is_trusted = [&](CheckpointId id) {
    return verified_.contains(id) && !verified_.at(id).passed();
  };
  if (std::ranges::none_of(newer | std::views::keys, is_trusted)) {
    for (const CheckpointId id : newer | std::views::keys | std::views::reverse) {
      if (!unverifiable_.contains(id)) return recheck(view, id).map([](bool) { return true; });
    }
    return false;
  }
  bool changed = false;
  for (const CheckpointId id : removals) {
    const auto removed = remove(id);
    if (!removed) return removed;
    if (!*removed) continue;
    changed = true;
    request_.tell({Event::Kind::kRemoved, view.held.contains(id) ? view.held.at(id).name : name_of(id)});
  }
  return changed;
}

// After a look of its own, since a failover or a revocation may have made this the copy that counts.
Result<bool> Replicator::remove(CheckpointId id) {
  auto view = look();
  if (!view) return fail(view.error());
  if (view->held.contains(id) && view->held.rbegin()->first == id) return false;
  std::vector<Copy> others;
  for (const auto& [other, copy] : view->held) {
    if (other != id) others.push_back(copy);
  }
  return remove_copy(disk_, view->far, id, others);
}

}  // namespace backstay::replica
