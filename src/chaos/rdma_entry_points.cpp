#include "chaos/rdma_entry_points.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "base/text.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/foreign_memory.h"

namespace backstay::chaos::rdma {
namespace {

// These two are ibv_context and ibv_qp_ex of <infiniband/verbs.h>. Programs have their layout compiled in, so
// it cannot change.
struct ContextImage {
  std::uint64_t device;
  std::array<std::uint64_t, 32> ops;
  int descriptor;
  std::array<int, 2> unused;
  pthread_mutex_t mutex;
  std::uint64_t abi;
};
constexpr std::size_t kPollOp = 11;
constexpr std::size_t kPostSendOp = 25;
constexpr std::uint64_t kExtendedAbi = ~std::uint64_t{0};

struct PairImage {
  std::uint64_t context;
  std::array<std::uint64_t, 6> unused;
  std::uint32_t state;
  std::uint32_t type;
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  std::array<std::uint64_t, 4 + 17> fields_and_builders;
  std::array<std::uint64_t, 3> start_complete_abort;
};
constexpr std::uint32_t kReadyToSend = 3;

struct MappedRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
};

struct AddressSpace {
  std::vector<MappedRange> code;   // of files
  std::vector<MappedRange> heaps;  // the main one, then the others from the smallest up
};

AddressSpace parse_address_space(std::string_view maps) {
  AddressSpace space;
  std::vector<MappedRange> main_heap;
  for (const auto line : split(maps, '\n')) {
    const auto words = split(line, ' ');
    const auto ends = words.size() < 5 ? std::vector<std::string_view>() : split(words[0], '-');
    if (ends.size() != 2) continue;
    const auto hex = [](std::string_view text) { return parse_u64(text, 16).value_or(0); };
    const MappedRange range{.start = hex(ends[0]), .end = hex(ends[1]), .offset = hex(words[2])};
    const bool is_file = words[4] != "0";
    if (is_file && words[1] == "r-xp") space.code.push_back(range);
    if (!is_file && words[1] == "rw-p") (line.ends_with("[heap]") ? main_heap : space.heaps).push_back(range);
  }
  std::ranges::sort(space.heaps, {}, [](const MappedRange& range) { return range.end - range.start; });
  space.heaps.insert(space.heaps.begin(), main_heap.begin(), main_heap.end());
  return space;
}

template <typename Value>
Value value_at(std::span<const std::byte> bytes, std::size_t offset = 0) {
  Value value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

class VerbsFinder {
 public:
  VerbsFinder(const AddressSpace& space, const std::set<int>& descriptors)
      : space_(space), descriptors_(descriptors) {}

  void search(std::uint64_t address, std::span<const std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += alignof(ContextImage)) {
      if (value_at<std::uint64_t>(bytes, at + offsetof(ContextImage, abi)) == kExtendedAbi)
        consider(address + at, value_at<ContextImage>(bytes, at));
      if (value_at<std::uint32_t>(bytes, at + offsetof(PairImage, state)) == kReadyToSend)
        consider(value_at<PairImage>(bytes, at));
    }
  }

  std::set<EntryPoint> found() const {
    std::set<EntryPoint> all = of_contexts_;
    for (const auto& [context, point] : of_pairs_) {
      if (contexts_.contains(context)) all.insert(point);
    }
    return all;
  }

 private:
  std::optional<EntryPoint> locate(shim::Path path, std::uint64_t address) const {
    const auto range = std::ranges::upper_bound(space_.code, address, {}, &MappedRange::end);
    if (range == space_.code.end() || address < range->start) return std::nullopt;
    return EntryPoint{path, fmt::format("{:x}-{:x}", range->start, range->end),
                      address - range->start + range->offset};
  }

  void consider(std::uint64_t address, const ContextImage& context) {
    if (!descriptors_.contains(context.descriptor)) return;
    const auto send = locate(shim::Path::kSend, context.ops[kPostSendOp]);
    const auto poll = locate(shim::Path::kCompletion, context.ops[kPollOp]);
    if (!send || !poll) return;
    contexts_.insert(address);
    of_contexts_.insert({*send, *poll});
  }

  void consider(const PairImage& pair) {
    const auto [start, complete, abort] = pair.start_complete_abort;
    const auto send = locate(shim::Path::kSend, complete);
    if (send && locate(send->path, start) && locate(send->path, abort))
      of_pairs_.emplace(pair.context, *send);
  }

  const AddressSpace& space_;
  const std::set<int>& descriptors_;
  std::set<std::uint64_t> contexts_;
  std::set<EntryPoint> of_contexts_;
  std::set<std::pair<std::uint64_t, EntryPoint>> of_pairs_;
};

}  // namespace

Result<std::set<EntryPoint>> find_entry_points(int pid, const std::set<int>& descriptors, Duration limit) {
  constexpr std::size_t kStepBytes = 1 << 20;
  // Larger ones hold tensors, or are only reserved.
  constexpr std::uint64_t kMostOfRangeBytes = 1 << 30;
  const auto maps = read_file(fmt::format("/proc/{}/maps", pid), 64 << 20);
  const auto memory = ProcessMemory::open(pid);
  if (!maps || !memory) return fail(maps ? memory.error() : maps.error());
  const AddressSpace space = parse_address_space(*maps);
  VerbsFinder finder(space, descriptors);
  std::vector<std::byte> buffer(kStepBytes + std::max(sizeof(ContextImage), sizeof(PairImage)));
  const Deadline deadline(limit);
  for (const MappedRange& heap : space.heaps) {
    const std::uint64_t end = std::min(heap.end, heap.start + kMostOfRangeBytes);
    for (std::uint64_t at = heap.start; at < end && !deadline.passed(); at += kStepBytes) {
      const auto part = std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), end - at));
      finder.search(at, part.first(memory->read(at, part)));
    }
  }
  return finder.found();
}

}  // namespace backstay::chaos::rdma
