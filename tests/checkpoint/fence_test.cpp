#include "checkpoint/checksum.h"
#include "checkpoint/lease.h"
#include "checkpoint/retention.h"
#include "support/checkpoints.h"
#include "support/forgetful_disk.h"

namespace backstay::ckpt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Id = CheckpointId;

class CheckpointFolder : public testing::Test {
 protected:
  Result<void> save(Id id) { return save_all_ranks(disk_, root_, id); }
  std::optional<Id> newest() { return newest_sound(disk_, root_); }
  Survey survey() { return survey_folder(disk_, root_).value(); }

  // As from a site that cannot see this folder's claims.
  void smuggle(Id id) {
    ForgetfulDisk other;
    claim_generation(other, root_, {.exactly = id.generation}).value();
    EXPECT_TRUE(save_all_ranks(other, root_, id));
    for (const std::string& path : other.files(path_in(root_, name_of(id)))) {
      EXPECT_TRUE(make_folders(disk_, folder_above(path)));
      EXPECT_TRUE(put_file(disk_, path, other.content(path)));
    }
  }

  std::vector<Id> removals(Retention retention, const std::set<Id>& damaged = {}) {
    return plan_removals(survey(), retention, [&](Id id) { return !damaged.contains(id); });
  }

  ForgetfulDisk disk_;
  std::string root_ = "/ckpt";
  std::uint64_t first_ = claim_next(disk_, root_);
};

TEST_F(CheckpointFolder, ALaterGenerationIsNewerThanALaterStep) {
  ASSERT_TRUE(save({1, 900}));
  ASSERT_TRUE(save({claim_next(disk_, root_), 5}));
  EXPECT_EQ(newest(), (Id{2, 5}));
}

TEST_F(CheckpointFolder, ASupersededWriterIsToldByWhom) {
  claim_next(disk_, root_);
  EXPECT_THAT(save({1, 10}).error().message, HasSubstr("superseded by generation 2, claimed by node1"));
  EXPECT_FALSE(claim_generation(disk_, root_, {.holding = 1}));
  EXPECT_EQ(newest(), std::nullopt);
}

TEST_F(CheckpointFolder, ACommitIsInheritedIfItWasReportedWheneverTheNewWriterStarts) {
  int reported = 0;
  int calls = 0;
  for (int moment = 0; moment <= calls; ++moment) {
    ForgetfulDisk disk;
    claim_next(disk, root_);
    std::optional<Id> loaded;
    const auto start_another = [&] {
      claim_next(disk, root_);
      loaded = newest_sound(disk, root_);
    };
    std::atomic<int> call = 0;
    disk.before_call = [&](std::string_view, const std::string&) {
      if (call++ == moment) start_another();
    };
    const bool saved = save_all_ranks(disk, root_, {1, 10}).has_value();
    disk.before_call = nullptr;
    if (call <= moment) start_another();
    calls = call <= moment ? 0 : moment + 1;
    reported += saved ? 1 : 0;
    EXPECT_TRUE(!saved || loaded) << moment;
    EXPECT_EQ(newest_sound(disk, root_), loaded) << moment;
  }
  EXPECT_GT(reported, 0);
}

TEST_F(CheckpointFolder, WhatASupersededWriterCommitsUnseenIsIgnoredForGood) {
  ASSERT_TRUE(save({1, 10}));
  claim_generation(disk_, root_, {.exactly = kGenerationsPerEpoch}).value();
  smuggle({1, 20});
  smuggle({2, 30});
  EXPECT_EQ(newest(), (Id{1, 10}));
  EXPECT_EQ(claim_next(disk_, root_), kGenerationsPerEpoch + 1);
  EXPECT_EQ(newest(), (Id{1, 10}));
  EXPECT_EQ(survey().checkpoints.front().standing, Standing::kSuperseded);
}

TEST_F(CheckpointFolder, NoFlippedBitInAClaimLiftsTheFence) {
  ASSERT_TRUE(save({1, 10}));
  claim_next(disk_, root_);
  smuggle({1, 20});
  std::string& claim = disk_.content("/ckpt/gen-000002/claim.json");
  for (std::size_t at = 0; at < claim.size(); ++at) {
    claim[at] = static_cast<char>(claim[at] ^ (1 << at % 8));
    const Survey seen = survey();
    ASSERT_EQ(seen.checkpoints.front().standing, Standing::kSuperseded) << at;
    ASSERT_THAT(seen.damage, ElementsAre(HasSubstr("gen-000002/claim.json"))) << at;
    claim[at] = static_cast<char>(claim[at] ^ (1 << at % 8));
  }
}

TEST_F(CheckpointFolder, AWithdrawnClaimSupersedesNobodyAndItsNumberIsNotUsedAgain) {
  ASSERT_TRUE(withdraw_claim(disk_, root_, claim_next(disk_, root_)));
  EXPECT_TRUE(save({1, 10}));
  EXPECT_EQ(newest(), (Id{1, 10}));
  EXPECT_EQ(claim_generation(disk_, root_, {.holding = 1})->generation, 3);
  EXPECT_EQ(survey().generations.back().claim->run, survey().generations.front().claim->run);
}

TEST_F(CheckpointFolder, AFencedFolderTakesNoSaveAndNoRestart) {
  ASSERT_TRUE(put_file(disk_, "/ckpt/fenced", "standby1 took over\n"));
  EXPECT_THAT(save({1, 10}).error().message, HasSubstr("standby1 took over"));
  EXPECT_THAT(claim_generation(disk_, root_, {}).error().message, HasSubstr("another site"));
}

TEST_F(CheckpointFolder, AFolderOfALaterReleaseIsRefusedWhole) {
  disk_.content("/ckpt/gen-000001/claim.json") = seal(R"({"schema":"backstay.checkpoint-claim/2"})");
  EXPECT_THAT(survey_folder(disk_, root_).error().message, HasSubstr("upgrade backstay"));
}

TEST_F(CheckpointFolder, RevokedStepsStayUnsoundUntilANewGenerationRedoesThem) {
  for (const std::uint64_t step : {10, 20, 30}) ASSERT_TRUE(save({1, step}));
  ASSERT_TRUE(revoke_steps(disk_, root_, 15, "a bad GPU"));
  EXPECT_EQ(newest(), (Id{1, 10}));
  EXPECT_THAT(survey().checkpoints.front().why, HasSubstr("a bad GPU"));
  EXPECT_THAT(save({1, 40}).error().message, HasSubstr("revoked"));
  disk_.content(disk_.files("/ckpt/revoked").front()).clear();
  EXPECT_EQ(newest(), (Id{1, 10}));
  ASSERT_TRUE(save({claim_next(disk_, root_), 20}));
  EXPECT_EQ(newest(), (Id{2, 20}));
}

TEST_F(CheckpointFolder, RetentionCountsOnlySoundCheckpoints) {
  for (const std::uint64_t step : {10, 20, 30, 40}) ASSERT_TRUE(save({1, step}));
  EXPECT_THAT(removals({}), IsEmpty());
  EXPECT_THAT(removals({.keep = 2}), ElementsAre(Id{1, 10}, Id{1, 20}));
  EXPECT_THAT(removals({.keep = 1, .keep_every = 20}), ElementsAre(Id{1, 10}, Id{1, 30}));
  EXPECT_THAT(removals({.keep = 1}, {{1, 40}, {1, 30}}), ElementsAre(Id{1, 10}));
  EXPECT_THAT(removals({.keep = 0}, {{1, 40}, {1, 30}, {1, 20}}), IsEmpty());
  ASSERT_TRUE(revoke_steps(disk_, root_, 30, ""));
  EXPECT_THAT(removals({.keep = 1}), ElementsAre(Id{1, 10}));
}

TEST_F(CheckpointFolder, ALeaseHoldsUntilItIsDroppedOrRunsOut) {
  for (const std::uint64_t step : {10, 20}) ASSERT_TRUE(save({1, step}));
  const Lease of_a_dead_reader(disk_, root_, {1, 20});
  {
    const Lease lease(disk_, root_, {1, 10});
    EXPECT_EQ(remove_checkpoint(disk_, root_, {1, 10}), false);
  }
  EXPECT_EQ(remove_checkpoint(disk_, root_, {1, 10}), true);
  EXPECT_EQ(remove_checkpoint(disk_, root_, {1, 20}), false);
  disk_.now += Lease::kLifetime + std::chrono::seconds(1);
  EXPECT_EQ(remove_checkpoint(disk_, root_, {1, 20}), true);
}

TEST_F(CheckpointFolder, AReaderThatComesDuringARemovalKeepsTheCheckpoint) {
  ASSERT_TRUE(save({1, 10}));
  std::optional<Lease> lease;
  disk_.before_call = [&](std::string_view verb, const std::string&) {
    if (verb == "rename" && !lease) lease.emplace(disk_, root_, Id{1, 10});
  };
  EXPECT_EQ(remove_checkpoint(disk_, root_, {1, 10}), false);
  disk_.before_call = nullptr;
  EXPECT_EQ(newest(), (Id{1, 10}));
}

TEST_F(CheckpointFolder, ASweepLeavesASaveThatIsUnderWayAndWhatIsNotOurs) {
  ASSERT_FALSE(save_in_a_hurry(disk_, root_, {{1, 10}, 0, 2}, 100));
  ASSERT_TRUE(put_file(disk_, "/ckpt/gen-000001/notes.txt", "mine"));
  ASSERT_TRUE(save({claim_next(disk_, root_), 10}));
  ASSERT_FALSE(save_in_a_hurry(disk_, root_, {{2, 20}, 0, 2}, 100));
  EXPECT_THAT(sweep_leftovers(disk_, root_).value(), ElementsAre("gen-000001/step-000000010.partial"));
  EXPECT_TRUE(save_in_a_hurry(disk_, root_, {{2, 20}, 1, 2}, 100));
  EXPECT_THAT(disk_.files(root_), testing::Contains("/ckpt/gen-000001/notes.txt"));
}

}  // namespace
}  // namespace backstay::ckpt
