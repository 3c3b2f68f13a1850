#include "diagnose/stall_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "logs/flight_dump.h"

namespace backstay {
namespace {

void sort_places(Blockage& blockage) {
  for (const auto& [rank, place] : blockage.group->places) {
    if (place.waits) {
      (place.seq == blockage.lowest ? blockage.in_lowest : blockage.in_later)[rank] = place.remark;
      continue;
    }
    if (place.enqueued >= blockage.lowest) blockage.past[rank] = place.remark;
    if ((place.enqueued || place.from_dump) && place.enqueued < blockage.highest)
      blockage.behind[rank] = place.remark;
  }
}

// Timeouts that name no group may be of two. The first ranks of a job form groups of their own, in which they
// keep their global numbers; the size of such a group divides that of the job.
bool may_be_two_groups(const Mismatch& mismatch, const Scene& scene) {
  const bool odd_first = mismatch.odd.begin()->first < mismatch.usual.begin()->first;
  const Rank last_of_first = (odd_first ? mismatch.odd : mismatch.usual).rbegin()->first;
  const Rank first_of_rest = (odd_first ? mismatch.usual : mismatch.odd).begin()->first;
  for (Rank size = std::max<Rank>(last_of_first + 1, 2); size <= first_of_rest; ++size) {
    if (scene.world_size % size == 0) return true;
  }
  return false;
}

// In these a rank can finish although another never came.
bool has_root(std::string_view op) {
  return op == "broadcast" || op == "reduce" || op == "gather" || op == "scatter";
}

// A member that is absent can leave its neighbour in the ring one collective behind the rest. Two behind, it
// cannot: the rest would not have got there.
bool is_all_heard(const Blockage& blockage, const Scene& scene) {
  const ProcessGroup& group = *blockage.group;
  if (group.name.empty())
    return group.places.size() == scene.world_size && blockage.highest <= blockage.lowest + 1;
  if (!group.members.empty() && blockage.unheard.empty()) return true;
  const auto& op = group.places.at(blockage.in_lowest.begin()->first).op;
  return blockage.highest > blockage.lowest + 1 && !op.empty() && !has_root(op);
}

}  // namespace

std::string Blockage::name_of(std::int64_t seq) const {
  std::map<std::string_view, std::size_t> ops;
  for (const auto& [rank, place] : group->places) {
    if (place.seq == seq && !place.op.empty()) ++ops[place.op];
  }
  const bool is_plain = group->name.empty() || group->name == kDefaultGroup;
  return fmt::format("{} {}{}", ops.size() == 1 ? ops.begin()->first : "collective", seq,
                     is_plain ? "" : " of group " + group->name);
}

std::optional<Blockage> find_blockage(const ProcessGroup& group, const Scene& scene) {
  std::set<std::int64_t> numbers;
  for (const auto& [rank, place] : group.places) {
    if (place.waits) numbers.insert(place.seq.value_or(0));
  }
  if (numbers.empty() || !group.is_comparable) return std::nullopt;
  Blockage blockage{.group = &group, .lowest = *numbers.begin(), .highest = *numbers.rbegin()};
  sort_places(blockage);
  for (const Rank member : group.members) {
    if (group.places.contains(member)) continue;
    if (const auto dump = scene.dumped.find(member); dump != scene.dumped.end()) {
      blockage.behind.insert(*dump);
    } else {
      blockage.unheard.push_back(member);
    }
  }
  return blockage;
}

std::optional<Mismatch> find_mismatch(const Blockage& blockage, const Scene& scene) {
  // Logs and dumps word calls differently, so the more numerous kind is used.
  const auto& places = blockage.group->places;
  const auto dumped = std::ranges::count_if(places, [](const auto& row) { return row.second.from_dump; });
  const bool use_dumps = 2 * static_cast<std::size_t>(dumped) >= places.size();
  std::map<std::string_view, Cited> by_call;
  for (const auto& [rank, place] : places) {
    const auto call = place.call_at(blockage.lowest);
    if (!call.empty() && place.from_dump == use_dumps) by_call[call][rank] = place.remark;
  }
  // A line that was cut short gives the operation without its size.
  for (auto call = by_call.begin(); call != by_call.end();) {
    const auto next = std::next(call);
    const bool is_cut = next != by_call.end() && next->first.starts_with(std::string(call->first) + " of ");
    call = is_cut ? by_call.erase(call) : next;
  }
  if (by_call.size() < 2) return std::nullopt;
  const auto usual = std::ranges::max_element(by_call, {}, [](const auto& row) { return row.second.size(); });
  Mismatch mismatch{.usual = usual->second, .usual_call = std::string(usual->first)};
  by_call.erase(usual);
  mismatch.odd_call = by_call.size() == 1 ? by_call.begin()->first : "other calls";
  for (auto& [call, ranks] : by_call) mismatch.odd.merge(ranks);
  if (blockage.group->name.empty() && may_be_two_groups(mismatch, scene)) return std::nullopt;
  mismatch.odd_are_few = mismatch.usual.size() > mismatch.odd.size() &&
                         mismatch.usual.size() >= mismatch.odd.size() + blockage.unheard.size();
  return mismatch;
}

Cited find_stuck(const Blockage& blockage, const Scene& scene) {
  const auto& places = blockage.group->places;
  const auto never_came = [&](const auto& row) { return !blockage.past.contains(row.first); };
  if (std::ranges::any_of(blockage.behind, never_came) || !is_all_heard(blockage, scene)) return {};
  // Either the others finished it, or they are known to have begun. Without timing, none is known to.
  const bool others_finished = !blockage.in_later.empty() || !blockage.past.empty();
  const auto has_started = [&](const auto& row) { return places.at(row.first).started; };
  if (!others_finished && std::ranges::none_of(blockage.in_lowest, has_started)) return {};
  Cited stuck;
  for (const auto& row : blockage.in_lowest) {
    const Place& place = places.at(row.first);
    if (!others_finished && (place.started || !place.from_dump)) continue;
    // One whose GPU is held up in an older collective is a victim, and may be all that holds up this one.
    if (!place.is_first || place.may_wait) return {};
    stuck.insert(row);
  }
  return 2 * stuck.size() <= places.size() ? stuck : Cited();
}

}  // namespace backstay
