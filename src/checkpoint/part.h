#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/flaw.h"
#include "checkpoint/manifest.h"
#include "os/disk.h"

// A part is one rank's file: data, then a trailer of its index, a checksum for each block of the data, and a
// footer.
namespace backstay::ckpt {

// Small enough to stay in a core's cache between being copied and being summed.
inline constexpr std::uint64_t kBlockBytes = 256 << 10;

constexpr std::uint64_t round_up(std::uint64_t number, std::uint64_t unit) {
  return (number + unit - 1) / unit * unit;
}

struct PartOrigin {
  CheckpointId id;
  std::uint32_t rank = 0;
  std::uint32_t ranks = 1;

  bool operator==(const PartOrigin&) const = default;
};

// A part whose trailer has been read and found sound. Its data has not.
struct Part {
  std::string path;
  PartOrigin origin;
  PartSummary summary;
  std::uint64_t data_bytes = 0;  // a multiple of kDiskAlignment
  std::string index;             // JSON
  std::vector<std::uint64_t> block_checksums;
};

// What follows `data_bytes` of data. Its size too is a multiple of kDiskAlignment.
std::string make_trailer(PartOrigin origin, std::uint64_t data_bytes, std::string_view index,
                         std::span<const std::uint64_t> block_checksums);
// The checksum that a manifest will give for these bytes of a whole part.
std::uint64_t checksum_in_footer(std::string_view part);

// A part from any other place than `expected` is damage.
[[nodiscard]] Checked<Part> open_part(Disk& disk, const std::string& path, PartOrigin expected);
// The very part that the manifest in `folder` names for this rank.
[[nodiscard]] Checked<Part> open_part(Disk& disk, const std::string& folder, const Manifest& manifest,
                                      std::uint32_t rank);
// Reads only the footer.
[[nodiscard]] Checked<PartSummary> summarize_part(Disk& disk, const std::string& path, PartOrigin expected);

}  // namespace backstay::ckpt
