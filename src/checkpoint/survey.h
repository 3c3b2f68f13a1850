#pragma once

#include <string>
#include <vector>

#include "checkpoint/records.h"

namespace backstay::ckpt {

enum class Standing : std::uint8_t { kCurrent, kRevoked, kSuperseded };

std::string_view to_word(Standing standing);  // "current", "revoked", "superseded"

// A committed checkpoint, by its name alone: it may yet prove damaged.
struct Listed {
  CheckpointId id;
  Standing standing = Standing::kCurrent;
  std::string why;  // it does not count; empty if it does
};

struct Generation {
  std::uint64_t number = 0;
  bool withdrawn = false;      // its writer ended without saving, so it supersedes nobody
  std::optional<Claim> claim;  // nothing if that is unfinished or lost
  std::string damage;          // to its claim, as in Survey::damage; empty if there is none
};

// What an interrupted save or removal left behind.
struct Leftover {
  CheckpointId id;
  std::string name;  // below the root
};

// What a folder of checkpoints holds.
struct Survey {
  std::vector<Listed> checkpoints;      // newest first
  std::vector<Generation> generations;  // oldest first
  std::vector<Revocation> revocations;
  std::vector<Leftover> leftovers;
  std::optional<std::string> fenced;   // why no writer may use this folder: another site has taken over
  std::vector<std::string> damage;     // to records; each names its file
  std::vector<std::string> strangers;  // names in the root that are not ours

  // The newest that is readable and not withdrawn, which decides what counts; or null.
  const Claim* ruling_claim() const;
  // Of those that are not withdrawn; 0 if there is none.
  std::uint64_t newest_generation() const;
};

// Reads names and records, and no checkpoint. Fails if `root` is not there.
[[nodiscard]] Result<Survey> survey_folder(Folders& folders, const std::string& root);

}  // namespace backstay::ckpt
