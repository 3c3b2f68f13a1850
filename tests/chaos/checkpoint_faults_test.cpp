#include <filesystem>
#include <fstream>

#include "chaos/checkpoint_damage.h"
#include "chaos/workload_jobs.h"
#include "os/file_status.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;

class CheckpointFault : public testing::Test {
 protected:
  CheckpointFault() {
    node.scratch.write("saves/.backstay-chaos", "");
    node.scratch.write("kept/.keep", "");
    folder = real_path(node.scratch.path("saves"));
  }

  // Each is newer than the last.
  StoredFile save(const std::string& name, const std::string& text = "0123456789") {
    const std::string path = real_path(node.scratch.write("saves/" + name, text));
    EXPECT_TRUE(set_modified(path, Time(std::chrono::seconds(++saves))));
    return stored_file_at(path).value_or(StoredFile{});
  }
  Fault fault(std::string_view kind, std::vector<std::vector<std::string>> more = {},
              Workload job = {}) const {
    more.insert(more.begin(), {{"folder", folder}, {"min_size", "4B"}});
    return fault_of(kind, more, std::move(job));
  }
  static std::string text_of(const StoredFile& file) { return read_file(file.path).value_or("gone"); }
  std::string kept() const { return node.scratch.path("kept"); }

  Holding node;
  std::string folder;
  int saves = 0;
};

TEST_F(CheckpointFault, NeedsAFolderThatHasOptedIn) {
  EXPECT_THAT(refusal_of(node.inject(fault("checkpoint.corrupt", {{"folder", kept()}}))),
              HasSubstr("has not opted in"));
}

TEST_F(CheckpointFault, SparesTheFolderThatHoldsTheJournal) {
  node.set("BACKSTAY_CHAOS_STATE", folder + "/state");
  EXPECT_THAT(refusal_of(node.inject(fault("checkpoint.corrupt"))), HasSubstr("holds the undo journal"));
  std::filesystem::create_directory_symlink(folder, node.scratch.path("link"));
  node.set("BACKSTAY_CHAOS_STATE", node.scratch.path("link/state"));
  EXPECT_THAT(refusal_of(node.inject(fault("checkpoint.corrupt"))), HasSubstr("holds the undo journal"));
}

TEST_F(CheckpointFault, FillRefusesTheVolumeOfTheSystemOrOfTheJournal) {
  EXPECT_THAT(refusal_of(node.inject(fault("checkpoint.fill", {{"max_size", "1B"}}))),
              testing::AnyOf(HasSubstr("root file system"), HasSubstr("shares its volume")));
}

TEST_F(CheckpointFault, KillCutsTheChildThatWrites) {
  const Workload job = start_two_ranks(
      node, R"(sh -c 'exec 3>"$0"; echo half >&3; exec sleep 600' "$0"; sleep 600)", folder + "/model.pt");
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.kill", {}, job))), "");
  EXPECT_TRUE(eventually([&] { return hits_in(node.status()) == 1; }));
  EXPECT_THAT(detail_in(node.end()), HasSubstr("model.pt open, at 5 bytes"));
  EXPECT_EQ(still_running(rank).size(), 1);
}

TEST_F(CheckpointFault, KillSparesReadersLogsAndSmallFiles) {
  save("old");
  const Workload job = start_two_ranks(
      node,
      R"(cd "$0"; exec 3<old 4>>log 5>lock; echo words >&4; sh -c 'exec 6>new; echo half >&6; exec sleep 600'; sleep 600)",
      folder);
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.kill", {}, job))), "");
  EXPECT_TRUE(eventually([&] { return hits_in(node.status()) == 1; }));
  EXPECT_THAT(detail_in(node.end()), HasSubstr("/new open"));
}

TEST_F(CheckpointFault, CorruptTakesTheNewestFinishedFileAndHitsWhenItIsRead) {
  const StoredFile older = save("step-1/rank-0");
  const StoredFile newest = save("step-2/rank-0");
  save("step-2/tag", "ok");
  save("step-3.partial/rank-0");
  std::filesystem::create_symlink(node.scratch.write("elsewhere", "0123456789"), folder + "/link");
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.corrupt"))), "");
  EXPECT_TRUE(eventually([&] { return text_of(newest) == "0123t56789" && hits_in(node.status()) > 0; }));
  EXPECT_EQ(text_of(older), "0123456789");
  node.end();
  EXPECT_EQ(text_of(newest), "0123456789");
}

TEST_F(CheckpointFault, CorruptKillsTheRankButHasNoHitUnlessTheFileIsRead) {
  save("model.pt");
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.corrupt", {{"kill", "true"}}, job))), "");
  EXPECT_TRUE(eventually([&] { return still_running(rank).empty(); }));
  const FaultStatus status = node.end();
  EXPECT_EQ(hits_in(status), 0);
  EXPECT_THAT(detail_in(status), HasSubstr("Nothing here read"));
}

TEST_F(CheckpointFault, CorruptCountsTheRankOnceAndTheFoldersOtherUsers) {
  const StoredFile file = save("model.pt");
  const Workload job = start_two_ranks(node);
  const Fault corrupt = fault("checkpoint.corrupt", {{"kill", "true"}}, job);
  const auto reader = InputFile::open(file.path);
  EXPECT_THAT(refusal_of(node.inject(corrupt, {.processes = 1})), HasSubstr("would strike 2 processes"));
  EXPECT_THAT(node.inject(corrupt, {.processes = 2}).value().survey.notes.at(0),
              HasSubstr(fmt::format("2 processes use {}: {} (", folder, getpid())));
}

TEST_F(CheckpointFault, CountsTheRanksOfAJobThatHasNotOptedIn) {
  save("model.pt");
  const std::string pid_file = node.scratch.path("pid");
  node.start_job(
      {"sh", "-c", "BACKSTAY_CHAOS=0; RANK=0 sleep 600 & RANK=1 sleep 600 & echo $$ >$0; wait", pid_file});
  const Workload job{.pid_file = pid_file};
  ASSERT_TRUE(eventually([&] { return main_processes(workload_seen_here(job).value()).size() == 2; }));
  EXPECT_THAT(refusal_of(node.inject(fault("checkpoint.corrupt", {}, job), {.processes = 1})),
              HasSubstr("would strike 2 processes"));
}

TEST_F(CheckpointFault, RepairRefusesAnOriginalThatWasCutShort) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "truncate", kept()));
  std::filesystem::resize_file(kept() + "/original", std::filesystem::file_size(kept() + "/original") - 1);
  EXPECT_THAT(refusal_of(repair_file(folder, kept())), HasSubstr("original: is damaged"));
  EXPECT_EQ(text_of(file), "01234");
}

TEST_F(CheckpointFault, CorruptIsUndoneWhenTheRunnerDies) {
  const StoredFile file = save("model.pt");
  Companion holder = Holding::inject_unattended(fault("checkpoint.corrupt", {{"how", "truncate"}}));
  EXPECT_EQ(text_of(file), "01234");
  lose_runner(holder);
  EXPECT_TRUE(eventually([&] { return text_of(file) == "0123456789"; }));
}

TEST_F(CheckpointFault, RepairRestoresBytesTimesAndMode) {
  const std::string zeroed("01\0\0\0\0\000789", 10);
  for (const auto& [how, damaged] :
       std::map<std::string, std::string>{{"flip", "0123t56789"}, {"zero", zeroed}, {"truncate", "01234"}}) {
    const StoredFile file = save(how);
    std::filesystem::permissions(file.path, std::filesystem::perms(0640));
    ASSERT_EQ(refusal_of(damage_file(file, how, kept())), "");
    EXPECT_EQ(text_of(file), damaged);
    for (int twice = 0; twice < 2; ++twice) ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
    const StoredFile after = stored_file_at(file.path).value_or(StoredFile{});
    EXPECT_EQ(std::tie(after.inode, after.modified_ns, after.accessed_ns),
              std::tie(file.inode, file.modified_ns, file.accessed_ns));
    EXPECT_EQ(std::filesystem::status(file.path).permissions(), std::filesystem::perms(0640));
    EXPECT_EQ(text_of(file), "0123456789");
  }
}

TEST_F(CheckpointFault, RepairLeavesANewerFileAlone) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "flip", kept()));
  save("model.pt", "abcdtfghij");
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "abcdtfghij");
}

TEST_F(CheckpointFault, RepairFollowsAFileThatWasSetAside) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "zero", kept()));
  std::filesystem::rename(file.path, folder + "/bad");
  save("model.pt", "newer");
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "newer");
  EXPECT_EQ(read_file(folder + "/bad"), "0123456789");
}

TEST_F(CheckpointFault, RepairMendsDamageThatWasCutShort) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "truncate", kept()));
  std::filesystem::remove(kept() + "/damaged");
  save("model.pt", "0123456");
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "0123456789");
}

TEST_F(CheckpointFault, RepairWaitsForAVolumeThatIsNotMountedYet) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "flip", kept()));
  std::filesystem::rename(folder, folder + "-away");
  std::filesystem::create_directory(folder);
  EXPECT_THAT(refusal_of(repair_file(folder, kept())), HasSubstr("is it mounted?"));
  std::filesystem::rename(folder + "-away", folder);
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "0123456789");
}

TEST_F(CheckpointFault, RepairTakesNoBareMountPointForItsVolume) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "flip", kept()));
  std::filesystem::remove(file.path);
  EXPECT_THAT(refusal_of(repair_file(folder, kept(), folder)), HasSubstr("is " + folder + " mounted?"));
  EXPECT_TRUE(path_exists(kept() + "/original"));
}

TEST_F(CheckpointFault, CorruptIsUndoneThoughItsFileWasPruned) {
  const StoredFile file = save("model.pt");
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.corrupt"))), "");
  std::filesystem::remove(file.path);
  EXPECT_THAT(node.end().left_behind, testing::IsEmpty());
}

TEST_F(CheckpointFault, CorruptPassesOverAFileThatIsOpenForWriting) {
  const StoredFile older = save("step-1");
  const StoredFile unfinished = save("step-2");
  const std::ofstream writer(unfinished.path, std::ios::app);
  ASSERT_EQ(refusal_of(node.inject(fault("checkpoint.corrupt"))), "");
  EXPECT_EQ(text_of(older), "0123t56789");
  EXPECT_EQ(text_of(unfinished), "0123456789");
}

TEST_F(CheckpointFault, DamageSparesAFileThatHasGrownSinceItWasChosen) {
  const StoredFile file = save("model.pt");
  std::ofstream(file.path, std::ios::app) << "more";
  EXPECT_THAT(refusal_of(damage_file(file, "flip", kept())), HasSubstr("is being rewritten"));
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "0123456789more");
}

TEST_F(CheckpointFault, RepairKeepsWhatAWriterHasAddedSince) {
  for (const char* how : {"flip", "zero", "truncate"}) {
    const StoredFile file = save(how);
    ASSERT_TRUE(damage_file(file, how, kept()));
    std::fstream(file.path).seekp(10) << "more";
    ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
    EXPECT_EQ(text_of(file), "0123456789more") << how;
  }
}

TEST_F(CheckpointFault, RepairKnowsTheFileWithAnotherInodeAndTime) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "flip", kept()));
  const StoredFile copy = save("copy", text_of(file));
  std::filesystem::rename(copy.path, file.path);
  ASSERT_EQ(refusal_of(repair_file(folder, kept())), "");
  EXPECT_EQ(text_of(file), "0123456789");
  EXPECT_EQ(stored_file_at(file.path).value_or(StoredFile{}).modified_ns, copy.modified_ns);
}

TEST_F(CheckpointFault, RepairKeepsTheOriginalWhileASubfolderCannotBeRead) {
  const StoredFile file = save("model.pt");
  ASSERT_TRUE(damage_file(file, "flip", kept()));
  std::filesystem::remove(file.path);
  // A path that is too long is the one error that root meets too.
  const std::string name(250, 'x');
  std::string deep = "deep";
  for (int depth = 0; depth < 9; ++depth) deep += "/" + name;
  save("a/" + deep + "/file");
  save("b/" + deep + "/file");
  const std::string below = fmt::format("{}/a/{}/b", folder, deep);
  std::filesystem::rename(folder + "/b", below);
  EXPECT_THAT(refusal_of(repair_file(folder, kept())), HasSubstr("too long"));
  EXPECT_TRUE(path_exists(kept() + "/original"));
  std::filesystem::rename(below, folder + "/b");
  EXPECT_EQ(refusal_of(repair_file(folder, kept())), "");
}

TEST_F(CheckpointFault, FillIsNotUndoneWhileItsVolumeIsAway) {
  const Fault fill = fault("checkpoint.fill", {{"max_size", "1B"}});
  const Op undo =
      find_kind(fill.kind)->actions(fill, {.known = {{"id", "x"}, {"mount", ""}}}).at(0).undo.at(0);
  const StoredFile filler = save(".backstay-chaos-fill-x");
  std::filesystem::rename(folder, folder + "-away");
  EXPECT_THAT(refusal_of(carry_out(undo)), HasSubstr("is it mounted?"));
  std::filesystem::rename(folder + "-away", folder);
  for (int twice = 0; twice < 2; ++twice) EXPECT_EQ(refusal_of(carry_out(undo)), "");
  EXPECT_EQ(text_of(filler), "gone");
}

TEST_F(CheckpointFault, ZeroRefusesWhatItWouldNotChange) {
  EXPECT_THAT(refusal_of(damage_file(save("model.pt", std::string(10, '\0')), "zero", kept())),
              HasSubstr("already zero"));
}

}  // namespace
}  // namespace backstay::chaos
