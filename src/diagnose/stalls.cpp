#include "diagnose/stalls.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/stall_silence.h"
#include "logs/flight_ranks.h"

namespace backstay {
namespace {

using Kind = Stall::Kind;

constexpr std::size_t kMaxCitedOfEach = 3;
constexpr std::size_t kMaxListBytes = 40;

std::vector<Rank> ranks_of(const Cited& cited) {
  std::vector<Rank> ranks;
  for (const auto& [rank, remark] : cited) ranks.push_back(rank);
  return ranks;
}

// "rank 2", "ranks 8-15,17", "40 ranks"
std::string named(const std::vector<Rank>& ranks) {
  const std::string list = compress_ranks(ranks);
  if (list.size() > kMaxListBytes || contains(list, ":")) return counted(ranks.size(), "rank");
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", list);
}

std::string waiting_ranks(std::size_t count) {
  return counted(count, "rank") + (count == 1 ? " waits" : " wait");
}

Cited waiters_of(const Blockage& blockage) {
  Cited waiters = blockage.in_lowest;
  waiters.insert(blockage.in_later.begin(), blockage.in_later.end());
  return waiters;
}

// A suspect is a rank that others wait for, and that waits for nobody. Taking out all who wait is the same as
// following each wait to its end, across any number of groups.
class Judge {
 public:
  Judge(std::span<const RankRemark> remarks, const Roster& roster)
      : remarks_(remarks), roster_(roster), scene_(gather_scene(remarks, roster)) {
    for (const ProcessGroup& group : scene_.groups) {
      if (auto blockage = find_blockage(group, scene_)) blockages_.push_back(*std::move(blockage));
    }
    std::ranges::stable_sort(blockages_, std::greater(), &Blockage::waiters);
  }

  std::optional<Stall> run() const {
    for (const auto step : {&Judge::mismatch, &Judge::behind, &Judge::called_out, &Judge::idle_peer,
                            &Judge::absent, &Judge::stuck, &Judge::deadlock}) {
      if (auto stall = (this->*step)()) return stall;
    }
    return scene_.has_firm_wait ? std::optional(undecided()) : std::nullopt;
  }

 private:
  Stall verdict(Kind kind, const Cited& suspects, const Cited& others, std::string finding) const {
    Stall stall{.kind = kind, .suspects = ranks_of(suspects), .finding = std::move(finding)};
    for (const auto& [rank, remark] : scene_.waiting) {
      if (!suspects.contains(rank)) stall.waiting.push_back(rank);
    }
    cite(suspects, stall);
    cite(others, stall);
    return stall;
  }

  static void cite(const Cited& cited, Stall& stall) {
    std::size_t count = 0;
    for (const auto& [rank, remark] : cited) {
      if (count++ == kMaxCitedOfEach) return;
      if (std::ranges::count(stall.evidence, remark) == 0) stall.evidence.push_back(remark);
    }
  }

  std::optional<Stall> mismatch() const {
    for (const Blockage& blockage : blockages_) {
      const auto found = find_mismatch(blockage, scene_);
      if (!found) continue;
      auto finding = fmt::format("{} issued {} where {} issued {}, both as {}", named(ranks_of(found->odd)),
                                 found->odd_call, named(ranks_of(found->usual)), found->usual_call,
                                 blockage.name_of(blockage.lowest));
      Stall stall =
          verdict(Kind::kMismatch, found->odd_are_few ? found->odd : Cited(), found->odd, std::move(finding));
      cite(found->usual, stall);
      return stall;
    }
    return std::nullopt;
  }

  Cited idle_among(const Blockage& blockage) const {
    Cited idle = blockage.behind;
    std::erase_if(idle, [&](auto row) {
      return scene_.waiting.contains(row.first) || scene_.unreadable.contains(row.first);
    });
    return idle;
  }

  // Where more are idle than wait, it is as likely that the few issued a collective of their own.
  bool can_blame(std::size_t suspects) const {
    return suspects > 0 && suspects <= std::max<std::size_t>(scene_.waiting.size(), 1);
  }

  std::optional<Stall> behind() const {
    Cited suspects;
    const Blockage* nearest = nullptr;  // the smallest group that waits for them, which tells the most
    for (const Blockage& blockage : blockages_) {
      Cited idle = idle_among(blockage);
      if (!idle.empty()) nearest = &blockage;
      suspects.merge(idle);
    }
    if (nearest == nullptr || !can_blame(suspects.size())) return std::nullopt;
    Cited waiters = waiters_of(*nearest);
    std::erase_if(waiters,
                  [&](auto row) { return nearest->group->places.at(row.first).seq != nearest->highest; });
    return verdict(Kind::kBehind, suspects, waiters,
                   fmt::format("{} never joined {}, in which {}", named(ranks_of(suspects)),
                               nearest->name_of(nearest->highest), waiting_ranks(waiters.size())));
  }

  std::optional<Stall> called_out() const {
    // A rank that comes late finds its peers gone. But it may also have lost a peer that died.
    const bool none_is_silent = scene_.waiting.size() >= scene_.world_size;
    for (const RollCall& call : scene_.roll_calls) {
      Cited suspects;
      for (const Rank rank : call.missing) {
        if (!scene_.waiting.contains(rank) || (none_is_silent && scene_.only_lost_peer.contains(rank)))
          suspects[rank] = call.remark;
      }
      if (suspects.empty() || (suspects.size() > 1 && 2 * suspects.size() > scene_.world_size)) continue;
      return verdict(Kind::kBehind, suspects, scene_.waiting,
                     fmt::format("{} never joined {}", named(ranks_of(suspects)), call.what));
    }
    return std::nullopt;
  }

  std::optional<Stall> idle_peer() const {
    Cited suspects;
    Cited waiters;
    const PeerWait* first = nullptr;
    for (const PeerWait& wait : scene_.peer_waits) {
      if (scene_.waiting.contains(wait.peer) || !scene_.dumped.contains(wait.peer)) continue;
      suspects[wait.peer] = scene_.dumped.at(wait.peer);
      waiters[wait.rank] = wait.remark;
      if (first == nullptr) first = &wait;
    }
    if (first == nullptr) return std::nullopt;
    return verdict(Kind::kBehind, suspects, waiters,
                   fmt::format("{} had nothing pending while rank {} waited in a {} {} rank {}",
                               named(ranks_of(suspects)), first->rank, first->op,
                               first->op == "send" ? "to" : "from", first->peer));
  }

  std::optional<Stall> absent() const {
    const auto ranks = find_absent(scene_, blockages_, remarks_, roster_);
    if (ranks.empty()) return std::nullopt;
    const bool has_one_wait = blockages_.size() == 1 && blockages_.front().in_later.empty();
    const bool by_dumps = 2 * scene_.dumped.size() >= scene_.waiting.size();
    Stall stall = verdict(
        Kind::kAbsent, {}, scene_.waiting,
        fmt::format("{} {} while {}{}", named(ranks),
                    by_dumps ? "left no flight recorder's dump" : "reported no wait",
                    waiting_ranks(scene_.waiting.size()),
                    has_one_wait ? " in " + blockages_.front().name_of(blockages_.front().lowest) : ""));
    stall.suspects = ranks;
    return stall;
  }

  std::optional<Stall> stuck() const {
    Cited suspects;
    const Blockage* first = nullptr;
    for (const Blockage& blockage : blockages_) {
      Cited found = find_stuck(blockage, scene_);
      if (!found.empty() && first == nullptr) first = &blockage;
      suspects.merge(found);
    }
    if (first == nullptr) return std::nullopt;
    Cited others = waiters_of(*first);
    others.insert(first->past.begin(), first->past.end());
    std::erase_if(others, [&](auto row) { return suspects.contains(row.first); });
    const bool others_finished = !first->in_later.empty() || !first->past.empty();
    // A log does not show whether the CPU went on, unless its counter does.
    const bool cpu_went_on = std::ranges::any_of(first->in_lowest, [&](auto row) {
      const Place& place = first->group->places.at(row.first);
      return place.from_dump || place.enqueued > first->lowest;
    });
    return verdict(cpu_went_on ? Kind::kStuckGpu : Kind::kBehind, suspects, others,
                   fmt::format("{} issued {} but never {} it, as {} did", named(ranks_of(suspects)),
                               first->name_of(first->lowest), others_finished ? "finished" : "began",
                               counted(others.size(), "other rank")));
  }

  // Two groups, each of which waits for a rank that waits in the other and has not issued its part.
  std::optional<Stall> deadlock() const {
    if (blockages_.size() != 2) return std::nullopt;
    const Blockage& large = blockages_.front();
    const Blockage& small = blockages_.back();
    const auto waits_for = [](const Blockage& a, const Blockage& b) {
      return std::ranges::any_of(
          a.behind, [&](auto row) { return !a.past.contains(row.first) && b.in_lowest.contains(row.first); });
    };
    if (!waits_for(large, small) || !waits_for(small, large)) return std::nullopt;
    auto finding = fmt::format("{} issued {} where {} issued {}, and each side waits for the other",
                               named(ranks_of(small.in_lowest)), small.name_of(small.lowest),
                               named(ranks_of(large.in_lowest)), large.name_of(large.lowest));
    // The few are at fault only if most of their own group went the other way.
    const bool is_minority = small.waiters() < large.waiters() && small.behind.size() > small.waiters();
    Stall stall = verdict(Kind::kMismatch, is_minority ? small.in_lowest : Cited(), small.in_lowest,
                          std::move(finding));
    cite(large.in_lowest, stall);
    return stall;
  }

  // The collective that every member has issued, and for which none is held up elsewhere.
  const Blockage* innermost() const {
    const auto found = std::ranges::find_if(blockages_, [](const Blockage& blockage) {
      return blockage.behind.empty() && std::ranges::all_of(blockage.in_lowest, [&](auto row) {
               return blockage.group->places.at(row.first).is_first;
             });
    });
    return found != blockages_.end() ? &*found : blockages_.empty() ? nullptr : &blockages_.front();
  }

  Stall undecided() const {
    const Blockage* blockage = innermost();
    if (blockage == nullptr) {
      Stall stall = verdict(Kind::kUndecided, {}, scene_.waiting, "nothing shows which rank was waited for");
      if (stall.evidence.empty() && !scene_.nameless.empty()) stall.evidence = {scene_.nameless.front()};
      if (stall.evidence.empty() && !scene_.roll_calls.empty())
        stall.evidence = {scene_.roll_calls.front().remark};
      return stall;
    }
    std::string rest = ", and nothing sets one apart";
    if (!blockage->unheard.empty())
      rest = fmt::format(", and nothing is known of {}", named(blockage->unheard));
    if (!blockage->behind.empty())
      rest = fmt::format(", which {} never issued", named(ranks_of(blockage->behind)));
    return verdict(Kind::kUndecided, {}, blockage->in_lowest,
                   fmt::format("{} {} in {}{}", named(ranks_of(blockage->in_lowest)),
                               blockage->in_lowest.size() == 1 ? "waits" : "wait",
                               blockage->name_of(blockage->lowest), rest));
  }

  std::span<const RankRemark> remarks_;
  const Roster& roster_;
  Scene scene_;
  std::vector<Blockage> blockages_;  // those with the most waiters first
};

}  // namespace

std::optional<Stall> find_stall(std::span<const RankRemark> remarks, const Roster& roster) {
  return Judge(remarks, roster).run();
}

}  // namespace backstay
