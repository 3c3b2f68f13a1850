#include "logs/flight_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "logs/flight_ranks.h"

namespace backstay {
namespace {

using State = FlightEntry::State;

constexpr std::size_t kCallsBefore = 4;
constexpr std::size_t kMaxPeers = 16;
constexpr std::size_t kMaxMembersBytes = 4096;

std::optional<std::uint32_t> global_rank(const std::string& name, const FlightGroup& group,
                                         std::optional<std::uint32_t> index) {
  if (!index || name == kDefaultGroup) return index;
  return *index < group.members.size() ? std::optional(group.members[*index]) : std::nullopt;
}

// Those that are in every group that the dump's writer worked in. Nothing if no group's members are known.
std::optional<std::set<std::uint32_t>> possible_writers(const FlightDump& dump) {
  std::optional<std::set<std::uint32_t>> ranks;
  for (const auto& [name, group] : dump.groups) {
    for (const FlightEntry& entry : group.entries) {
      if (const auto rank = global_rank(name, group, entry.own_index)) return std::set{*rank};
    }
    if (group.members.empty() || group.entries.empty()) continue;
    std::set<std::uint32_t> common;
    for (const auto rank : group.members) {
      if (!ranks || ranks->contains(rank)) common.insert(common.end(), rank);
    }
    ranks = std::move(common);
  }
  return ranks;
}

// No field holds it. The name is believed unless the content rules it out, as it does a pid or a date.
std::optional<std::uint32_t> rank_of(const FlightDump& dump, std::string_view path) {
  const auto possible = possible_writers(dump);
  for (const auto rank : ranks_in_path(path)) {
    if (!possible || possible->contains(rank)) return rank;
  }
  return possible && possible->size() == 1 ? std::optional(*possible->begin()) : std::nullopt;
}

// The oldest unfinished collective, and the oldest unfinished send and receive of each peer. The parts of a
// coalesced batch are never marked as completed; the batch is. A group runs its collectives in order.
std::vector<const FlightEntry*> unfinished_in(const FlightGroup& group) {
  const bool counts_collectives = std::ranges::none_of(group.entries, &FlightEntry::is_p2p);
  std::int64_t completed = -1;
  std::int64_t batch_end = -1;
  std::set<std::int64_t> completed_p2p;
  for (const FlightEntry& entry : group.entries) {
    if (entry.state != State::kCompleted) continue;
    if (entry.op == "coalesced") batch_end = entry.order;
    if (entry.is_p2p) completed_p2p.insert(entry.seq);
    if (!entry.is_p2p) completed = std::max(completed, entry.seq);
  }
  // Gloo's threads finish out of order, so its counter proves nothing.
  const bool is_gloo = std::ranges::count(group.entries, State::kEnded, &FlightEntry::state) > 0;
  if (counts_collectives && !is_gloo) completed = std::max(completed, group.completed.value_or(-1));
  std::vector<const FlightEntry*> found;
  for (const FlightEntry& entry : group.entries) {
    const bool done =
        entry.is_p2p ? completed_p2p.contains(entry.seq) || entry.order < batch_end : entry.seq <= completed;
    if (done || !entry.is_unfinished() || found.size() == kMaxPeers) continue;
    const auto covers = [&](const FlightEntry* other) {
      if (entry.op == "coalesced" && other->is_p2p) return true;
      return other->is_p2p == entry.is_p2p && other->peer_index == entry.peer_index &&
             (!entry.is_p2p || other->op == entry.op);
    };
    if (std::ranges::none_of(found, covers)) found.push_back(&entry);
  }
  return found;
}

// Of entries that share a number, the first stands for all.
const FlightEntry* last_collective(const FlightGroup& group) {
  const FlightEntry* last = nullptr;
  for (const FlightEntry& entry : group.entries) {
    if (!entry.is_p2p && (last == nullptr || entry.seq > last->seq)) last = &entry;
  }
  return last;
}

std::string calls_before(const FlightGroup& group, std::int64_t seq) {
  std::vector<std::string> calls(kCallsBefore);
  for (const FlightEntry& entry : group.entries) {
    const auto back = static_cast<std::uint64_t>(seq - entry.seq - 1);
    if (!entry.is_p2p && back < calls.size() && calls[back].empty()) calls[back] = entry.call;
  }
  while (!calls.empty() && calls.back().empty()) calls.pop_back();
  return join(calls, "|");
}

void emit(const Reading& reading, std::string_view text, std::uint64_t line, std::optional<Time> time,
          const StreamContext& context) {
  const std::string shown =
      fmt::format("{}: {}", reading.job.rank ? fmt::format("rank {}", *reading.job.rank) : "a rank", text);
  Record record{.line = {shown, line},
                .message = shown,
                .reading = &reading,
                .time = time.value_or(Time()),
                .clock = time ? Clock::kExact : Clock::kNone,
                .channel = Channel::kJob};
  context.emit(record);
}

class Reducer {
 public:
  Reducer(const FlightDump& dump, std::optional<std::uint32_t> rank, std::uint64_t line,
          const StreamContext& context)
      : dump_(dump), rank_(rank), line_(line), context_(context) {
    for (const auto& [name, group] : dump.groups) {
      if (!group.entries.empty() && (last_ == nullptr || group.entries.back().order > last_->order))
        last_ = &group.entries.back();
      const auto unfinished = unfinished_in(group);
      if (!unfinished.empty() && (first_ == nullptr || unfinished.front()->order < first_->order))
        first_ = unfinished.front();
    }
  }

  void emit_group(const std::string& name, const FlightGroup& group) const {
    bool waits_in_collective = false;
    for (const FlightEntry* entry : unfinished_in(group)) {
      emit_unfinished(name, group, *entry);
      waits_in_collective |= !entry->is_p2p;
    }
    if (!waits_in_collective) emit_last(name, group);
  }

 private:
  static std::string label(const std::string& name, const FlightGroup& group) {
    const auto& description = group.description;
    if (description.empty() || description == "undefined") return name;
    return name == kDefaultGroup ? description : fmt::format("{} ({})", name, description);
  }

  static std::string called_from(const FlightEntry& entry) {
    return entry.caller.empty() ? "" : ", called from " + entry.caller;
  }

  Reading reading_of(std::string_view glyph, const std::string& name, const FlightGroup& group,
                     const FlightEntry* entry) const {
    Reading reading{.glyph = glyph, .job = {.rank = rank_}};
    Values& values = reading.values.add("group", name);
    if (const auto members = compress_ranks(group.members); members.size() <= kMaxMembersBytes)
      values.add("members", members);
    if (dump_.world_size > 0) values.add("world_size", dump_.world_size);
    const FlightEntry* last = last_collective(group);
    if (last != nullptr) values.add("enqueued", last->seq);
    if (group.entries.empty() && group.enqueued) values.add("enqueued", *group.enqueued);
    if (entry == nullptr) return reading;
    values.add("seq", entry->seq)
        .add("op", entry->op)
        .add("call", entry->call)
        .add("timeout_ms", entry->timeout_ms);
    if (!entry->is_p2p) values.add("before", calls_before(group, entry->seq));
    return reading;
  }

  void emit_unfinished(const std::string& name, const FlightGroup& group, const FlightEntry& entry) const {
    Reading reading = reading_of(kFlightUnfinished, name, group, &entry);
    reading.values.add("state", entry.state == State::kStarted ? "started" : "scheduled");
    if (&entry == first_) reading.values.add("first", 1);
    if (entry.is_p2p) reading.values.add("p2p", 1);
    const auto peer = global_rank(name, group, entry.peer_index);
    if (peer) reading.values.add("peer", *peer);
    const auto with = peer ? fmt::format(" {} rank {}", entry.op == "send" ? "to" : "from", *peer) : "";
    emit(reading,
         fmt::format("{} {}{} in group {} {}{}", entry.op, entry.seq, with, label(name, group),
                     entry.retired ? "timed out" : "never completed", called_from(entry)),
         line_, entry.created, context_);
  }

  // These take the time of the rank's last entry in any group, since that is when they were last true.
  void emit_last(const std::string& name, const FlightGroup& group) const {
    const FlightEntry* entry = last_collective(group);
    const bool may_have_failed = entry != nullptr && entry == last_ && entry->state == State::kEnded;
    std::string text = fmt::format("no collective is pending in group {}", label(name, group));
    if (may_have_failed) {
      text = fmt::format("its last collective was {} {} in group {}{}", entry->op, entry->seq,
                         label(name, group), called_from(*entry));
    } else if (entry != nullptr) {
      text = fmt::format("finished {} {} in group {} and issued no later one", entry->op, entry->seq,
                         label(name, group));
    }
    emit(reading_of(may_have_failed ? kFlightEnded : kFlightIdle, name, group, entry), text, line_,
         last_ != nullptr ? last_->created : std::nullopt, context_);
  }

  const FlightDump& dump_;
  std::optional<std::uint32_t> rank_;
  std::uint64_t line_;
  const StreamContext& context_;
  const FlightEntry* first_ = nullptr;  // unfinished, in any group
  const FlightEntry* last_ = nullptr;
};

}  // namespace

void emit_flight_dump(const FlightDump& dump, std::string_view path, std::uint64_t line,
                      const StreamContext& context) {
  const auto rank = rank_of(dump, path);
  if (!rank) {
    context.sink.warn(
        "nothing tells which rank wrote this flight recorder's dump; give each dump a file of its own, "
        "with the global rank at the end of its name");
  }
  const Reducer reducer(dump, rank, line, context);
  for (const auto& [name, group] : dump.groups) reducer.emit_group(name, group);
  if (dump.groups.empty()) reducer.emit_group(std::string(kDefaultGroup), {});
}

void emit_unreadable_dump(std::string_view path, const StreamContext& context) {
  const auto ranks = ranks_in_path(path);
  if (ranks.empty()) return;
  emit({.glyph = kFlightUnreadable, .job = {.rank = ranks.front()}},
       "its flight recorder's dump cannot be read", 1, std::nullopt, context);
}

}  // namespace backstay
