#include "checkpoint/staging.h"

#include <algorithm>
#include <cstring>

#include "checkpoint/checksum.h"
#include "checkpoint/copying.h"
#include "os/threads.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kBlocksOfATask = 16;
constexpr std::uint64_t kTaskBytes = kBlocksOfATask * kBlockBytes;

}  // namespace

void Staging::begin() {
  end_ = 0;
  checksums_.clear();
}

Result<void> Staging::reserve(std::uint64_t data_bytes) {
  const std::uint64_t needed = data_bytes + data_bytes / kBlockBytes * sizeof(std::uint64_t) + kBlockBytes;
  if (needed <= memory_.bytes().size()) return {};
  // Untouched pages cost nothing, and a state that grows a little should not be pinned anew each time.
  return memory_.grow(round_up(needed + needed / 8 + kTaskBytes, kTaskBytes));
}

void Staging::fill_block(std::uint64_t block, std::span<const Piece> pieces, std::span<char> scratch) {
  const std::uint64_t begin = block * kBlockBytes;
  const std::uint64_t end = std::min(begin + kBlockBytes, round_up(end_, kDiskAlignment));
  char* const place = memory_.bytes().data() + begin;
  auto piece =
      std::ranges::partition_point(pieces, [&](const Piece& p) { return p.offset + p.size <= begin; });
  if (piece != pieces.end() && piece->offset <= begin && piece->offset + piece->size >= end) {
    checksums_[block] = piece->source == nullptr
                            ? checksum({place, end - begin})
                            : copy_and_sum({piece->source + (begin - piece->offset), end - begin}, place);
    return;
  }
  // A block of several pieces is gathered first.
  std::uint64_t at = begin;
  for (; piece != pieces.end() && piece->offset < end; ++piece) {
    const std::uint64_t from = std::max(piece->offset, begin);
    const std::uint64_t to = std::min(piece->offset + piece->size, end);
    const char* source =
        piece->source != nullptr ? piece->source + (from - piece->offset) : place + (from - begin);
    std::memset(scratch.data() + (at - begin), 0, from - at);
    std::memcpy(scratch.data() + (from - begin), source, to - from);
    at = to;
  }
  std::memset(scratch.data() + (at - begin), 0, end - at);
  checksums_[block] = checksum({scratch.data(), end - begin});
  // Not the padding: the pieces of a later call may be in place there already.
  std::memcpy(place, scratch.data(), std::min(end, end_) - begin);
}

Result<void> Staging::add(std::span<const Piece> pieces, unsigned threads) {
  // The last block so far is summed again, with what now follows in it.
  std::vector<Piece> all{{.size = end_}};
  std::uint64_t end = end_;
  for (const Piece& piece : pieces) {
    if (piece.offset < end) return fail("pieces of a snapshot overlap at byte {}", piece.offset);
    end = piece.offset + piece.size;
    all.push_back(piece);
  }
  if (auto room = reserve(end); !room) return room;
  const std::uint64_t first = std::exchange(end_, end) / kBlockBytes;
  checksums_.resize(round_up(end_, kBlockBytes) / kBlockBytes);
  const std::uint64_t blocks = checksums_.size() - first;
  std::vector<std::vector<char>> scratch(std::max(threads, 1U));
  for_each_index(round_up(blocks, kBlocksOfATask) / kBlocksOfATask, threads,
                 [&](std::size_t task, unsigned worker) {
                   const std::uint64_t from = first + task * kBlocksOfATask;
                   const std::uint64_t to = std::min<std::uint64_t>(from + kBlocksOfATask, checksums_.size());
                   if (to * kBlockBytes > populated_)
                     memory_.populate(from * kBlockBytes, (to - from) * kBlockBytes);
                   scratch[worker].resize(kBlockBytes);
                   for (std::uint64_t block = from; block < to; ++block)
                     fill_block(block, all, scratch[worker]);
                 });
  populated_ = std::max<std::uint64_t>(populated_, checksums_.size() * kBlockBytes);
  return {};
}

Result<std::string_view> Staging::finish(PartOrigin origin, std::string_view index) {
  const std::uint64_t data_bytes = round_up(end_, kDiskAlignment);
  const std::string trailer = make_trailer(origin, data_bytes, index, checksums_);
  if (const auto room = memory_.grow(data_bytes + trailer.size()); !room) return fail(room.error());
  std::ranges::fill(memory_.bytes().subspan(end_, data_bytes - end_), 0);
  std::ranges::copy(trailer, memory_.bytes().data() + data_bytes);
  return std::string_view(memory_.bytes().data(), data_bytes + trailer.size());
}

std::vector<std::uint64_t> fingerprints(std::span<const Piece> pieces, unsigned threads) {
  std::vector<std::string_view> slices;
  for (const Piece& piece : pieces) {
    const std::string_view bytes(piece.source, piece.size);
    for (std::uint64_t at = 0; at < piece.size; at += kTaskBytes)
      slices.push_back(bytes.substr(at, kTaskBytes));
  }
  std::vector<std::uint64_t> sums(slices.size());
  for_each_index(slices.size(), threads,
                 [&](std::size_t index, unsigned) { sums[index] = checksum(slices[index]); });
  std::vector<std::uint64_t> prints;
  prints.reserve(pieces.size());
  const auto* next = reinterpret_cast<const char*>(sums.data());
  for (const Piece& piece : pieces) {
    const std::size_t size = round_up(piece.size, kTaskBytes) / kTaskBytes * sizeof(std::uint64_t);
    prints.push_back(checksum({next, size}));
    next += size;
  }
  return prints;
}

}  // namespace backstay::ckpt
