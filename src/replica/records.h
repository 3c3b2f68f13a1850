#pragma once

#include <string>
#include <vector>

#include "checkpoint/flaw.h"
#include "checkpoint/records.h"
#include "replica/store.h"

// What replication keeps beside the checkpoints; see docs/replication.md.
namespace backstay::replica {

using ckpt::CheckpointId;

// PyTorch's checkpoints are given generations, claims and manifests like ours, in a folder of their own. So
// one fence and one rule of retention serve both.
enum class Format : std::uint8_t { kOurs, kForeign };

inline constexpr std::string_view kOwnFolder = ".backstay";

// The folder, below the root, that holds the generations.
std::string records_root(Format format);
std::string folder_of(Format format, CheckpointId id);
std::string claim_path(Format format, std::uint64_t generation);

constexpr std::uint64_t epoch_of(std::uint64_t generation) { return generation / ckpt::kGenerationsPerEpoch; }

struct CopyFile {
  std::string name;  // ours: in the checkpoint's folder. Foreign: below the root
  std::uint64_t size_bytes = 0;
  std::string digest;  // empty until it has been read

  bool operator==(const CopyFile&) const = default;
};

// One checkpoint, at either end.
struct Copy {
  Format format = Format::kOurs;
  CheckpointId id;   // of a foreign one, the step is a number that grows with `written`
  std::string name;  // below the root
  std::optional<std::uint64_t> step;
  Time written;
  std::vector<CopyFile> files;  // without the manifest

  std::uint64_t size_bytes() const;
  Names file_names() const;
};

// Where its files lie within the folder of its manifest. A foreign one's move on to their own names.
std::string data_folder(const Copy& copy, const std::string& folder);
// Whether it is the .metadata of a DCP folder.
bool commits_folder(std::string_view path);
// Those are the second batch, so that they are also the newest.
std::array<Names, 2> in_batches(const Names& names);

std::string foreign_manifest(const Copy& copy);
// `path` is for messages.
[[nodiscard]] ckpt::Checked<Copy> parse_copy(Format format, CheckpointId id, std::string_view manifest,
                                             const std::string& path);

// What a replicator last saw at its source, from which a failover tells how much is lost.
struct Status {
  std::string source;  // "HOST:FOLDER"
  Time seen;
  std::string newest;  // the name of the newest checkpoint that counted; empty if there was none
  std::optional<std::uint64_t> step;
  Time written;
};

// Each epoch has its own, so that an old primary cannot overwrite its successor's.
std::string status_path(std::uint64_t epoch);
std::optional<std::uint64_t> epoch_of_status(std::string_view path);
// In the folder that took over: a status whose newest checkpoint is the foreign one that was resumed from.
std::string resumed_path(std::uint64_t epoch);
std::string to_text(const Status& status);
// Nothing if it is damaged, or of another version.
std::optional<Status> parse_status(std::string_view text);

// A failover's bid for a generation is an empty file, "gen-1000000.<random>", in this folder.
inline constexpr std::string_view kBidsFolder = ".backstay/bids/";

// What stands in the file `fenced`.
std::string fence_notice(const ckpt::Claim& claim);

}  // namespace backstay::replica
