#include "checkpoint/zip_check.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include "checkpoint/reading_threads.h"
#include "os/threads.h"

namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kRunBytes = 4 << 20;
constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;

struct alignas(kDiskAlignment) RunBuffer {
  std::array<char, kRunBytes> bytes;
};

// As much of a member as lies in one run of the file.
struct Slice {
  std::size_t member = 0;
  ByteRange range;
  uLong crc = 0;
};

uLong crc_of(uLong before, const char* bytes, std::size_t size) {
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes), size);
}

std::vector<std::vector<Slice>> plan_runs(std::span<const ZipMember> members) {
  std::map<std::uint64_t, std::vector<Slice>> by_number;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (members[index].method != kStored) continue;
    for (ByteRange rest = members[index].data; rest.size() > 0;) {
      const std::uint64_t number = rest.begin / kRunBytes;
      const std::uint64_t end = std::min(rest.end, (number + 1) * kRunBytes);
      by_number[number].push_back({index, {rest.begin, end}});
      rest.begin = end;
    }
  }
  std::vector<std::vector<Slice>> runs;
  runs.reserve(by_number.size());
  for (auto& [number, run] : by_number) runs.push_back(std::move(run));
  return runs;
}

Result<void> sum_run(const ReadableFile& file, std::vector<Slice>& run, RunBuffer& buffer) {
  const std::uint64_t begin = run.front().range.begin / kRunBytes * kRunBytes;
  const auto bytes = std::span(buffer.bytes).first(std::min(kRunBytes, file.size() - begin));
  if (auto read = file.read(begin, bytes); !read) return read;
  for (Slice& slice : run) slice.crc = crc_of(0, &bytes[slice.range.begin - begin], slice.range.size());
  return {};
}

Checked<std::vector<uLong>> sum_stored(const ReadableFile& file, std::span<const ZipMember> members) {
  auto runs = plan_runs(members);
  std::vector<std::unique_ptr<RunBuffer>> buffers(reading_threads());
  std::vector<Result<void>> outcomes(runs.size());
  std::atomic<bool> failed = false;
  for_each_index(runs.size(), buffers.size(), [&](std::size_t index, unsigned worker) {
    if (failed) return;
    if (!buffers[worker]) buffers[worker] = std::make_unique_for_overwrite<RunBuffer>();
    outcomes[index] = sum_run(file, runs[index], *buffers[worker]);
    if (!outcomes[index]) failed = true;
  });
  std::vector<uLong> crcs(members.size());
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (!outcomes[index]) return unreadable(outcomes[index].error());
    for (const Slice& slice : runs[index]) {
      crcs[slice.member] =
          crc32_combine(crcs[slice.member], slice.crc, static_cast<z_off_t>(slice.range.size()));
    }
  }
  return crcs;
}

// PyTorch deflates only TorchScript's code. Nothing if the stream is damaged.
Checked<std::optional<uLong>> sum_deflated(FileWindow& window, const ZipMember& member) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return unreadable({"out of memory"});
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::string plain(64 << 10, '\0');
  uLong crc = 0;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= member.plain_size) {
    const std::uint64_t at = member.data.begin + stream.total_in;
    if (stream.avail_in == 0) {
      const auto bytes = window.read(at, std::min(kRunBytes, member.data.end - at));
      if (!bytes) return tl::unexpected(bytes.error());
      stream.next_in = reinterpret_cast<const Bytef*>(bytes->data());
      stream.avail_in = bytes->size();
    }
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = plain.size();
    status = inflate(&stream, Z_NO_FLUSH);
    crc = crc_of(crc, plain.data(), plain.size() - stream.avail_out);
  }
  if (status != Z_STREAM_END || stream.total_out != member.plain_size) return std::nullopt;
  return crc;
}

CrcOutcome compare(const ZipMember& member, std::optional<uLong> found) {
  if (member.method != kStored && member.method != kDeflated) return CrcOutcome::kUnknownMethod;
  if (found == member.crc) return CrcOutcome::kMatches;
  // With CRCs switched off PyTorch writes 0. Damage would have to zero both copies of it.
  return found && member.crc == 0 ? CrcOutcome::kAbsent : CrcOutcome::kDiffers;
}

}  // namespace

Checked<std::vector<CrcOutcome>> check_crcs(const ReadableFile& file, std::span<const ZipMember> members) {
  const auto stored = sum_stored(file, members);
  if (!stored) return tl::unexpected(stored.error());
  FileWindow window(file);
  std::vector<CrcOutcome> outcomes;
  for (const ZipMember& member : members) {
    const auto found =
        member.method == kDeflated ? sum_deflated(window, member) : std::optional((*stored)[outcomes.size()]);
    if (!found) return tl::unexpected(found.error());
    outcomes.push_back(compare(member, *found));
  }
  return outcomes;
}

}  // namespace backstay::ckpt
