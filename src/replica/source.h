#pragma once

#include "checkpoint/foreign.h"
#include "checkpoint/survey.h"
#include "replica/records.h"

namespace backstay::replica {

// A checkpoint that counts in the folder that a trainer writes. It may yet prove damaged.
struct Original {
  Copy copy;  // of ours, `files` and `written` are empty if the manifest cannot be read
  std::string manifest;
  std::vector<ckpt::Foreign> members;  // what can be verified of a foreign one
};

struct Source {
  std::optional<Format> format;     // nothing while it holds no checkpoint and no claim
  ckpt::Survey survey;              // of a foreign one, only its claims and `fenced`
  std::vector<Original> originals;  // newest first
  // The foreign checkpoint that a failover brought here. The replica that it came from has it already.
  std::optional<Original> resumed;

  const Original* find(CheckpointId id) const;
};

// Reads names, records and manifests. Fails if `root` is not there.
[[nodiscard]] Result<Source> scan_source(Disk& disk, const std::string& root);

// All of PyTorch's complete checkpoints in the folder, whether they count or not; newest first.
[[nodiscard]] Result<std::vector<Original>> all_foreign(Disk& disk, const std::string& root);

// The folder below which its files have their names.
std::string files_folder(const std::string& root, const Copy& copy);

// Reads every byte. Nothing if it is sound.
std::optional<ckpt::Flaw> first_flaw(Disk& disk, const std::string& root, const Original& original);

// The step in a name such as "step-1200", "checkpoint-1200", "epoch=3-step=1200.ckpt" or "1200".
std::optional<std::uint64_t> step_in_name(std::string_view name);

// "HOST:/ABSOLUTE/FOLDER"
std::string site_name(const std::string& folder);

}  // namespace backstay::replica
