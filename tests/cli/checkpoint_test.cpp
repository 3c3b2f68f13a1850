#include "cli/checkpoint.h"

#include <atomic>
#include <filesystem>

#include "checkpoint/lease.h"
#include "checkpoint/made_run.h"
#include "cli/disk_watch.h"

namespace backstay::ckpt {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kForeign = "tests/data/checkpoints/foreign/torch-2.16/";

Outcome checkpoint(std::vector<std::string> words) {
  words.insert(words.begin(), "checkpoint");
  return run({checkpoint_command()}, words);
}

std::vector<std::string> column(const Json& array, std::string_view key) {
  std::vector<std::string> values;
  values.reserve(array.items.size());
  for (const Json& item : array.items) values.push_back(item[key].text);
  return values;
}

class CheckpointCommand : public testing::Test {
 protected:
  CheckpointCommand() {
    for (const int step : {10, 20, 30, 40}) run_.save(step);
  }

  std::string folder(std::uint64_t step) const { return path_in(root_, name_of(CheckpointId{1, step})); }
  void damage_data(std::uint64_t step) const { flip_bit(path_in(folder(step), part_name(1)), 64); }
  Json listed() const { return checkpoint({"list", root_, "--json"}).json()["checkpoints"]; }

  MadeRun run_;
  std::string root_ = run_.root();
  std::string out_ = run_.scratch().path("out.safetensors");
};

TEST_F(CheckpointCommand, ListsEachStandingAndWhatALoadTakes) {
  std::filesystem::rename(folder(40), out_);
  run_.restart();
  std::filesystem::rename(out_, folder(40));
  ASSERT_EQ(checkpoint({"revoke", root_, "--from", "30", "--reason", "bad sums"}).status, 0);
  std::filesystem::remove(path_in(folder(20), part_name(1)));
  run_.scratch().write("ckpt/gen-000001/step-000000050.partial/rank-00000.part", "");
  run_.scratch().write("ckpt/fenced", "site b\n");
  EXPECT_THAT(column(listed(), "standing"), ElementsAre("superseded", "revoked", "damaged", "current"));
  EXPECT_THAT(column(listed(), "first"), ElementsAre("false", "false", "true", "false"));
  EXPECT_THAT(checkpoint({"list", root_}).out,
              AllOf(HasSubstr("falls back to gen-000001/step-000000010"), HasSubstr("rank-00001.part"),
                    HasSubstr("bad sums"), HasSubstr("step-000000050.partial"), HasSubstr("site b")));
}

TEST_F(CheckpointCommand, ListsPyTorchsOwnCheckpoints) {
  const Json found = checkpoint({"list", kForeign, "--json"}).json()["checkpoints"];
  EXPECT_THAT(column(found, "status"), AllOf(testing::SizeIs(9), testing::Each("complete")));
  EXPECT_THAT(checkpoint({"list", run_.scratch().path("none")}).err, HasSubstr("no such file or folder"));
}

TEST_F(CheckpointCommand, VerifiesWhateverPartOfARootIsNamed) {
  EXPECT_EQ(checkpoint({"verify", root_}).status, 0);
  damage_data(20);
  EXPECT_THAT(
      column(parse_json(checkpoint({"verify", root_, "--json"}).out).value()["checkpoints"], "status"),
      ElementsAre("sound", "sound", "damaged", "sound"));
  std::filesystem::copy(folder(20), out_);
  for (const std::string& path : {root_, root_ + "/gen-000001/", folder(20), folder(20) + "/.", out_}) {
    EXPECT_EQ(checkpoint({"verify", path}).status, 1) << path;
    EXPECT_EQ(checkpoint({"verify", path, "--step", "20"}).status, 1) << path;
  }
  EXPECT_EQ(checkpoint({"verify", folder(30)}).status, 0);
  EXPECT_EQ(checkpoint({"verify", root_, "--newest"}).status, 0);
  EXPECT_EQ(checkpoint({"verify", root_, "--step", "25"}).status, 2);
}

TEST_F(CheckpointCommand, CallsNothingSoundThatItCouldNotJudge) {
  EXPECT_EQ(checkpoint({"verify", root_, kForeign + "dcp", kForeign + "plain.pt"}).status, 0);
  EXPECT_EQ(checkpoint({"verify", root_, kForeign + "legacy.pt"}).status, 2);
  EXPECT_EQ(checkpoint({"verify", root_, out_}).status, 2);
  EXPECT_EQ(checkpoint({"verify", run_.scratch().write("notes.txt", "text")}).status, 2);
  flip_bit(root_ + "/gen-000001/claim.json", 40);
  EXPECT_EQ(checkpoint({"verify", root_, kForeign + "legacy.pt"}).status, 1);
}

TEST_F(CheckpointCommand, PrunesOnlyBehindVerifiedCheckpointsAndSparesLeasedOnes) {
  damage_data(40);
  {
    const Lease lease(run_.disk(), root_, {1, 10});
    const Json planned = checkpoint({"prune", root_, "--keep", "1", "--dry-run", "--json"}).json();
    EXPECT_THAT(column(planned["kept"], "why"),
                ElementsAre("damaged; not counted", "sound, 1 of 1", "being read or replicated"));
    EXPECT_EQ(listed().items.size(), 4);
    EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1"}).err, HasSubstr("do not match their checksum"));
  }
  EXPECT_THAT(column(listed(), "step"), ElementsAre("40", "30", "10"));
  damage_data(30);
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1", "--json"}).json()["removed"].items, IsEmpty());
}

TEST_F(CheckpointCommand, PrunesLeftoversAndKeepsMultiples) {
  run_.scratch().write("ckpt/gen-000001/step-000000035.partial/rank-00000.part", "");
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1", "--keep-every", "20"}).out,
              HasSubstr("Removed 2 checkpoints (32.0 KiB) and 1 leftover."));
  EXPECT_THAT(column(listed(), "step"), ElementsAre("40", "20"));
}

TEST_F(CheckpointCommand, PrunesNothingThatItDoesNotUnderstand) {
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "0"}).err, HasSubstr("--keep"));
  EXPECT_THAT(checkpoint({"prune", folder(10), "--keep", "1"}).err, HasSubstr("such as " + root_ + ";"));
  EXPECT_THAT(checkpoint({"prune", kForeign + "dcp", "--keep", "1"}).err,
              HasSubstr("it holds dcp checkpoints"));
  run_.scratch().write("ckpt/gen-000001/claim.json", "lost");
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1"}).err, HasSubstr("Nothing is removed"));
}

TEST_F(CheckpointCommand, RevokesAndSaysWhatIsLeft) {
  const Json planned = checkpoint({"revoke", root_, "--from", "25", "--dry-run", "--json"}).json();
  EXPECT_THAT(column(planned["revoked"], "step"), ElementsAre("40", "30"));
  EXPECT_EQ(planned["load"]["step"].text, "20");
  EXPECT_THAT(column(listed(), "standing"), testing::Each("current"));
  EXPECT_THAT(checkpoint({"revoke", root_, "--from", "0"}).err, HasSubstr("no checkpoint is left"));
  EXPECT_THAT(column(listed(), "standing"), testing::Each("revoked"));
}

TEST_F(CheckpointCommand, ExportsPastDamageOnlyIfNoStepIsNamed) {
  damage_data(40);
  EXPECT_EQ(checkpoint({"export", root_, "--step", "40", "-o", out_}).status, 2);
  EXPECT_EQ(checkpoint({"export", folder(40), "-o", out_}).status, 2);
  EXPECT_THAT(run_.disk().list(run_.scratch().path()).value(), testing::Optional(ElementsAre("ckpt")));
  const Outcome outcome = checkpoint({"export", root_, "--only", "model", "-o", out_, "--json"});
  EXPECT_EQ(outcome.json()["step"].text, "30");
  EXPECT_THAT(outcome.err, HasSubstr("step-000000040/rank-00001.part"));
  EXPECT_THAT(read_file(out_).value(), AllOf(HasSubstr(R"("w":)"), testing::EndsWith("abcd")));
}

TEST_F(CheckpointCommand, ExportsOverAFileOrFromARevokedStepOnlyIfTold) {
  run_.scratch().write("out.safetensors", "precious");
  EXPECT_THAT(checkpoint({"export", root_, "-o", out_}).err, HasSubstr("--force"));
  checkpoint({"revoke", root_, "--from", "40"});
  EXPECT_THAT(checkpoint({"export", root_, "--step", "40", "-o", out_, "--force"}).err,
              HasSubstr("name that folder"));
  EXPECT_EQ(read_file(out_).value(), "precious");
  EXPECT_THAT(checkpoint({"export", folder(40), "-o", out_, "--force"}).err, HasSubstr("are revoked"));
  EXPECT_THAT(read_file(out_).value(), HasSubstr(R"("step":"40")"));
}

TEST_F(CheckpointCommand, VerifiesWhatOthersPutInARootButChangesOnlyTheRoot) {
  std::filesystem::copy(root_, out_, std::filesystem::copy_options::recursive);
  std::filesystem::rename(out_, root_ + "/best");
  EXPECT_EQ(checkpoint({"verify", root_}).status, 0);
  for (const std::string name : {"last.ckpt", "gen-000001/a.pt", "gen-000001/step-000000010/b.pt"}) {
    const std::string path = run_.scratch().write("ckpt/" + name, "");
    EXPECT_EQ(checkpoint({"verify", root_}).status, 1) << name;
    std::filesystem::remove(path);
  }
  flip_bit(root_ + "/best/gen-000001/step-000000040/rank-00001.part", 64);
  EXPECT_EQ(checkpoint({"verify", root_, "--newest"}).status, 1);
  EXPECT_EQ(checkpoint({"export", root_, "-o", out_, "--json"}).json()["from"].text, folder(40));
  EXPECT_EQ(checkpoint({"prune", root_, "--keep", "1"}).status, 0);
  EXPECT_THAT(column(listed(), "step"), ElementsAre("40", "40", "30", "20", "10"));
}

TEST_F(CheckpointCommand, SelectsAllFilesOfAStepsFolder) {
  const std::string plain = read_file(kForeign + "plain.pt").value();
  for (const auto& [name, bytes] : {std::pair{"checkpoint-400/optimizer.pt", plain},
                                    {"checkpoint-500/global_step500/rank_3.pt", ""},
                                    {"checkpoint-500/rng_state_0.pth", plain}}) {
    run_.scratch().write(std::string("from-step-7/") + name, bytes);
  }
  const std::string top = run_.scratch().path("from-step-7");
  EXPECT_EQ(checkpoint({"verify", top, "--newest"}).status, 1);
  EXPECT_EQ(checkpoint({"verify", top, "--step", "500"}).status, 1);
  EXPECT_EQ(checkpoint({"verify", top + "/checkpoint-500/.", "--step", "500"}).status, 1);
  EXPECT_EQ(checkpoint({"verify", top + "/checkpoint-500/rng_state_0.pth", "--step", "500"}).status, 0);
  EXPECT_EQ(checkpoint({"verify", top, "--step", "400"}).status, 0);
  EXPECT_EQ(checkpoint({"verify", top, "--step", "3"}).status, 2);
}

TEST_F(CheckpointCommand, CallsNoLoneFileOfDcpDamaged) {
  for (const std::string name : {"dcp/__0_0.distcp", "dcp/.metadata"}) {
    EXPECT_THAT(checkpoint({"verify", kForeign + name}).err, HasSubstr("name its folder"));
  }
  std::filesystem::copy(kForeign + "dcp/__1_0.distcp", run_.scratch().path("shard"));
  EXPECT_EQ(checkpoint({"verify", run_.scratch().path("shard")}).status, 2);
}

TEST_F(CheckpointCommand, LeavesTheSharedFoldersToTheWriterAndBearsAnUnreadableReason) {
  EXPECT_TRUE(std::filesystem::remove(root_ + "/leases"));
  // No user can read a folder as a file, not even root.
  std::filesystem::create_directory(root_ + "/revoked/gen-000001-from-step-000000040.json");
  EXPECT_EQ(checkpoint({"verify", root_}).status, 0);
  EXPECT_EQ(column(listed(), "standing").front(), "revoked");
  EXPECT_FALSE(std::filesystem::exists(root_ + "/leases"));
}

TEST_F(CheckpointCommand, MindsAMissingClaim) {
  std::filesystem::create_directory(root_ + "/gen-000002");
  EXPECT_EQ(checkpoint({"verify", root_}).status, 0);
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1"}).err, HasSubstr("gen-000002: it has no claim"));
  run_.scratch().write("ckpt/gen-000002/withdrawn", "");
  EXPECT_EQ(checkpoint({"prune", root_, "--keep", "3"}).status, 0);
  std::filesystem::remove(root_ + "/gen-000001/claim.json");
  EXPECT_EQ(checkpoint({"verify", root_}).status, 1);
  EXPECT_EQ(checkpoint({"verify", root_ + "/gen-000001"}).status, 1);
  EXPECT_THAT(checkpoint({"prune", root_, "--keep", "1"}).err, HasSubstr("claim.json: it is missing"));
}

TEST_F(CheckpointCommand, FailsWhereThereIsNothingToTake) {
  run_.save(50, {{{"wide", "complex128", "1", "0", "1", std::string(16, 'x')}}});
  EXPECT_THAT(checkpoint({"export", root_, "-o", out_}).err, HasSubstr("no tensor is left"));
  EXPECT_FALSE(std::filesystem::exists(out_));
  checkpoint({"revoke", root_, "--from", "0"});
  EXPECT_EQ(checkpoint({"verify", root_}).status, 2);
  EXPECT_EQ(checkpoint({"verify", folder(10)}).status, 0);
  std::filesystem::copy(kForeign + "plain.pt", root_);
  EXPECT_EQ(checkpoint({"verify", root_, "--newest"}).status, 2);
}

TEST(DiskWatch, GivesUpACallThatDoesNotReturnAndMutesItsThread) {
  static std::atomic<int> stage;
  stage = 0;
  const WatchedVerb stuck = [](DiskWatch& watch, const Arguments& /*arguments*/,
                               const Console& console) -> Result<int> {
    watch.during("/mnt/dead", {}, [] { return stage.wait(0), 0; });
    console.out("too late");
    stage = 2;
    stage.notify_all();
    return 0;
  };
  std::string printed;
  const auto print = [&](std::string_view text) { printed += text; };
  const auto outcome = run_watched(stuck, {{{"--timeout", {"1ms"}}}}, {print, print});
  stage = 1;
  stage.notify_all();
  stage.wait(1);
  ASSERT_FALSE(outcome);
  EXPECT_THAT(outcome.error().message, HasSubstr("/mnt/dead: the file system has not answered"));
  EXPECT_EQ(printed, "");
}

}  // namespace
}  // namespace backstay::ckpt
