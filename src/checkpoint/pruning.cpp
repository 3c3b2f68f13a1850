#include "checkpoint/pruning.h"

#include <algorithm>
#include <list>
#include <ranges>

#include "checkpoint/lease.h"

namespace backstay::ckpt {
namespace {

// Without a generation's claim, what its predecessor saved too late would count, and could push out the rest.
Result<void> check_claims(const std::string& root, const Survey& survey) {
  const auto newest = std::ranges::find(survey.generations, survey.newest_generation(), &Generation::number);
  if (newest == survey.generations.end() || newest->claim) return {};
  const std::string unclaimed = path_in(root, generation_name(newest->number)) +
                                ": it has no claim; its writer is starting, or died as it did";
  return fail("{}. Nothing is removed while it is unclear which checkpoints count",
              newest->damage.empty() ? unclaimed : newest->damage);
}

class Pruner {
 public:
  Pruner(Disk& disk, const Retention& retention, const std::function<void(const Holding&)>& reading)
      : disk_(disk), retention_(retention), reading_(reading) {}

  // Reading takes long, and steps may be revoked meanwhile. So it ends with a survey that needs no reading.
  Result<Pruned> plan(const std::string& root) {
    for (int round = 1;; ++round) {
      const auto shelf = open_root(disk_, root);
      if (!shelf) return fail(shelf.error());
      const Survey survey = shelf->survey.value_or(Survey());
      if (const auto clear = check_claims(shelf->root, survey); !clear) return fail(clear.error());
      const std::size_t known = verified_.size();
      // A trainer may save faster than this reads.
      const auto removals =
          plan_removals(survey, retention_, [&](CheckpointId id) { return is_sound(*shelf, id, round < 3); });
      if (verified_.size() > known) continue;
      Pruned pruned{.leftovers = stale_leftovers(survey)};
      for (const Holding& holding : shelf->holdings) pruned.fates.push_back(fate_of(holding, removals));
      return pruned;
    }
  }

 private:
  bool is_sound(const Shelf& shelf, CheckpointId id, bool may_read) {
    if (!verified_.contains(id)) {
      if (!may_read) return false;
      // Until the end, so that nobody else removes what the removals rest on.
      leases_.emplace_back(disk_, shelf.root, id);
      Holding& holding = verified_[id] = *std::ranges::find(shelf.holdings, id, &Holding::id);
      reading_(holding);
      examine(disk_, holding, Depth::kEveryByte);
    }
    return verified_[id].flaws.empty() && !verified_[id].is_gone;
  }

  Fate fate_of(Holding holding, const std::vector<CheckpointId>& removals) {
    const CheckpointId id = holding.id.value_or(CheckpointId());
    const std::uint64_t keep = retention_.keep.value_or(0);
    if (const auto manifest = read_manifest(disk_, holding.path, id))
      holding.size_bytes = manifest->size_bytes();
    const auto read = verified_.find(id);
    if (read != verified_.end()) holding.flaws = read->second.flaws;
    const std::string standing(to_word(holding.standing));
    const bool counts = holding.standing == Standing::kCurrent;
    if (std::ranges::count(removals, id) > 0)
      return {holding, true, counts ? "older than those kept" : standing};
    if (!counts) return {holding, false, standing + ", but not older than those kept"};
    if (!holding.flaws.empty()) {
      return {holding, false, holding.is_damaged() ? "damaged; not counted" : "unreadable; not counted"};
    }
    if (read != verified_.end() && !read->second.is_gone) {
      return {holding, false, fmt::format("sound, {} of {}", ++sound_, keep)};
    }
    if (sound_ < keep) return {holding, false, "not read; it would stay in any case"};
    return {holding, false, fmt::format("a multiple of {}; not read", retention_.keep_every)};
  }

  Disk& disk_;
  const Retention& retention_;
  const std::function<void(const Holding&)>& reading_;
  std::list<Lease> leases_;
  std::map<CheckpointId, Holding> verified_;
  std::uint64_t sound_ = 0;
};

}  // namespace

Result<Pruned> prune(Disk& disk, const std::string& root, const Retention& retention, bool dry_run,
                     const std::function<void(const Holding&)>& reading) {
  Pruner pruner(disk, retention, reading);
  auto pruned = pruner.plan(root);
  if (!pruned) return pruned;
  const auto leased = leased_checkpoints(disk, root);
  if (!leased) return fail(leased.error());
  for (Fate& fate : pruned->fates | std::views::reverse) {
    if (!fate.goes) continue;
    const CheckpointId id = fate.holding.id.value_or(CheckpointId());
    Result<bool> removed = !pruned->failure && !leased->contains(id);
    if (*removed && !dry_run) removed = remove_checkpoint(disk, root, id);
    if (!removed) pruned->failure = removed.error();
    fate.goes = removed.value_or(false);
    if (!fate.goes) fate.why = pruned->failure ? "a removal failed" : "being read or replicated";
  }
  if (dry_run) return pruned;
  const auto swept = pruned->failure ? fail(*pruned->failure) : sweep_leftovers(disk, root);
  pruned->leftovers = swept.value_or(std::vector<std::string>());
  if (!swept) pruned->failure = swept.error();
  return pruned;
}

}  // namespace backstay::ckpt
