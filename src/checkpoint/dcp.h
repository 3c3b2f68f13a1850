#pragma once

#include "checkpoint/foreign.h"
#include "checkpoint/zip_check.h"

// The folders that torch.distributed.checkpoint writes.
namespace backstay::ckpt {

// A tensor's shard, or any other value: usually one archive of torch.save.
struct DcpItem {
  std::string name;
  std::string file;
  ByteRange range;
  bool is_tensor = false;
  bool is_partial = false;  // the sizes of its tensor's shards do not add up to the whole
  std::string transform;    // the first extension that it went through, such as "stream.zstd/1"
};

struct DcpMetadata {
  std::vector<DcpItem> items;  // by file and offset
  std::string doubt;           // what is in it that PyTorch does not write; empty if nothing is
};

// A .metadata file has no checksum, so it is held against itself:
// each shard that it describes must have a place. The message of a flaw names no file.
[[nodiscard]] Checked<DcpMetadata> parse_dcp_metadata(std::string_view bytes);

// Of a file named as "__3_0.distcp" or "__3.metadata".
std::optional<std::uint64_t> dcp_rank_of(std::string_view path);

struct LateShard {
  std::string path;
  Duration after_metadata{};
};

// PyTorch overwrites a folder in place and writes the metadata last. Each shard of an interrupted save is
// sound by itself, so only its time shows that two saves are mixed.
std::optional<LateShard> first_late_shard(const Foreign& folder);

std::vector<Flaw> verify_dcp(Disk& disk, const Foreign& folder, Depth depth);

}  // namespace backstay::ckpt
