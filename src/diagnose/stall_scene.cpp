#include "diagnose/stall_scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/text.h"
#include "logs/flight_ranks.h"
#include "logs/flight_records.h"

namespace backstay {
namespace {

constexpr std::string_view kTimeout = "job.collective.timeout";
constexpr std::string_view kCounters = "job.collective.counters";
constexpr std::string_view kDesync = "job.collective.desync";
constexpr std::string_view kBarrierMissed = "job.barrier.missed";
constexpr std::string_view kWaitTimeout = "job.wait.timeout";
constexpr std::string_view kPeerLost = "job.peer.lost";
// Of all groups together. A job of 100,000 ranks has about a million.
constexpr std::size_t kMaxMembers = 8 * std::size_t{kMaxRanks};

// Old versions print "none yet" as 2^64 - 1, which is nothing here.
std::optional<std::int64_t> counter(const Values& values, std::string_view name) {
  const auto number = values.number(name);
  return number && *number >= -1 && *number < (1LL << 48) ? number : std::nullopt;
}

std::optional<Rank> as_rank(std::optional<std::int64_t> number) {
  return number && *number >= 0 && *number < kMaxRanks ? std::optional(static_cast<Rank>(*number))
                                                       : std::nullopt;
}

// "ALLREDUCE" as the dumps spell it.
std::string op_name(std::string_view printed) {
  std::string op = lower(printed);
  for (const std::string_view joined : {"allreduce", "allgather", "alltoall"}) {
    if (const auto at = op.find(joined); at != std::string::npos) op.insert(at + 3, "_");
  }
  if (const auto at = op.find("_toall"); at != std::string::npos) op.insert(at + 3, "_");
  return op;
}

std::string call_of(const std::string& op, const Values& values) {
  const auto size = values.number("numel_in");
  if (!size || *size < 0 || (op != "all_reduce" && op != "broadcast")) return op;
  return fmt::format("{} of {}", op, counted(*size, "element"));
}

// Several groups may go by one name: PyTorch 2.3 prints an id that is local to the process. Without a name,
// only ranks that have their global number within the group can be taken to share it.
bool is_one_group(const ProcessGroup& group) {
  std::int64_t last_index = -1;
  for (const auto& [rank, place] : group.places) {
    if (!place.index) continue;
    const bool is_global = group.name.empty() || group.name == kDefaultGroup;
    if (*place.index <= last_index || (is_global && *place.index != rank)) return false;
    last_index = *place.index;
  }
  return true;
}

// Sends and receives are numbered apart, and a coalesced batch may be of either kind.
bool counts_only_collectives(const ProcessGroup& group) {
  std::set<std::optional<std::int64_t>> batches;
  bool has_others = false;
  for (const auto& [rank, place] : group.places) {
    if (place.from_dump || place.op.empty()) continue;
    if (place.op == "send" || place.op.starts_with("recv")) return false;
    if (place.op == "coalesced") batches.insert(place.seq);
    has_others |= place.op != "coalesced";
  }
  return batches.size() + (has_others ? 1 : 0) <= 1;
}

// Gloo's last collective failed if a member never joined it, or issued another. A rank without a dump may be
// such a member, since Gloo's dumps do not list the members of each group.
void settle_gloo(ProcessGroup& group, Scene& scene) {
  const bool lacks_member = scene.dumped.size() < scene.world_size ||
                            group.places.size() < std::max<std::size_t>(group.members.size(), 2);
  std::int64_t reached = std::numeric_limits<std::int64_t>::max();  // by all
  for (const auto& [rank, place] : group.places) reached = std::min(reached, place.enqueued.value_or(-1));
  std::set<std::string_view> calls;
  for (const auto& [rank, place] : group.places) {
    if (place.from_dump && !place.call_at(reached).empty()) calls.insert(place.call_at(reached));
  }
  for (auto& [rank, place] : group.places) {
    if (!place.may_wait || !(lacks_member || place.seq > reached || calls.size() > 1)) continue;
    place.waits = true;
    scene.waiting.try_emplace(rank, place.remark);
  }
}

class Gatherer {
 public:
  Gatherer(std::span<const RankRemark> remarks, const Roster& roster) : remarks_(remarks) {
    scene_.world_size = std::min(roster.world_size.value_or(0), kMaxRanks);
    if (!roster.collected.empty()) see(as_rank(*roster.collected.rbegin()));
  }

  // Dumps come first, since they say more. Counters come before timeouts, to which they give a group.
  Scene run() {
    for_each({kFlightUnfinished, kFlightEnded, kFlightIdle}, &Gatherer::add_dumped);
    for_each({kCounters}, &Gatherer::add_counters);
    for_each({kTimeout}, &Gatherer::add_timeout);
    for_each({kWaitTimeout, kBarrierMissed}, &Gatherer::add_waiting);
    for_each({kPeerLost}, &Gatherer::add_lost_peer);
    for_each({kFlightUnreadable}, &Gatherer::add_unreadable);
    finish_groups();
    add_roll_calls();
    scene_.has_firm_wait = !scene_.waiting.empty() || !scene_.nameless.empty() || !scene_.roll_calls.empty();
    for (ProcessGroup& group : scene_.groups) settle_gloo(group, scene_);
    return std::move(scene_);
  }

 private:
  using Key = std::pair<std::string_view, std::string_view>;  // a group's name and members

  void for_each(std::initializer_list<std::string_view> glyphs,
                void (Gatherer::*add)(Rank, const Values&, std::size_t)) {
    for (std::size_t i = 0; i < remarks_.size(); ++i) {
      const Remark& remark = *remarks_[i].remark;
      if (std::ranges::find(glyphs, remark.glyph->name) == glyphs.end()) continue;
      if (const auto rank = see(as_rank(remarks_[i].rank))) {
        (this->*add)(*rank, remark.values, i);
      } else if (remark.glyph->severity >= Severity::kError) {
        scene_.nameless.push_back(i);
        scene_.has_nameless_collective |= remark.is(kTimeout) || remark.is(kFlightUnfinished);
      }
    }
  }

  std::optional<Rank> see(std::optional<Rank> rank) {
    if (rank) scene_.world_size = std::max(scene_.world_size, *rank + 1);
    return rank;
  }

  void add_dumped(Rank rank, const Values& values, std::size_t index) {
    const Remark& remark = *remarks_[index].remark;
    see(as_rank(counter(values, "world_size").value_or(0) - 1));
    const auto name = values.text("group");
    scene_.dumped.try_emplace(rank, index);
    const bool is_first = values.number("first").has_value();
    if (remark.is(kFlightUnfinished)) add_waiting(rank, values, index);
    if (is_first) scene_.waiting[rank] = index;
    if (const auto peer = see(as_rank(values.number("peer"))))
      scene_.peer_waits.push_back({rank, *peer, values.text("op"), index});
    if (values.number("p2p")) return;
    // One call that splits a group may give all the parts one name.
    const Key key{name, name == kDefaultGroup ? "" : values.text("members")};
    in_dumps_.emplace(name, rank);
    Place place{.enqueued = counter(values, "enqueued"),
                .seq = counter(values, "seq"),
                .op = std::string(values.text("op")),
                .call = std::string(values.text("call")),
                .before = values.text("before"),
                .remark = index,
                .is_first = is_first,
                .started = values.text("state") == "started",
                .from_dump = true};
    place.waits = place.seq && remark.is(kFlightUnfinished);
    place.may_wait = place.seq && remark.is(kFlightEnded);
    // Of two dumps of one rank, the later counts.
    const auto [kept, is_only] = groups_[key].places.try_emplace(rank, place);
    if (std::pair(place.enqueued, place.seq) > std::pair(kept->second.enqueued, kept->second.seq))
      kept->second = std::move(place);
  }

  // Nothing if the rank's dump already tells of that group.
  Place* place_in_logs(std::string_view name, Rank rank, std::size_t index) {
    if (in_dumps_.contains({name, rank}) || (name.empty() && scene_.dumped.contains(rank))) return nullptr;
    return &groups_[{name, ""}].places.try_emplace(rank, Place{.remark = index}).first->second;
  }

  void add_counters(Rank rank, const Values& values, std::size_t index) {
    const auto name = values.text("group");
    const auto enqueued = counter(values, "enqueued");
    const auto completed = counter(values, "completed");
    const auto seq = counter(values, "seq");
    if (const auto victim = see(as_rank(values.number("signalled_by"))))
      signallers_.try_emplace(*victim, index);
    if (seq) groups_of_waits_.try_emplace({rank, *seq}, name);
    if (seq || (enqueued > 0 && enqueued > completed)) scene_.waiting.try_emplace(rank, index);
    Place* place = place_in_logs(name, rank, index);
    if (place == nullptr) return;
    place->enqueued = std::max(place->enqueued, enqueued);
    if (values.number("group_rank")) place->index = values.number("group_rank");
    const auto pending =
        completed >= 0 && enqueued > completed ? std::optional(*completed + 1) : std::nullopt;
    if (const auto wait = seq ? seq : pending; wait && (!place->waits || wait < place->seq)) {
      place->seq = wait;
      place->waits = true;
      place->remark = index;
    }
    if (!seq && pending) pending_groups_.try_emplace({rank, *pending}, name);
  }

  std::string_view group_of_timeout(Rank rank, std::int64_t seq) const {
    for (const auto* groups : {&groups_of_waits_, &pending_groups_}) {
      if (const auto found = groups->find({rank, seq}); found != groups->end()) return found->second;
    }
    return "";
  }

  void add_timeout(Rank rank, const Values& values, std::size_t index) {
    if (timed_out_.insert(rank).second && !scene_.dumped.contains(rank)) scene_.waiting.erase(rank);
    add_waiting(rank, values, index);
    const auto seq = counter(values, "seq");
    const auto name = seq ? group_of_timeout(rank, *seq) : "";
    Place* place = seq ? place_in_logs(name, rank, index) : nullptr;
    if (place == nullptr) return;
    const std::string op = op_name(values.text("op"));
    const std::string call = call_of(op, values);
    // Without a prefix, the ranks 0 of all groups look like one rank.
    const bool is_another = place->seq == seq && !place->op.empty() && !op.empty() && place->op != op;
    if (is_another || (place->index && values.number("rank") && place->index != values.number("rank")))
      groups_[{name, ""}].is_comparable = false;
    if (values.number("rank")) place->index = values.number("rank");
    place->enqueued = std::max(place->enqueued, seq);
    if (place->waits && (place->seq < seq || (place->seq == seq && place->call.size() >= call.size())))
      return;
    place->seq = seq;
    place->op = op;
    place->call = call;
    place->waits = true;
    place->remark = index;
  }

  void add_waiting(Rank rank, const Values& /*values*/, std::size_t index) {
    scene_.waiting.try_emplace(rank, index);
  }
  void add_unreadable(Rank rank, const Values& /*values*/, std::size_t /*index*/) {
    scene_.unreadable.insert(rank);
  }

  void add_lost_peer(Rank rank, const Values& /*values*/, std::size_t index) {
    if (scene_.waiting.try_emplace(rank, index).second) scene_.only_lost_peer.insert(rank);
  }

  // Timeouts that lack their line of counters belong to the default group if all else is there.
  void adopt_unnamed() {
    const auto unnamed = groups_.find({"", ""});
    const auto named = groups_.find({kDefaultGroup, ""});
    if (unnamed == groups_.end() || named == groups_.end() || !unnamed->second.is_comparable) return;
    std::set<std::optional<std::int64_t>> numbers;
    for (const auto& [rank, place] : named->second.places) {
      if (place.waits) numbers.insert(place.seq);
    }
    std::erase_if(unnamed->second.places, [&](const auto& row) {
      const auto& [rank, place] = row;
      return place.waits && place.index == rank && numbers.contains(place.seq) &&
             named->second.places.try_emplace(rank, place).second;
    });
  }

  void finish_groups() {
    for (const auto& [rank, index] : signallers_) scene_.waiting.try_emplace(rank, index);
    adopt_unnamed();
    std::map<Rank, int> waits;
    std::size_t members = 0;
    for (auto& [key, group] : groups_) {
      group.name = key.first;
      group.is_comparable &= is_one_group(group) && counts_only_collectives(group);
      for (const auto& [rank, place] : group.places) waits[rank] += place.waits ? 1 : 0;
      if (members < kMaxMembers) group.members = expand_ranks(key.second);
      if (!group.members.empty()) see(std::ranges::max(group.members));
      members += group.members.size();
    }
    for (auto& [key, group] : groups_) {
      for (auto& [rank, place] : group.places) place.is_first |= !place.from_dump && waits[rank] == 1;
      if (group.name == kDefaultGroup && group.is_comparable) {
        group.members.resize(scene_.world_size);
        std::iota(group.members.begin(), group.members.end(), 0);
      }
      scene_.groups.push_back(std::move(group));
    }
  }

  // These lines number ranks within their group, so they are used only where that is the whole job.
  void add_roll_calls() {
    const bool is_one_world = std::ranges::all_of(scene_.groups, [](const ProcessGroup& group) {
      const auto waits = [](const auto& row) { return row.second.waits; };
      const bool is_world = (group.name.empty() || group.name == kDefaultGroup) && is_one_group(group);
      return is_world || std::ranges::none_of(group.places, waits);
    });
    std::set<std::int64_t> unfinished;
    for (const RankRemark& each : remarks_) {
      if (each.remark->is(kDesync) && each.remark->values.text("state") == "joined")
        unfinished.insert(counter(each.remark->values, "seq").value_or(0));
    }
    std::set<std::string_view> lists;
    for (std::size_t i = 0; is_one_world && i < remarks_.size() && lists.size() < 8; ++i) {
      const Remark& remark = *remarks_[i].remark;
      const auto seq = counter(remark.values, "seq");
      // Where some are still in a collective, those who finished it are not the ones who lag.
      const bool lags = remark.is(kDesync) && remark.values.text("state") != "joined" &&
                        !(seq && unfinished.contains(*seq));
      const auto list = remark.values.text("ranks");
      if ((!lags && !remark.is(kBarrierMissed)) || !lists.insert(list).second) continue;
      const auto what = !lags ? "a barrier" : seq ? fmt::format("collective {}", *seq + 1) : "any collective";
      scene_.roll_calls.push_back({expand_ranks(list), what, i});
    }
  }

  std::span<const RankRemark> remarks_;
  Scene scene_;
  std::map<Key, ProcessGroup> groups_;
  std::set<std::pair<std::string_view, Rank>> in_dumps_;
  std::map<std::pair<Rank, std::int64_t>, std::string_view> groups_of_waits_;
  std::map<std::pair<Rank, std::int64_t>, std::string_view> pending_groups_;  // by a dump signal's counters
  std::set<Rank> timed_out_;
  Cited signallers_;
};

}  // namespace

std::string_view Place::call_at(std::int64_t number) const {
  if (!seq || number > *seq) return {};
  if (number == *seq) return call;
  const auto calls = split(before, '|');
  const auto back = static_cast<std::size_t>(*seq - number - 1);
  return back < calls.size() ? calls[back] : std::string_view();
}

Scene gather_scene(std::span<const RankRemark> remarks, const Roster& roster) {
  return Gatherer(remarks, roster).run();
}

}  // namespace backstay
