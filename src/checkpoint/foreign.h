#pragma once

#include <string>
#include <vector>

#include "checkpoint/reading.h"

// Checkpoints that other programs wrote. Nothing here runs code from them.
namespace backstay::ckpt {

enum class ForeignKind : std::uint8_t { kDcp, kTorchSave, kSafetensors };

std::string_view to_word(ForeignKind kind);  // "dcp", "torch.save", "safetensors"

struct ForeignFile {
  std::string path;
  std::uint64_t size_bytes = 0;
  Time modified;

  bool operator==(const ForeignFile&) const = default;
};

// A folder of torch.distributed.checkpoint, or a single file, as it was when it was found. It may be
// unfinished.
struct Foreign {
  ForeignKind kind = ForeignKind::kDcp;
  std::string path;
  // Of a folder, all files that lie directly in it. Those that commit it (.metadata, or one for each rank)
  // come last.
  std::vector<ForeignFile> files;

  std::uint64_t size_bytes() const;
  Time modified() const;  // of the file that was written last

  bool operator==(const Foreign&) const = default;
};

struct Found {
  std::vector<Foreign> foreign;  // newest first
  // Folders in our own format, each before those inside it: roots, and generations or checkpoints on their
  // own.
  std::vector<std::string> ours;
  std::vector<Error> unreadable;  // folders below the path
};

// Whether a search goes on in a folder of ours, for what others have put there.
enum class Reach : std::uint8_t { kUpToOurs, kInsideOurs };

// What is at `path` and below it; each path that is found begins with it. Links to folders are not followed,
// except for `path` itself. Fails if that is not there.
[[nodiscard]] Result<Found> find_checkpoints(Disk& disk, const std::string& path,
                                             Reach reach = Reach::kUpToOurs);

// Whether a file of this name commits a DCP folder.
bool is_dcp_metadata(std::string_view name);

// The flaws, at most one for each file. One that is not damage says what cannot be told: a file that cannot
// be read, or that carries no checksum.
//
// kTrailers reads little, and finds what is missing or cut short; it does not mind a lack of checksums. So a
// checkpoint is complete if it has no flaw at that depth.
std::vector<Flaw> verify_foreign(Disk& disk, const Foreign& foreign, Depth depth);

}  // namespace backstay::ckpt
