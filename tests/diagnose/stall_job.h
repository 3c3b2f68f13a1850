#pragma once

#include <deque>

#include "diagnose/stalls.h"
#include "support/support.h"

namespace backstay {

using Ranks = std::vector<std::uint32_t>;

// "behind 2", "mismatch", "none": the kind and the suspects.
inline std::string verdict_of(const std::optional<Stall>& stall) {
  constexpr std::array kKinds{"undecided", "mismatch", "behind", "absent", "stuck"};
  std::string text = stall ? kKinds.at(static_cast<std::size_t>(stall->kind)) : "none";
  for (const auto rank : stall ? stall->suspects : Ranks()) text += fmt::format(" {}", rank);
  return text;
}

// The remarks that the rules make of a job's log lines.
class StalledJob {
 public:
  void say(std::optional<std::uint32_t> rank, const std::string& glyph, const Values& values = {}) {
    const auto severity = glyph == "job.collective.counters" ? Severity::kInfo : Severity::kError;
    const Glyph& kept = glyphs_.try_emplace(glyph, Glyph{.name = glyph, .severity = severity}).first->second;
    remarks_.push_back({.remark = &kept_.emplace_back(Remark{.glyph = &kept, .values = values}),
                        .rank = rank,
                        .file = file});
  }

  struct Wait {
    std::int64_t seq = 100;
    std::string op = "ALLREDUCE";
    std::int64_t size = 1024;
    std::string group = "0";  // empty, as before PyTorch 2.3, for no line of counters
    std::optional<std::int64_t> index;
    std::int64_t ahead = 0;  // how many more it has enqueued
  };

  void time_out(const Ranks& ranks, const Wait& wait) {
    for (const auto rank : ranks) {
      const auto index = wait.index.value_or(rank);
      say(rank, "job.collective.timeout",
          Values().add("rank", index).add("seq", wait.seq).add("op", wait.op).add("numel_in", wait.size));
      if (wait.group.empty()) continue;
      say(rank, "job.collective.counters",
          Values()
              .add("group", wait.group)
              .add("group_rank", index)
              .add("seq", wait.seq)
              .add("enqueued", wait.seq + wait.ahead)
              .add("completed", wait.seq - 1));
    }
  }

  void get_signal(const Ranks& ranks, std::int64_t enqueued, std::int64_t completed, std::uint32_t from = 0) {
    for (const auto rank : ranks) {
      say(rank, "job.collective.counters",
          Values()
              .add("group", "0")
              .add("group_rank", rank)
              .add("enqueued", enqueued)
              .add("completed", completed)
              .add("signalled_by", from));
    }
  }

  void collect(std::uint32_t ranks) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) roster.collected.insert(rank);
  }

  std::optional<Stall> stall() const { return find_stall(remarks_, roster); }
  std::string verdict() const { return verdict_of(stall()); }
  std::optional<std::uint32_t> speaker(std::size_t index) const { return remarks_.at(index).rank; }

  Roster roster;
  std::string_view file;

 private:
  Glyphs glyphs_;
  std::deque<Remark> kept_;
  std::vector<RankRemark> remarks_;
};

}  // namespace backstay
