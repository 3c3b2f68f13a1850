#include "diagnose/stall_silence.h"

#include <algorithm>

namespace backstay {
namespace {

bool report_in_one_file(const Scene& scene, std::span<const RankRemark> remarks) {
  const auto file = remarks[scene.waiting.begin()->second].file;
  return !file.empty() &&
         std::ranges::all_of(scene.waiting, [&](auto row) { return remarks[row.second].file == file; });
}

// Launchers give each host a block of ranks.
bool is_one_host(const std::vector<Rank>& ranks, Rank world_size) {
  const auto size = static_cast<Rank>(ranks.size());
  return (size == 4 || size == 8 || size == 16) && ranks.front() % size == 0 &&
         ranks.back() == ranks.front() + size - 1 && world_size % size == 0;
}

// Where every wait is in a group whose members are known, a rank outside them holds up nobody.
std::optional<std::set<Rank>> awaited(const Scene& scene, std::span<const Blockage> blockages) {
  std::set<Rank> ranks;
  std::set<Rank> explained;
  for (const Blockage& blockage : blockages) {
    if (blockage.group->members.empty()) return std::nullopt;
    ranks.insert(blockage.unheard.begin(), blockage.unheard.end());
    for (const Cited* waiters : {&blockage.in_lowest, &blockage.in_later}) {
      for (const auto& [rank, remark] : *waiters) explained.insert(rank);
    }
  }
  for (const PeerWait& wait : scene.peer_waits) {
    ranks.insert(wait.peer);
    explained.insert(wait.rank);
  }
  return explained.size() >= scene.waiting.size() ? std::optional(ranks) : std::nullopt;
}

}  // namespace

std::vector<Rank> find_absent(const Scene& scene, std::span<const Blockage> blockages,
                              std::span<const RankRemark> remarks, const Roster& roster) {
  if (scene.waiting.size() < 2 || scene.has_nameless_collective) return {};
  const bool gaps_count = report_in_one_file(scene, remarks) || 2 * scene.dumped.size() >= scene.world_size;
  const auto wanted = awaited(scene, blockages);
  std::vector<Rank> silent;
  std::size_t uncollected = 0;
  for (Rank rank = 0; rank < scene.world_size; ++rank) {
    if (scene.waiting.contains(rank) || scene.dumped.contains(rank) || scene.unreadable.contains(rank))
      continue;
    if (wanted && !wanted->contains(rank)) continue;
    if (gaps_count || roster.collected.contains(rank)) {
      silent.push_back(rank);
    } else {
      ++uncollected;
    }
  }
  const std::size_t heard = std::max(scene.waiting.size(), scene.dumped.size());
  if (silent.empty() || 2 * uncollected > heard) return {};
  const bool are_few = silent.size() == 1 || 7 * silent.size() <= heard;
  return are_few || (is_one_host(silent, scene.world_size) && silent.size() <= heard) ? silent
                                                                                      : std::vector<Rank>();
}

}  // namespace backstay
