#include "replica/plan.h"

#include <algorithm>
#include <ranges>

#include "checkpoint/fence.h"

namespace backstay::replica {
namespace {

using ckpt::Claim;
using ckpt::Generation;
using ckpt::Survey;
using Kind = Verdict::Kind;

const Generation* generation_in(const Survey& survey, std::uint64_t number) {
  const auto found = std::ranges::find(survey.generations, number, &Generation::number);
  return found == survey.generations.end() ? nullptr : &*found;
}

std::uint64_t highest_in(const Survey& survey) {
  return survey.generations.empty() ? 0 : survey.generations.back().number;
}

bool differ(const Generation& a, const Generation& b) {
  return a.claim && b.claim && to_text(*a.claim) != to_text(*b.claim);
}

Verdict fenced_by(const Survey& far) {
  const Claim* takeover = latest_takeover(far);
  return {Kind::kFenced, takeover != nullptr
                             ? fence_notice(*takeover)
                             : fmt::format("generation {} was claimed", far.newest_generation())};
}

void add_generation(const Generation& own, const Generation* theirs, std::vector<RecordChange>& changes) {
  const std::string folder = ckpt::generation_name(own.number);
  const std::string withdrawn = ckpt::path_in(folder, ckpt::kWithdrawnName);
  const bool withdrawn_there = theirs != nullptr && theirs->withdrawn;
  // The mark goes first, so that a withdrawn claim never rules.
  if (own.withdrawn && !withdrawn_there) changes.push_back({withdrawn, ""});
  if (!own.claim) return;
  if (theirs == nullptr || !theirs->claim || differ(own, *theirs)) {
    changes.push_back({ckpt::path_in(folder, ckpt::kClaimName), to_text(*own.claim)});
  }
  // A program that opened the replica to load from it took this number there, and gave it back.
  if (withdrawn_there && !own.withdrawn) changes.push_back({withdrawn, std::nullopt});
}

}  // namespace

std::string run_of(const Survey& survey) {
  if (const Claim* ruling = survey.ruling_claim()) return ruling->run;
  const auto any = std::ranges::find_if(survey.generations, [](auto& one) { return one.claim.has_value(); });
  return any == survey.generations.end() ? "" : any->claim->run;
}

Verdict judge_far_end(const Survey& source, const Survey& far) {
  if (source.fenced) return {Kind::kFenced, *source.fenced};
  const std::string run = run_of(source);
  if (const Claim* ruling = far.ruling_claim(); ruling != nullptr && ruling->run != run) {
    if (run.empty()) return {Kind::kWait, "the source has no readable claim, so its run is not known"};
    return {Kind::kRefused,
            fmt::format("it holds run {}, and the source holds run {}; give each run a place of "
                        "its own",
                        ruling->run, run)};
  }
  if (epoch_of(far.newest_generation()) > epoch_of(highest_in(source))) return fenced_by(far);
  for (const Generation& theirs : far.generations) {
    const Generation* own = generation_in(source, theirs.number);
    if (theirs.withdrawn || (own != nullptr ? !differ(*own, theirs) : theirs.number < highest_in(source)))
      continue;
    return {
        Kind::kWait,
        fmt::format("its {0} was not claimed at the source, but by {1}. Fail over to that writer, or stop it "
                    "and remove {0} from the replica, which loses what it saved",
                    ckpt::generation_name(theirs.number), theirs.claim ? theirs.claim->writer : "another")};
  }
  return {};
}

std::vector<RecordChange> records_to_send(const Survey& source, const Survey& far) {
  std::vector<RecordChange> changes;
  for (const ckpt::Revocation& revocation : source.revocations) {
    const auto is_it = [&](const ckpt::Revocation& other) { return name_of(other) == name_of(revocation); };
    if (std::ranges::any_of(far.revocations, is_it)) continue;
    changes.push_back({ckpt::path_in(ckpt::kRevokedName, name_of(revocation)), to_text(revocation)});
  }
  // The newest claim decides what counts, so it does not wait for the others.
  for (const Generation& own : source.generations | std::views::reverse) {
    add_generation(own, generation_in(far, own.number), changes);
  }
  return changes;
}

std::vector<ckpt::Revocation> revoked_only_far(const Source& source, const Survey& far) {
  std::vector<ckpt::Revocation> found = far.revocations;
  std::erase_if(found, [&](const ckpt::Revocation& revocation) {
    return std::ranges::none_of(source.originals,
                                [&](const Original& one) { return revocation.covers(one.copy.id); });
  });
  return found;
}

bool counts_in(const Survey& survey, CheckpointId id) {
  const Claim* ruling = survey.ruling_claim();
  return (ruling == nullptr || ruling->accepts(id)) &&
         std::ranges::none_of(survey.revocations, [&](auto& revocation) { return revocation.covers(id); });
}

std::vector<CheckpointId> plan_copies(const std::set<CheckpointId>& offered,
                                      const std::set<CheckpointId>& held, const ckpt::Retention& retention) {
  std::set<CheckpointId> all = held;
  all.insert(offered.begin(), offered.end());
  std::vector<CheckpointId> missing;
  std::uint64_t newer = 0;
  for (const CheckpointId id : all | std::views::reverse) {
    const bool kept = !retention.keep || newer++ < *retention.keep ||
                      (retention.keep_every > 0 && id.step % retention.keep_every == 0);
    if (kept && !held.contains(id)) missing.push_back(id);
  }
  return missing;
}

Survey merge_surveys(const Survey& far, const Survey& own) {
  Survey merged{.generations = far.generations, .revocations = far.revocations};
  for (const Generation& generation : own.generations) {
    const auto same = std::ranges::find(merged.generations, generation.number, &Generation::number);
    if (same == merged.generations.end()) {
      merged.generations.push_back(generation);
    } else if (!same->claim || (same->withdrawn && differ(*same, generation))) {
      *same = generation;
    } else if (!differ(*same, generation)) {
      same->withdrawn = same->withdrawn || generation.withdrawn;
    }
  }
  std::ranges::sort(merged.generations, {}, &Generation::number);
  merged.revocations.insert(merged.revocations.end(), own.revocations.begin(), own.revocations.end());
  std::set<CheckpointId, std::greater<>> ids;
  for (const Survey* survey : {&far, &own}) {
    for (const ckpt::Listed& listed : survey->checkpoints) ids.insert(listed.id);
  }
  const Claim* ruling = merged.ruling_claim();
  for (const CheckpointId id : ids) {
    auto standing = counts_in(merged, id) ? ckpt::Standing::kCurrent : ckpt::Standing::kRevoked;
    if (ruling != nullptr && !ruling->accepts(id)) standing = ckpt::Standing::kSuperseded;
    merged.checkpoints.push_back({id, standing});
  }
  return merged;
}

std::optional<CheckpointId> first_of_fork(const Survey& merged, const Survey& own) {
  for (const ckpt::Listed& listed : own.checkpoints) {
    const Generation* here = generation_in(own, listed.id.generation);
    const Generation* there = generation_in(merged, listed.id.generation);
    if (here != nullptr && there != nullptr && differ(*here, *there) && counts_in(merged, listed.id))
      return listed.id;
  }
  return std::nullopt;
}

std::uint64_t next_epoch(const Survey& survey, const std::vector<std::uint64_t>& bids) {
  std::uint64_t highest = highest_in(survey);
  for (const std::uint64_t bid : bids) highest = std::max(highest, bid);
  for (const ckpt::Revocation& revocation : survey.revocations)
    highest = std::max(highest, revocation.generation);
  return (epoch_of(highest) + 1) * ckpt::kGenerationsPerEpoch;
}

Claim takeover_claim(const Survey& survey, CheckpointId resumed, std::uint64_t generation,
                     const std::string& writer, Time time) {
  Claim claim = claim_after(survey, generation, writer, time);
  claim.inherits.erase(claim.inherits.upper_bound(resumed.generation), claim.inherits.end());
  claim.inherits[resumed.generation] = resumed.step;
  return claim;
}

const Claim* latest_takeover(const Survey& survey) {
  const std::uint64_t epoch = epoch_of(survey.newest_generation());
  const Generation* first = generation_in(survey, epoch * ckpt::kGenerationsPerEpoch);
  return epoch > 0 && first != nullptr && first->claim ? &*first->claim : nullptr;
}

Duration back_off(unsigned failures) {
  return std::chrono::seconds(std::min(60, 1 << std::min(std::max(failures, 1U) - 1, 6U)));
}

}  // namespace backstay::replica
