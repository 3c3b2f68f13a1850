#include "checkpoint/part.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "checkpoint/checksum.h"

namespace backstay::ckpt {
namespace {

constexpr std::array<char, 8> kPartMagic{'B', 'S', 'T', 'Y', 'P', 'A', 'R', 'T'};
constexpr std::uint64_t kLargestIndex = 1 << 30;

// As it lies in the file.
struct Footer {
  std::array<char, 8> magic = kPartMagic;
  std::uint32_t version = 1;
  std::uint32_t block_bytes = kBlockBytes;
  PartOrigin origin;
  std::uint64_t data_bytes = 0;
  std::uint64_t index_bytes = 0;
  std::uint64_t checksum = 0;  // of all of the trailer before it
};
static_assert(sizeof(Footer) == 64 && std::endian::native == std::endian::little);

constexpr std::size_t kChecksumBytes = sizeof(std::uint64_t);

std::uint64_t blocks_in(std::uint64_t data_bytes) { return round_up(data_bytes, kBlockBytes) / kBlockBytes; }

bool fits(const Footer& footer, std::uint64_t size) {
  if (footer.version != 1 || footer.block_bytes != kBlockBytes) return false;
  if (footer.data_bytes > size || footer.data_bytes % kDiskAlignment != 0) return false;
  const std::uint64_t rest = blocks_in(footer.data_bytes) * kChecksumBytes + sizeof footer;
  return footer.index_bytes <= kLargestIndex && footer.data_bytes + footer.index_bytes + rest == size;
}

struct Opened {
  std::unique_ptr<ReadableFile> file;
  Footer footer;
};

Checked<Opened> open_footer(Disk& disk, const std::string& path) {
  auto file = disk.open(path, Caching::kUse);
  if (!file) return unreadable(file.error());
  if (!*file) return damaged("{}: missing", path);
  const std::uint64_t size = (*file)->size();
  std::array<char, sizeof(Footer)> bytes{};
  if (size >= bytes.size()) {
    if (const auto read = (*file)->read(size - bytes.size(), bytes); !read) return unreadable(read.error());
  }
  const auto footer = std::bit_cast<Footer>(bytes);
  if (footer.magic != kPartMagic || !fits(footer, size)) {
    return damaged("{}: it is cut short or its end is damaged, at {}", path, counted(size, "byte"));
  }
  return Opened{std::move(*file), footer};
}

tl::unexpected<Flaw> misplaced(const std::string& path, PartOrigin found) {
  return damaged("{}: it belongs to {}, as rank {} of {}", path, name_of(found.id), found.rank, found.ranks);
}

}  // namespace

std::string make_trailer(PartOrigin origin, std::uint64_t data_bytes, std::string_view index,
                         std::span<const std::uint64_t> block_checksums) {
  const std::size_t rest = block_checksums.size_bytes() + sizeof(Footer);
  std::string trailer(index);
  trailer.resize(round_up(index.size() + rest, kDiskAlignment) - rest, ' ');
  const Footer footer{.origin = origin, .data_bytes = data_bytes, .index_bytes = trailer.size()};
  trailer.append(reinterpret_cast<const char*>(block_checksums.data()), block_checksums.size_bytes());
  trailer.append(reinterpret_cast<const char*>(&footer), sizeof footer - kChecksumBytes);
  const std::uint64_t sum = checksum(trailer);
  return trailer.append(reinterpret_cast<const char*>(&sum), kChecksumBytes);
}

std::uint64_t checksum_in_footer(std::string_view part) {
  std::uint64_t sum = 0;
  std::memcpy(&sum, &part[part.size() - kChecksumBytes], kChecksumBytes);
  return sum;
}

Checked<Part> open_part(Disk& disk, const std::string& path, PartOrigin expected) {
  const auto opened = open_footer(disk, path);
  if (!opened) return tl::unexpected(opened.error());
  const auto& [file, footer] = *opened;
  std::string trailer(file->size() - footer.data_bytes - kChecksumBytes, '\0');
  if (const auto read = file->read(footer.data_bytes, trailer); !read) return unreadable(read.error());
  if (checksum(trailer) != footer.checksum) return damaged("{}: its index does not match its checksum", path);
  if (footer.origin != expected) return misplaced(path, footer.origin);
  Part part{path, footer.origin, {file->size(), footer.checksum}, footer.data_bytes};
  part.block_checksums.resize(blocks_in(footer.data_bytes));
  trailer.copy(reinterpret_cast<char*>(part.block_checksums.data()),
               part.block_checksums.size() * kChecksumBytes, footer.index_bytes);
  part.index = trim_right(std::string_view(trailer).substr(0, footer.index_bytes));
  return part;
}

Checked<Part> open_part(Disk& disk, const std::string& folder, const Manifest& manifest, std::uint32_t rank) {
  const auto ranks = static_cast<std::uint32_t>(manifest.parts.size());
  if (rank >= ranks) return damaged("{}: it has no rank {}", folder, rank);
  auto part = open_part(disk, path_in(folder, part_name(rank)), {manifest.id, rank, ranks});
  if (part && part->summary != manifest.parts[rank]) {
    return damaged("{}: it is not the file that the manifest names, but one from another run", part->path);
  }
  return part;
}

Checked<PartSummary> summarize_part(Disk& disk, const std::string& path, PartOrigin expected) {
  const auto opened = open_footer(disk, path);
  if (!opened) return tl::unexpected(opened.error());
  if (opened->footer.origin != expected) return misplaced(path, opened->footer.origin);
  return PartSummary{opened->file->size(), opened->footer.checksum};
}

}  // namespace backstay::ckpt
