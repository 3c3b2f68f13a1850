#pragma once

#include <set>

#include "checkpoint/retention.h"
#include "replica/source.h"

// The decisions of replication and failover, from what has been read at both ends.
namespace backstay::replica {

struct Verdict {
  enum class Kind : std::uint8_t {
    kGoOn,
    kWait,     // it may pass
    kRefused,  // the far end is not this source's replica
    kFenced,
  };

  Kind kind = Kind::kGoOn;
  std::string why;
};

// Whether the source may publish and prune. It must have been surveyed after the far end.
Verdict judge_far_end(const ckpt::Survey& source, const ckpt::Survey& far);

struct RecordChange {
  std::string path;                 // below the records' root
  std::optional<std::string> text;  // nothing removes it

  bool operator==(const RecordChange&) const = default;
};

// What the far end lacks, in an order that is safe to stop at any point. Revocations come first.
std::vector<RecordChange> records_to_send(const ckpt::Survey& source, const ckpt::Survey& far);

// The far end's revocations that the source lacks, and that cover a checkpoint which counts at the source.
std::vector<ckpt::Revocation> revoked_only_far(const Source& source, const ckpt::Survey& far);

// Empty if it has no readable claim.
std::string run_of(const ckpt::Survey& survey);

// Whether it would count in a folder of which this is the survey.
bool counts_in(const ckpt::Survey& survey, CheckpointId id);

// Of the `offered` that are not `held`, those that retention would keep; newest first.
std::vector<CheckpointId> plan_copies(const std::set<CheckpointId>& offered,
                                      const std::set<CheckpointId>& held, const ckpt::Retention& retention);

// What the two would be if they lay in one folder.
ckpt::Survey merge_surveys(const ckpt::Survey& far, const ckpt::Survey& own);

// A checkpoint of `own` that would count in `merged`, although another writer has its generation there.
std::optional<CheckpointId> first_of_fork(const ckpt::Survey& merged, const ckpt::Survey& own);

// The first generation of an epoch that nobody has claimed, bid for or revoked steps of.
std::uint64_t next_epoch(const ckpt::Survey& survey, const std::vector<std::uint64_t>& bids);

// It inherits the checkpoint that is resumed from and its ancestors, and nothing else.
ckpt::Claim takeover_claim(const ckpt::Survey& survey, CheckpointId resumed, std::uint64_t generation,
                           const std::string& writer, Time time);

// The claim of the failover that began the survey's latest epoch; null if there is none.
const ckpt::Claim* latest_takeover(const ckpt::Survey& survey);

// 1 s, 2 s, 4 s and so on, up to a minute.
Duration back_off(unsigned failures);

}  // namespace backstay::replica
