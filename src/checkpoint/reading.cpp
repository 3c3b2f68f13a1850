#include "checkpoint/reading.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "checkpoint/reading_threads.h"
#include "os/read_buffer.h"
#include "os/threads.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kRunBytes = ReadBuffer::kBytes;
static_assert(kRunBytes % kBlockBytes == 0);

}  // namespace

// Whole blocks that are read in one call, and the pieces that lie in them.
struct PartReader::Run {
  const Part* part = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::vector<Wanted> pieces;
};

// It keeps one file open, so that a checkpoint of thousands of parts needs few descriptors.
struct PartReader::Worker {
  std::optional<ReadBuffer> buffer;
  const Part* part = nullptr;
  std::unique_ptr<ReadableFile> file;
};

Checked<std::vector<PartReader::Run>> PartReader::plan(std::span<const Wanted> wanted) {
  std::map<std::pair<std::string_view, std::uint64_t>, Run> by_place;
  for (Wanted rest : wanted) {
    const Part& part = *rest.part;
    if (rest.offset > part.data_bytes || rest.size > part.data_bytes - rest.offset) {
      return damaged("{}: its index points past its data", part.path);
    }
    while (rest.size > 0) {
      Wanted piece = rest;
      piece.size = std::min(rest.size, kRunBytes - rest.offset % kRunBytes);
      const std::uint64_t begin = piece.offset / kBlockBytes * kBlockBytes;
      const std::uint64_t end = std::min(round_up(piece.offset + piece.size, kBlockBytes), part.data_bytes);
      Run& run = by_place.try_emplace({part.path, begin / kRunBytes}, Run{&part, begin, end}).first->second;
      run.begin = std::min(run.begin, begin);
      run.end = std::max(run.end, end);
      run.pieces.push_back(piece);
      rest.offset += piece.size;
      rest.size -= piece.size;
      if (rest.target != nullptr) rest.target += piece.size;
    }
  }
  std::vector<Run> runs;
  runs.reserve(by_place.size());
  for (auto& [place, run] : by_place) runs.push_back(std::move(run));
  return runs;
}

Checked<void> PartReader::read(std::span<const Wanted> wanted) {
  const auto runs = plan(wanted);
  if (!runs) return tl::unexpected(runs.error());
  std::vector<Worker> workers(reading_threads());
  std::vector<Checked<void>> outcomes(runs->size());
  std::atomic<bool> failed = false;
  for_each_index(runs->size(), workers.size(), [&](std::size_t index, unsigned worker) {
    if (failed) return;
    outcomes[index] = read_run((*runs)[index], workers[worker]);
    if (!outcomes[index]) failed = true;
  });
  for (const auto& outcome : outcomes) {
    if (!outcome) return outcome;
  }
  return {};
}

Checked<void> PartReader::read_run(const Run& run, Worker& worker) {
  if (deliver_from_memory(run)) return {};
  if (worker.part != run.part) {
    auto file = disk_.open(run.part->path, run.pieces.front().caching);
    if (!file) return unreadable(file.error());
    if (!*file) return damaged("{}: missing", run.part->path);
    worker.file = std::move(*file);
    worker.part = run.part;
  }
  if (!worker.buffer) worker.buffer.emplace();
  const std::span bytes = worker.buffer->bytes().first(run.end - run.begin);
  if (const auto read = worker.file->read(run.begin, bytes); !read) return unreadable(read.error());
  return deliver(run, {bytes.data(), bytes.size()});
}

bool PartReader::deliver_from_memory(const Run& run) {
  const auto found = in_memory_.find(run.part->summary.checksum);
  if (found == in_memory_.end() || found->second.size() < run.end) return false;
  if (!deliver(run, found->second.substr(run.begin, run.end - run.begin))) return false;
  bytes_from_memory_ += run.end - run.begin;
  return true;
}

Checked<void> PartReader::deliver(const Run& run, std::string_view bytes) {
  const std::shared_lock lock(delivering_);
  if (abandoned_) return unreadable({fmt::format("{}: the read was given up", run.part->path)});
  for (std::uint64_t begin = run.begin; begin < run.end; begin += kBlockBytes) {
    const std::string_view block = bytes.substr(begin - run.begin, kBlockBytes);
    const std::uint64_t end = begin + block.size();
    if (checksum(block) != run.part->block_checksums[begin / kBlockBytes]) {
      return damaged("{}: bytes {} to {} do not match their checksum", run.part->path, with_commas(begin),
                     with_commas(end - 1));
    }
    for (const Wanted& piece : run.pieces) {
      const std::uint64_t from = std::max(piece.offset, begin);
      const std::uint64_t to = std::min(piece.offset + piece.size, end);
      if (piece.target == nullptr || from >= to) continue;
      std::memcpy(piece.target + (from - piece.offset), &block[from - begin], to - from);
    }
  }
  return {};
}

void PartReader::abandon() {
  abandoned_ = true;
  const std::unique_lock wait_for_copies(delivering_);
}

std::vector<Flaw> verify_checkpoint(Disk& disk, const std::string& folder,
                                    std::optional<CheckpointId> expected, Depth depth) {
  const auto manifest = read_manifest(disk, folder, expected);
  if (!manifest) return {manifest.error()};
  std::vector<Flaw> flaws;
  PartReader reader(disk);
  for (std::uint32_t rank = 0; rank < manifest->parts.size(); ++rank) {
    const auto sound = open_part(disk, folder, *manifest, rank).and_then([&](const Part& part) {
      const Wanted all{.part = &part, .size = depth == Depth::kEveryByte ? part.data_bytes : 0};
      return reader.read({&all, 1});
    });
    if (!sound) flaws.push_back(sound.error());
  }
  return flaws;
}

}  // namespace backstay::ckpt
