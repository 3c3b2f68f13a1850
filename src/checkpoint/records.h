#pragma once

#include <map>
#include <string>

#include "checkpoint/flaw.h"
#include "checkpoint/layout.h"
#include "os/disk.h"

// The small records that decide which checkpoints count. None is ever changed, so copying replicates them.
namespace backstay::ckpt {

// A failover claims the next multiple of this, which an old primary cannot reach by restarting.
inline constexpr std::uint64_t kGenerationsPerEpoch = 1'000'000;

// A writer's right to a generation.
struct Claim {
  std::uint64_t generation = 0;
  std::string run;     // chosen by a folder's first claim and handed down, so that two runs can be told apart
  std::string writer;  // for people: the host that claimed it
  Time time;
  // For each earlier generation, its last step that counts. Whatever else they commit is ignored.
  std::map<std::uint64_t, std::uint64_t> inherits;

  bool accepts(CheckpointId id) const;
};

// The record twice over, since damage to it must not change which checkpoints count.
std::string to_text(const Claim& claim);

struct ParsedClaim {
  std::optional<Claim> claim;  // nothing if both copies are damaged
  bool intact = true;
};

// Fails only for a format from a later release. `path` is for that message.
[[nodiscard]] Result<ParsedClaim> parse_claim(std::string_view text, const std::string& path);

// Steps whose numbers turned out wrong: those from `from_step` on, in `generation` and all before it. The
// file's name says that much, so no damage to its content can bring them back.
struct Revocation {
  std::uint64_t generation = 0;
  std::uint64_t from_step = 0;
  std::string reason;

  bool covers(CheckpointId id) const { return id.generation <= generation && id.step >= from_step; }
};

std::string name_of(const Revocation& revocation);  // "gen-000007-from-step-000001200.json"
std::optional<Revocation> parse_revocation_name(std::string_view name);
std::string to_text(const Revocation& revocation);
// Nothing if the text is damaged.
std::optional<std::string> parse_revocation_reason(std::string_view text);

}  // namespace backstay::ckpt
