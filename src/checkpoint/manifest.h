#pragma once

#include <string>
#include <vector>

#include "checkpoint/flaw.h"
#include "checkpoint/layout.h"
#include "os/disk.h"

namespace backstay::ckpt {

struct PartSummary {
  std::uint64_t size_bytes = 0;
  std::uint64_t checksum = 0;  // of the part's trailer, which holds those of its data

  bool operator==(const PartSummary&) const = default;
};

// What ties the parts of one checkpoint together.
struct Manifest {
  CheckpointId id;
  Time committed;
  std::vector<PartSummary> parts;  // by rank; never empty

  std::uint64_t size_bytes() const;
};

std::string to_text(const Manifest& manifest);
// `path` is for messages.
[[nodiscard]] Checked<Manifest> parse_manifest(std::string_view text, const std::string& path);
// That of the checkpoint in `folder`. With `expected`, one of another step is damage.
[[nodiscard]] Checked<Manifest> read_manifest(Folders& folders, const std::string& folder,
                                              std::optional<CheckpointId> expected);

}  // namespace backstay::ckpt
