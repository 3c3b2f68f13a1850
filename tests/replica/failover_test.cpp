#include <cstdlib>

#include "os/machine.h"
#include "replica/sites.h"

namespace backstay::replica {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t kEpoch = ckpt::kGenerationsPerEpoch;

using FailOver = Sites;
class FailOverFrom : public Sites {};
INSTANTIATE_TEST_SUITE_P(, FailOverFrom, testing::Bool(), kind_of_store);

TEST_F(FailOver, PowersOnChecksFetchesFencesAndResumes) {
  train(primary, {10, 20});
  replicate(primary, store);
  const std::string on = scratch.path("on");
  const Json report =
      failover(store, standby,
               {"--hosts", "n[1-3]", "--min-nodes", "2", "--power-on", "echo $BACKSTAY_NODES >" + on,
                "--check", "test -e " + on + " && test $BACKSTAY_NODE != n2", "--resume",
                "echo $BACKSTAY_NODES $BACKSTAY_STEP $BACKSTAY_FOLDER", "--json"})
          .json();
  EXPECT_EQ(report["outcome"].text, "done");
  EXPECT_EQ(read_file(on).value(), "n1,n2,n3\n");
  EXPECT_EQ(read_file(report["resume"]["log"].text).value(), "n1,n3 20 " + real_path(standby) + "\n");
  EXPECT_EQ(report["stages_s"].items.size(), 5);
  EXPECT_EQ(loads(standby), (CheckpointId{1, 20}));
  EXPECT_EQ(ckpt::claim_next(disk, standby), kEpoch + 1);
}

TEST_F(FailOver, ADryRunChangesAndRunsNothing) {
  train(primary, {10});
  replicate(primary, store);
  const Listing before = folder_store(disk, scratch.path())->list().value();
  const std::string touch = "touch " + scratch.path("ran");
  const Outcome outcome =
      failover(store, standby,
               {"--dry-run", "--power-on", touch, "--hosts", "n1", "--check", touch, "--resume", touch});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("step-000000010"));
  EXPECT_EQ(folder_store(disk, scratch.path())->list().value(), before);
  EXPECT_FALSE(exists(standby));
}

TEST_F(FailOver, RefusesACommandThatUsesNodesWhenNoneAreGiven) {
  train(primary, {10});
  replicate(primary, store);
  const Listing before = folder_store(disk, scratch.path())->list().value();
  for (const char* option : {"--resume", "--power-on"}) {
    for (const char* command : {"echo $BACKSTAY_NODES", "echo ${BACKSTAY_NODE_COUNT}"}) {
      const Outcome outcome = failover(store, standby, {option, command});
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.err, HasSubstr("add --hosts"));
    }
  }
  EXPECT_EQ(folder_store(disk, scratch.path())->list().value(), before);
  EXPECT_EQ(failover(store, standby, {"--resume", "echo ${BACKSTAY_NODES:-all}"}).status, 0);
}

TEST_F(FailOver, NamesBothReadingsOfARemoteThatRcloneLacks) {
  const auto stand_in = [&](const std::string& name, const std::string& script) {
    std::filesystem::permissions(scratch.write("bin/" + name, "#!/bin/sh\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
  };
  const auto complaint = [&] {
    const std::string path = environment_value("PATH");
    setenv("PATH", scratch.path("bin").c_str(), 1);
    const Outcome outcome = failover("s3:bucket/run7", standby);
    setenv("PATH", path.c_str(), 1);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  stand_in("rclone", "test \"$1\" = listremotes || { echo 'Failed to connect' >&2; exit 1; }");
  stand_in("ssh", "exit 255");
  EXPECT_THAT(complaint(), HasSubstr("rclone has no remote \"s3\", and ssh"));
  stand_in("ssh", "echo hostname 127.0.0.1; echo userknownhostsfile " + scratch.write("known_hosts", ""));
  EXPECT_THAT(complaint(),
              testing::AllOf(HasSubstr("Failed to connect"), HasSubstr("\"s3\" was taken for an SSH host"),
                             HasSubstr("rclone config")));
}

TEST_F(FailOver, LeavesThePrimaryAloneIfItCannotGoOn) {
  train(primary, {10});
  replicate(primary, store);
  const auto outcome_of = [&](Names words) {
    words.emplace_back("--json");
    const Outcome outcome = failover(store, standby, words);
    EXPECT_EQ(outcome.status, 1);
    return parse_json(outcome.out).value()["outcome"].text;
  };
  EXPECT_EQ(outcome_of({"--hosts", "n1", "--check", "false", "--wait", "50ms"}), "too-few-nodes");
  EXPECT_EQ(outcome_of({"--power-on", "false"}), "power-on-failed");
  std::filesystem::remove_all(standby);
  flip(store + "/gen-000001/step-000000010/rank-00000.part");
  EXPECT_EQ(outcome_of({}), "no-sound-copy");
  EXPECT_EQ(replicate(primary, store).status, 0);
}

TEST_F(FailOver, FallsBackPastDamageAndSaysWhatIsLost) {
  train(primary, {10, 20, 30});
  flip(primary + "/gen-000001/step-000000030/rank-00000.part");
  replicate(primary, store);
  flip(store + "/gen-000001/step-000000020/rank-00001.part");
  for (const std::string& folder : {standby, store}) {
    const Outcome outcome = failover(store, folder, {"--json"});
    EXPECT_EQ(outcome.json()["lost"]["steps"].text, "20");
    EXPECT_EQ(loads(folder), (CheckpointId{1, 10}));
    if (folder == standby) {
      EXPECT_THAT(outcome.err, HasSubstr("store/gen-000001/step-000000020/rank-00001.part"));
      EXPECT_THAT(outcome.err, HasSubstr("--recheck"));
    }
  }
}

TEST_F(FailOver, FencesTheOldPrimaryAndFailsBack) {
  train(primary, {10});
  replicate(primary, store);
  ASSERT_EQ(failover(store, standby).status, 0);
  train(primary, {20, 90});
  ASSERT_TRUE(ckpt::revoke_steps(disk, primary, 5, ""));
  const Outcome fenced = replicate(primary, store, {"--keep", "1"});
  EXPECT_EQ(fenced.status, 1);
  EXPECT_THAT(fenced.out, HasSubstr("from-step-000000005.json"));
  EXPECT_EQ(loads(store), (CheckpointId{1, 10}));
  EXPECT_FALSE(ckpt::check_still_writer(disk, primary, 2));
  EXPECT_FALSE(claim_generation(disk, primary, ckpt::ClaimRequest()));

  train(standby, {20, 30});
  ASSERT_EQ(replicate(standby, store).status, 0);
  ASSERT_EQ(failover(store, primary).status, 0);
  EXPECT_EQ(loads(primary), (CheckpointId{kEpoch + 1, 30}));
  train(primary, {40});
  EXPECT_EQ(replicate(primary, store).status, 0);
  EXPECT_EQ(replicate(standby, store).status, 1);
  EXPECT_EQ(loads(store), (CheckpointId{2 * kEpoch + 1, 40}));
}

TEST_F(FailOver, RunAgainKeepsTheFenceAndWhatTheStandbyHasTrained) {
  train(primary, {10});
  replicate(primary, store);
  EXPECT_EQ(failover(store, standby, {"--resume", "exit 3"}).status, 1);
  const std::uint64_t writer = train(standby, {20});
  const Json again = failover(store, standby, {"--json"}).json();
  EXPECT_EQ(again["generation"].text, "1000000");
  EXPECT_EQ(again["checkpoint"]["step"].text, "20");
  EXPECT_TRUE(ckpt::check_still_writer(disk, standby, writer));
  ASSERT_EQ(failover(store, standby, {"--step", "15"}).status, 0);
  EXPECT_EQ(loads(standby), (CheckpointId{1, 10}));
}

TEST_F(FailOver, DoesNotStartAResumeCommandThatStillRuns) {
  train(primary, {10});
  replicate(primary, store);
  const Names words{"--resume", "while test -d $BACKSTAY_FOLDER; do sleep 0.1; done", "--watch", "1ms",
                    "--json"};
  EXPECT_EQ(failover(store, standby, words).json()["resume"]["was_running"].text, "false");
  EXPECT_EQ(failover(store, standby, words).json()["resume"]["was_running"].text, "true");
}

TEST_F(FailOver, FencesAFolderThatATrainerWritesItself) {
  train(primary, {10});
  EXPECT_EQ(failover(primary, standby, {"--json"}).json()["fenced_file"].text, primary + "/fenced");
  EXPECT_FALSE(claim_generation(disk, primary, ckpt::ClaimRequest()));
  EXPECT_THAT(failover(standby, primary).out, HasSubstr(standby + "/fenced"));
  EXPECT_FALSE(exists(primary + "/fenced"));
}

TEST_F(FailOver, RefusesEndsThatAreSwappedNestedOrMistyped) {
  train(primary, {10});
  replicate(primary, store);
  const Listing before = folder_store(disk, scratch.path())->list().value();
  EXPECT_THAT(failover(primary, store).err, HasSubstr("check the order of REPLICA and FOLDER"));
  EXPECT_THAT(failover(store, store + "/standby").err, HasSubstr("one lies in the other"));
  EXPECT_THAT(failover(store + "x", standby).err, HasSubstr("does not exist"));
  EXPECT_THAT(failover(store, "far:standby", {"--dry-run"}).err, HasSubstr("FOLDER looks like a remote"));
  EXPECT_THAT(replicate("far:primary", store).err, HasSubstr("SOURCE looks like a remote"));
  EXPECT_EQ(failover(store, "./far:standby", {"--dry-run"}).status, 0);
  EXPECT_EQ(folder_store(disk, scratch.path())->list().value(), before);
}

TEST_F(FailOver, EndsAHungCheckWithTheWaitOrTheGrace) {
  train(primary, {10});
  replicate(primary, store);
  const Deadline soon(std::chrono::seconds(25));
  EXPECT_EQ(failover(store, standby, {"--hosts", "n1", "--check", "sleep 60", "--wait", "50ms"}).status, 1);
  const Json report = failover(store, standby,
                               {"--hosts", "n[1-2]", "--min-nodes", "1", "--grace", "50ms", "--json",
                                "--check", "test $BACKSTAY_NODE = n1 || sleep 60"})
                          .json();
  EXPECT_EQ(report["nodes"].items.at(1)["detail"].text, "no answer in time");
  EXPECT_FALSE(soon.passed());
}

TEST(ReplicaNodes, AsksANodeAgainWhileAnothersCheckHangs) {
  const Scratch scratch;
  const std::string check = fmt::format(
      "case $BACKSTAY_NODE in hung) sleep 60;; slow) ! mkdir {};; sick) echo 7 of 8; exit 1;; esac",
      scratch.path("asked"));
  const NodeRequest request{.names = {"hung", "slow", "sick"},
                            .least = 1,
                            .check = check,
                            .wait = std::chrono::seconds(20),
                            .grace = std::chrono::milliseconds(300),
                            .pause = Duration(0)};
  const auto nodes = wait_for_nodes(request, false, [](auto) {});
  EXPECT_EQ(good_nodes(nodes), Names{"slow"});
  EXPECT_EQ(nodes.at(2).detail, "7 of 8 (exit status 1)");
}

TEST_F(FailOver, SaysWhyItCannotGoOnAndWhetherTheFenceStands) {
  train(primary, {10});
  replicate(primary, store);
  EXPECT_THAT(failover(store, standby, {"--step", "0"}).out, HasSubstr("(--step)"));
  ASSERT_EQ(failover(store, standby).status, 0);
  const Outcome again = failover(store, standby, {"--power-on", "sleep 60", "--wait", "20ms"});
  EXPECT_THAT(again.err, HasSubstr("allow more with --wait"));
  EXPECT_THAT(again.out, HasSubstr("stays fenced"));
}

TEST_F(FailOver, FencesAReplicaThatBecameATrainersFolder) {
  train(primary, {10});
  replicate(primary, store);
  ASSERT_EQ(failover(store, store + "/.").status, 0);
  train(store, {20});
  ASSERT_EQ(failover(store, standby).status, 0);
  EXPECT_FALSE(claim_generation(disk, store, ckpt::ClaimRequest()));
}

TEST_F(FailOver, RefusesAFolderInWhichAnotherWriterHadTheSameGeneration) {
  train(primary, {10});
  replicate(primary, standby);
  ASSERT_TRUE(claim_generation(disk, standby, ckpt::ClaimRequest{.writer = "experiment"}));
  save(standby, {2, 500});
  train(primary, {20});
  replicate(primary, store);
  EXPECT_THAT(failover(store, standby).err, HasSubstr("step-000000500 is of another writer"));
}

TEST_P(FailOverFrom, DoesNotTakeAFileThatWasAwayForDamage) {
  train(primary, {10, 20});
  auto far = hooked();
  ASSERT_TRUE(replicate_to(far));
  const std::string newest = store + "/gen-000001/step-000000020";
  far.before = [&](std::string_view call, auto&) {
    if (call == "fetch" && exists(newest)) std::filesystem::rename(newest, scratch.path("away"));
    return true;
  };
  EXPECT_FALSE(fail_over_from(far, standby));
  std::filesystem::rename(scratch.path("away"), newest);
  auto healed = hooked();
  EXPECT_EQ(fail_over_from(healed, standby).value().resumed->step, 20);
}

TEST_F(FailOver, RefusesAFolderOfAnotherRun) {
  train(primary, {10});
  train(standby, {20});
  replicate(primary, store);
  EXPECT_THAT(failover(store, standby).err, HasSubstr("give another folder"));
}

TEST_P(FailOverFrom, IgnoresAnUploadThatWasInFlightWheneverItComes) {
  for (int calls = 0;; ++calls) {
    for (const std::string& root : {primary, store, standby}) std::filesystem::remove_all(root);
    train(primary, {10});
    auto far = hooked();
    ASSERT_TRUE(replicate_to(far));
    save(primary, {1, 20});
    std::optional<CheckpointId> resumed;
    far.before = [&, left = calls](auto, auto&) mutable {
      auto other = hooked();
      if (left-- == 0) resumed = fail_over_from(other, standby).value().resumed->id;
      return true;
    };
    std::ignore = replicate_to(far, 1);
    if (!resumed) break;
    EXPECT_EQ(loads(standby), resumed) << calls;
    EXPECT_EQ(loads(store), resumed) << calls;
  }
}

TEST_P(FailOverFrom, CanBeRunAgainWhereverItDied) {
  train(primary, {10});
  for (int calls = 0;; ++calls) {
    for (const std::string& root : {store, standby}) std::filesystem::remove_all(root);
    auto whole = hooked();
    ASSERT_TRUE(replicate_to(whole));
    auto dying = hooked();
    dying.die_after(calls);
    const bool ended = fail_over_from(dying, standby).has_value();
    const std::uint64_t generation = fail_over_from(whole, standby).value().generation;
    EXPECT_EQ(loads(standby), (CheckpointId{1, 10}));
    for (const std::string& root : {store, standby})
      EXPECT_EQ(ckpt::survey_folder(disk, root)->ruling_claim()->generation, generation) << calls;
    if (ended) break;
  }
}

TEST_P(FailOverFrom, NeverLetsTwoSitesClaimOneGeneration) {
  train(primary, {10});
  const std::string third = scratch.path("third");
  for (int calls = 0;; ++calls) {
    for (const std::string& root : {store, standby, third}) std::filesystem::remove_all(root);
    auto far = hooked();
    ASSERT_TRUE(replicate_to(far));
    std::optional<std::uint64_t> rival;
    far.before = [&, left = calls](auto, auto&) mutable {
      auto other = hooked();
      if (left-- == 0) rival = fail_over_from(other, third).value().generation;
      return true;
    };
    const auto first = fail_over_from(far, standby);
    if (!rival) break;
    EXPECT_EQ(replicate(third, store).status, 0) << calls;
    if (first) {
      EXPECT_LT(first->generation, *rival) << calls;
      EXPECT_EQ(replicate(standby, store).status, 1) << calls;
    } else {
      EXPECT_THAT(first.error().message, HasSubstr("another failover"));
    }
  }
}

}  // namespace
}  // namespace backstay::replica
