#pragma once

#include "checkpoint/survey.h"

// Who may write to a folder of checkpoints, and which steps may be resumed from.
//
// A new writer first makes its generation's folder, and then lists what it inherits. An old writer first
// commits, and then looks for a newer folder. So a commit that was reported is always inherited.
namespace backstay::ckpt {

struct ClaimRequest {
  std::string writer;
  Time time;
  // A writer that goes back to an earlier step needs a new generation. It names the one that it holds, and
  // is refused if it has been superseded.
  std::optional<std::uint64_t> holding;
  // For a failover: the generation to take, which must be above all others. The folder may be fenced.
  std::optional<std::uint64_t> exactly;
};

// The claim that inherits all that counts in the survey.
Claim claim_after(const Survey& survey, std::uint64_t generation, const std::string& writer, Time time);

// Creates `root`, and its folders for leases and revocations, for a writer that holds nothing.
[[nodiscard]] Result<Claim> claim_generation(Disk& disk, const std::string& root,
                                             const ClaimRequest& request);
// For a writer that never began a save. The one before it may then go on.
[[nodiscard]] Result<void> withdraw_claim(Disk& disk, const std::string& root, std::uint64_t generation);
// Fails, saying why, if that generation is superseded, fenced or gone.
[[nodiscard]] Result<void> check_still_writer(Disk& disk, const std::string& root, std::uint64_t generation);

// Revokes these steps in every generation so far, with those that its writer has yet to save.
[[nodiscard]] Result<Revocation> revoke_steps(Disk& disk, const std::string& root, std::uint64_t from_step,
                                              const std::string& reason);

}  // namespace backstay::ckpt
