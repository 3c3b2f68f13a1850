#include <future>

#include "os/process.h"
#include "replica/sites.h"

namespace backstay::replica {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Replicate = Sites;
class ReplicateTo : public Sites {};
INSTANTIATE_TEST_SUITE_P(, ReplicateTo, testing::Bool(), kind_of_store);

Names names_in(const Json& array) {
  Names names;
  for (const Json& item : array.items) names.push_back(item["name"].text);
  return names;
}

TEST_F(Replicate, CopiesTheNewestFirstAndNothingTwice) {
  train(primary, {10, 20});
  const Json first = replicate(primary, store, {"--json"}).json();
  EXPECT_THAT(names_in(first["copied"]),
              ElementsAre("gen-000001/step-000000020", "gen-000001/step-000000010"));
  EXPECT_EQ(first["lag_steps"].text, "0");
  EXPECT_EQ(loads(store), (CheckpointId{1, 20}));
  EXPECT_EQ(replicate(primary, store, {"--json"}).json()["sent_bytes"].text, "0");
}

TEST_F(Replicate, NamesADamagedSourceAndCopiesTheOneBefore) {
  train(primary, {10, 20});
  flip(primary + "/gen-000001/step-000000020/rank-00001.part");
  const std::string metrics = scratch.path("replica.prom");
  const Outcome outcome = replicate(primary, store, {"--keep", "1", "--textfile", metrics});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("step-000000020/rank-00001.part"));
  EXPECT_THAT(disk.list(store + "/gen-000001").value().value(), ElementsAre("claim.json", "step-000000010"));
  EXPECT_THAT(read_file(metrics).value(), testing::ContainsRegex("lag_steps[^ ]*} 10\n"));
}

TEST_F(Replicate, RefusesAnotherRunAndItsOwnFolder) {
  train(primary, {10});
  train(standby, {20});
  ASSERT_EQ(replicate(primary, store).status, 0);
  const Outcome outcome = replicate(standby, store);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("give each run a place of its own"));
  EXPECT_EQ(loads(store), (CheckpointId{1, 10}));
  EXPECT_THAT(replicate(primary, primary + "/copy").err, HasSubstr("lies in the other"));
  EXPECT_THAT(replicate(primary, scratch.write("file", "")).err, HasSubstr("it is not a folder"));
  EXPECT_THAT(replicate(primary, store, {"--bwlimit", "100"}).err, HasSubstr("with a unit"));
}

TEST_F(Replicate, LeavesATrainersFolderAloneWhenTheEndsAreSwapped) {
  train(primary, {10, 20});
  replicate(primary, store);
  train(primary, {25});
  scratch.write("primary/gen-000001/step-000000030.partial/rank-00000.part", "being saved");
  const Listing before = folder_store(disk, primary)->list().value();
  EXPECT_THAT(replicate(store, primary, {"--keep", "1"}).err, HasSubstr("check the order"));
  EXPECT_EQ(folder_store(disk, primary)->list().value(), before);
  EXPECT_EQ(replicate(store, standby).status, 0);
}

TEST_F(Replicate, WritesEachLineToAPipeAtOnceWhileItFollows) {
  train(primary, {10});
  const auto finished = run_program(
      {.arguments = {own_programs_folder() + "/backstay", "checkpoint", "replicate", primary, store},
       .on_output = [](std::string_view text) { return !text.starts_with("copied"); }});
  EXPECT_EQ(finished.value().end, Finished::End::kDismissed);
}

TEST_F(Replicate, NamesARevocationThatWasUndoneOnlyAtTheSource) {
  train(primary, {10, 20});
  ASSERT_TRUE(ckpt::revoke_steps(disk, primary, 15, ""));
  EXPECT_THAT(replicate(primary, store).err, IsEmpty());
  std::filesystem::remove_all(primary + "/revoked");
  const std::string file = store + "/revoked/gen-000001-from-step-000000015.json";
  const Outcome outcome = replicate(primary, store);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(file));
  std::filesystem::remove(file);
  EXPECT_EQ(replicate(primary, store).status, 0);
  EXPECT_EQ(loads(store), (CheckpointId{1, 20}));
}

TEST_F(Replicate, WaitsForAReplicaThatWentAway) {
  train(primary, {10});
  const auto far = folder_store(disk, store);
  Lookout lookout(disk, *far, primary, 1);
  ASSERT_TRUE(lookout.look());
  std::filesystem::rename(store, standby);
  EXPECT_THAT(lookout.look().error().message, HasSubstr("check its mount"));
  EXPECT_FALSE(exists(store));
  std::filesystem::rename(standby, store);
  EXPECT_TRUE(lookout.look());
}

TEST_F(Replicate, SweepsOnlyItsOwnLeftovers) {
  train(primary, {10});
  replicate(primary, store);
  for (const std::string suffix : {"best", "partial", "removing-1"})
    scratch.write("store/gen-000001/step-000000005." + suffix + "/rank-00000.part", "bytes");
  replicate(primary, store);
  EXPECT_THAT(disk.list(store + "/gen-000001").value().value(),
              ElementsAre("claim.json", "step-000000005.best", "step-000000010"));
}

TEST_F(Replicate, SendsARevocationWhileItWaitsForAWriterInTheReplica) {
  train(primary, {10, 20});
  replicate(primary, store);
  ckpt::claim_next(disk, store);
  ASSERT_TRUE(ckpt::revoke_steps(disk, primary, 15, ""));
  EXPECT_EQ(replicate(primary, store).status, 2);
  EXPECT_EQ(loads(store), (CheckpointId{1, 10}));
}

TEST_F(Replicate, ShowsNoParameterOfAConnectionString) {
  train(primary, {10});
  // rclone knows none of these backends and remotes, so nothing is contacted.
  for (const std::string place :
       {":nosuch,key=hun/ter2:run", ":nosuch,key=\"a:ter2\":run", "nosuch,key=hun/ter2:run",
        ":nosuch,url='a:b',key=ter2", "nosuch://me:ter2@run"}) {
    const Outcome outcome = replicate(primary, place);
    EXPECT_EQ(outcome.status, 2) << place;
    EXPECT_THAT(outcome.out + outcome.err, testing::Not(HasSubstr("ter2")));
  }
}

TEST_P(ReplicateTo, GoesOnWhereverItsFirstRunDied) {
  train(primary, {10});
  for (int calls = 0; calls < 4; ++calls) {
    std::filesystem::remove_all(store);
    auto dying = hooked();
    dying.die_after(calls);
    EXPECT_FALSE(replicate_to(dying));
    auto whole = hooked();
    EXPECT_TRUE(replicate_to(whole)) << calls;
  }
}

TEST_F(Replicate, StopsForAWriterInTheReplicaButNotForAReader) {
  train(primary, {10});
  replicate(primary, store);
  ASSERT_EQ(claim_generation(disk, store, ckpt::ClaimRequest{.writer = "reader"})->generation, 2);
  train(primary, {20});
  EXPECT_THAT(replicate(primary, store).err,
              HasSubstr("gen-000002 was not claimed at the source, but by reader"));
  ASSERT_TRUE(ckpt::withdraw_claim(disk, store, 2));
  EXPECT_EQ(replicate(primary, store).status, 0);
  EXPECT_EQ(ckpt::survey_folder(disk, store)->ruling_claim()->writer, "node1");
  EXPECT_EQ(loads(store), (CheckpointId{2, 20}));
}

TEST_F(Replicate, MendsADamagedCopyBeforeItPrunesTheOthers) {
  train(primary, {10, 20});
  replicate(primary, store);
  flip(store + "/gen-000001/step-000000020/rank-00002.part");
  const Json report = replicate(primary, store, {"--keep", "1", "--json"}).json();
  EXPECT_EQ(report["sent_bytes"].text, std::to_string(ckpt::part_bytes({}, 5000).size()));
  EXPECT_THAT(texts(report["removed"]), ElementsAre("gen-000001/step-000000010"));
  EXPECT_EQ(loads(store), (CheckpointId{1, 20}));
}

TEST_F(Replicate, KeepsTheLastSoundCopyWhenTheNewestIsDamagedAtBothEnds) {
  train(primary, {10, 20});
  replicate(primary, store);
  for (const std::string& root : {primary, store}) flip(root + "/gen-000001/step-000000020/rank-00002.part");
  replicate(primary, store, {"--keep", "1"});
  EXPECT_EQ(loads(store), (CheckpointId{1, 10}));
}

TEST_F(Replicate, FindsRotOnlyWhenAskedToRecheck) {
  train(primary, {10});
  replicate(primary, store);
  flip(store + "/gen-000001/step-000000010/rank-00000.part");
  EXPECT_THAT(replicate(primary, store).err, IsEmpty());
  EXPECT_THAT(replicate(primary, store, {"--recheck"}).err,
              HasSubstr("rank-00000.part: the copy is damaged"));
  EXPECT_EQ(loads(store), (CheckpointId{1, 10}));
}

TEST_P(ReplicateTo, LeavesTheOldOrTheNewCopyWhereverItDiesAndSendsNoFileTwice) {
  train(primary, {10});
  for (int calls = 0, step = 20;; ++calls, step += 10) {
    auto whole = hooked();
    ASSERT_TRUE(replicate_to(whole, 1));
    save(primary, {1, static_cast<std::uint64_t>(step)});
    auto dying = hooked();
    dying.die_after(calls);
    const bool ended = replicate_to(dying, 1).has_value();
    ASSERT_GE(loads(store).value().step, step - 10) << calls;
    ASSERT_TRUE(replicate_to(whole, 1));
    EXPECT_EQ(dying.sent.size() + whole.sent.size(), calls == 0 ? 6 : 3) << calls;
    EXPECT_THAT(disk.list(store + "/gen-000001").value().value(),
                ElementsAre("claim.json", ckpt::step_name(step)));
    if (ended) break;
  }
}

TEST_P(ReplicateTo, PublishesNothingThatArrivedWrong) {
  train(primary, {10});
  auto far = hooked();
  far.before = [&](std::string_view call, const std::string& path) {
    if (call == "digests") flip(store + "/" + path + "/rank-00001.part");
    return true;
  };
  EXPECT_THAT(replicate_to(far).error().message, HasSubstr("rank-00001.part: what arrived differs"));
  for (const auto& [path, file] : far.list().value_or(Listing()))
    EXPECT_FALSE(path.ends_with("manifest.json"));
  auto healed = hooked();
  ASSERT_TRUE(replicate_to(healed));
  EXPECT_THAT(healed.sent, ElementsAre("rank-00001.part"));
}

TEST_P(ReplicateTo, HoldsALeaseAndSendsARevocationWhileAnUploadIsStuck) {
  train(primary, {10, 20});
  auto far = hooked();
  std::promise<void> revoked;
  std::atomic<bool> is_first = true;
  far.before = [&](std::string_view call, const std::string& path) {
    if (call == "write" && path.starts_with("revoked/")) revoked.set_value();
    if (call != "send" || !is_first.exchange(false)) return true;
    EXPECT_FALSE(ckpt::remove_checkpoint(disk, primary, {1, 20}).value());
    EXPECT_TRUE(ckpt::revoke_steps(disk, primary, 15, "a GPU computed wrongly"));
    return revoked.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::ready;
  };
  const ReplicationRequest request{
      .source = primary, .interval = std::chrono::milliseconds(5), .once = Duration(0)};
  ASSERT_TRUE(Replicator(disk, far, request).run());
  EXPECT_THAT(disk.list(store + "/gen-000001").value().value(), ElementsAre("claim.json", "step-000000010"));
}

TEST(ReplicaPlan, CopiesOnlyWhatRetentionWouldKeep) {
  const std::set<CheckpointId> offered{{1, 100}, {1, 150}, {1, 200}, {2, 160}};
  EXPECT_THAT(plan_copies(offered, {{2, 170}}, {2, 100}),
              ElementsAre(CheckpointId{2, 160}, CheckpointId{1, 200}, CheckpointId{1, 100}));
  EXPECT_THAT(plan_copies(offered, {{2, 170}}, {1}), IsEmpty());
}

TEST(ReplicaPlan, SendsRevocationsFirstAndAWithdrawalBeforeItsClaim) {
  const ckpt::Survey source{.generations = {{1, false, ckpt::Claim{1}}, {2, true, ckpt::Claim{2}}},
                            .revocations = {{1, 50}}};
  Names paths;
  for (const RecordChange& change : records_to_send(source, {})) paths.push_back(change.path);
  EXPECT_THAT(paths, ElementsAre("revoked/gen-000001-from-step-000000050.json", "gen-000002/withdrawn",
                                 "gen-000002/claim.json", "gen-000001/claim.json"));
  EXPECT_THAT(records_to_send(source, source), IsEmpty());
}

TEST(ReplicaRecords, ReadsTheStoredSamples) {
  const std::string folder = "tests/data/checkpoints/replica-1/";
  const std::string status_text = read_file(folder + "status-0.json").value();
  const Status status = parse_status(status_text).value();
  EXPECT_EQ(status.step, 1200);
  EXPECT_EQ(to_text(status), status_text);
  const std::string manifest = read_file(folder + "manifest.json").value();
  const Copy copy = parse_copy(Format::kForeign, {}, manifest, "").value();
  EXPECT_THAT(copy.file_names(), ElementsAre("step-1200/.metadata", "step-1200/__0_0.distcp"));
  EXPECT_EQ(foreign_manifest(copy), manifest);
}

TEST(ReplicaRecords, RefusesNamesThatLeaveTheFolder) {
  for (const char* name : {"../last.pt", "/last.pt", "a/../../b", ".backstay/status-0.json"}) {
    const Copy copy{.format = Format::kForeign, .name = "last.pt", .files = {{name, 1, "00"}}};
    EXPECT_FALSE(parse_copy(Format::kForeign, {}, foreign_manifest(copy), "")) << name;
  }
}

TEST(ReplicaRecords, ReadsStepsAndRatesAsPeopleWriteThem) {
  for (const char* name : {"step-120", "checkpoint-120", "epoch=3-step=120.ckpt", "iter_0000120", "120.pt"})
    EXPECT_EQ(step_in_name(name), 120) << name;
  EXPECT_EQ(step_in_name("llama2.pt"), std::nullopt);
  EXPECT_EQ(parse_rate("1.5MiB/s"), 3 << 19);
  EXPECT_EQ(parse_rate("0M"), std::nullopt);
}

}  // namespace
}  // namespace backstay::replica
