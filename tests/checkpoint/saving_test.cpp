#include <future>

#include "checkpoint/reading.h"
#include "checkpoint/retention.h"
#include "support/checkpoints.h"
#include "support/forgetful_disk.h"

namespace backstay::ckpt {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const std::string kRunFolder = "/runs/ckpt";
constexpr std::size_t kTwoPages = 5000;

struct Life {
  std::optional<CheckpointId> reported;  // the last save that was said to be durable
  std::optional<CheckpointId> begun;
};

void keep_only_the_newest(Disk& disk) {
  const auto survey = survey_folder(disk, kRunFolder);
  if (!survey) return;
  const auto is_sound = [&](CheckpointId id) {
    return verify_checkpoint(disk, path_in(kRunFolder, name_of(id)), id, Depth::kTrailers).empty();
  };
  for (const CheckpointId id : plan_removals(*survey, {.keep = 1}, is_sound)) {
    std::ignore = remove_checkpoint(disk, kRunFolder, id);
  }
  std::ignore = sweep_leftovers(disk, kRunFolder);
}

// A start and a restart, of two saves each, until a save fails.
Life live(Disk& disk, std::uint32_t ranks) {
  Life life;
  for (const std::uint64_t first_step : {10, 15}) {
    const auto claim = claim_generation(disk, kRunFolder, {});
    if (!claim) return life;
    for (const std::uint64_t step : {first_step, first_step + 10}) {
      life.begun = CheckpointId{claim->generation, step};
      if (!save_all_ranks(disk, kRunFolder, *life.begun, ranks, kTwoPages)) return life;
      life.reported = life.begun;
      keep_only_the_newest(disk);
    }
  }
  return life;
}

void expect_the_old_or_the_new(ForgetfulDisk& disk, const Life& life, std::uint32_t ranks) {
  const std::uint64_t generation = claim_next(disk, kRunFolder);
  const Survey survey = survey_folder(disk, kRunFolder).value();
  EXPECT_THAT(survey.damage, IsEmpty());
  for (const Listed& listed : survey.checkpoints) {
    const auto flaws =
        verify_checkpoint(disk, path_in(kRunFolder, name_of(listed.id)), listed.id, Depth::kEveryByte);
    EXPECT_TRUE(flaws.empty()) << flaws.front().message;
  }
  EXPECT_THAT(newest_sound(disk, kRunFolder), testing::AnyOf(life.reported, life.begun));
  // The next life is not hindered, and leaves nothing of this one.
  ASSERT_TRUE(save_all_ranks(disk, kRunFolder, {generation, 1}, ranks));
  keep_only_the_newest(disk);
  EXPECT_EQ(disk.files(kRunFolder).size(), 2 + ranks);
}

// Returns how many calls a whole life makes.
std::uint64_t fail_at_every_call(std::uint32_t ranks, bool dies, double chance) {
  std::mt19937 random(1);
  for (std::uint64_t call = 0;; ++call) {
    SCOPED_TRACE(fmt::format("{} ranks, call {}, chance {}", ranks, call, chance));
    ForgetfulDisk disk;
    disk.fail_at_call(call, dies);
    const Life life = live(disk, ranks);
    const bool failed = disk.has_failed();
    disk.lose_power(random, chance);
    expect_the_old_or_the_new(disk, life, ranks);
    if (testing::Test::HasFailure()) return call;
    if (failed) continue;
    EXPECT_EQ(life.reported, (CheckpointId{2, 25}));
    return call;
  }
}

TEST(CheckpointCrash, AtAnyCallLeavesTheOldOrTheNewWhenAllUnsyncedIsForgotten) {
  EXPECT_GT(fail_at_every_call(1, true, 0), 100);
  EXPECT_GT(fail_at_every_call(2, true, 0), 200);
}

TEST(CheckpointCrash, AtAnyCallLeavesTheOldOrTheNewWhenSomeUnsyncedSurvives) {
  EXPECT_GT(fail_at_every_call(2, true, 0.5), 200);
  EXPECT_GT(fail_at_every_call(1, true, 1), 100);
}

TEST(CheckpointCrash, OneFailedCallIsNeverTakenForSuccess) {
  EXPECT_GT(fail_at_every_call(2, false, 0), 200);
}

class CheckpointRanks : public testing::Test {
 protected:
  Result<void> save(std::uint32_t rank, std::uint32_t ranks, const std::function<bool()>& wait) {
    const PartOrigin origin{{generation_, 7}, rank, ranks};
    const Patience patience{[] { return Time(); }, wait, [&] { return abandoned_; }, [] { return false; }};
    return save_part(disk_, {kRunFolder, origin, 1}, part_bytes(origin, 100), patience);
  }

  ForgetfulDisk disk_;
  std::uint64_t generation_ = claim_next(disk_, kRunFolder);
  bool abandoned_ = false;
};

TEST_F(CheckpointRanks, AllHearOfTheCommitHoweverTheyInterleave) {
  for (int round = 0; round < 20; ++round, generation_ = claim_next(disk_, kRunFolder)) {
    std::vector<std::future<Result<void>>> ranks(5);
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank] = std::async(std::launch::async, [this, rank] {
        return save(rank, 5, [] {
          std::this_thread::yield();
          return true;
        });
      });
    }
    for (auto& rank : ranks) {
      const auto outcome = rank.get();
      EXPECT_TRUE(outcome) << outcome.error().message;
    }
    EXPECT_EQ(newest_sound(disk_, kRunFolder), (CheckpointId{generation_, 7}));
  }
}

TEST_F(CheckpointRanks, ADeputyCommitsWhenRankZeroIsLostAfterItsWrite) {
  EXPECT_FALSE(save_in_a_hurry(disk_, kRunFolder, {{generation_, 7}, 0, 2}, 100));
  EXPECT_TRUE(save(1, 2, [waits = 0]() mutable { return ++waits < 100; }));
  EXPECT_EQ(newest_sound(disk_, kRunFolder), (CheckpointId{generation_, 7}));
}

TEST_F(CheckpointRanks, ARankThatNeverComesIsNamedAndTheRoomIsGivenBack) {
  const auto outcome = save(0, 3, [] { return false; });
  ASSERT_FALSE(outcome);
  EXPECT_THAT(outcome.error().message, HasSubstr("rank 1 and 1 more wrote no part in time"));
  EXPECT_THAT(survey_folder(disk_, kRunFolder)->leftovers, IsEmpty());
  EXPECT_THAT(save(1, 3, [] { return true; }).error().message, HasSubstr("on rank 0"));
}

TEST_F(CheckpointRanks, AnotherRanksFailureEndsTheWait) {
  const auto outcome = save(0, 2, [&] {
    announce_failure(disk_, {kRunFolder, {{generation_, 7}, 1, 2}, 1}, "no space left");
    return true;
  });
  EXPECT_EQ(outcome.error().message, "on rank 1: no space left");
}

TEST_F(CheckpointRanks, ASaveThatWasGivenUpIsNotCommittedWhenTheDiskComesBack) {
  disk_.before_call = [&](std::string_view verb, const std::string&) {
    abandoned_ = abandoned_ || verb == "sync";
  };
  EXPECT_FALSE(save(0, 1, [] { return true; }));
  EXPECT_EQ(newest_sound(disk_, kRunFolder), std::nullopt);
}

TEST_F(CheckpointRanks, APartThatIsReadBackWrongIsNotCommitted) {
  disk_.before_call = [&](std::string_view verb, const std::string& path) {
    if (verb == "sync" && path.ends_with(".part.tmp")) disk_.content(path)[0] ^= 1;
  };
  const PartOrigin origin{{generation_, 7}};
  const auto no = [] { return false; };
  const auto outcome =
      save_part(disk_, {kRunFolder, origin, 1, true}, part_bytes(origin, 100), {{}, no, no, no});
  EXPECT_THAT(outcome.error().message, HasSubstr("do not match their checksum"));
  EXPECT_THAT(survey_folder(disk_, kRunFolder)->checkpoints, IsEmpty());
}

TEST_F(CheckpointRanks, AStepThatIsThereAlreadyIsNotOverwritten) {
  ASSERT_TRUE(save_all_ranks(disk_, kRunFolder, {generation_, 7}, 1, 50));
  EXPECT_THAT(save(0, 1, [] { return true; }).error().message, HasSubstr("its name is taken"));
  EXPECT_EQ(newest_sound(disk_, kRunFolder), (CheckpointId{generation_, 7}));
}

}  // namespace
}  // namespace backstay::ckpt
