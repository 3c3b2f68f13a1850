#include "checkpoint/checksum.h"
#include "checkpoint/inventory.h"
#include "replica/sites.h"

namespace backstay::replica {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string sample(std::string_view name) {
  return fmt::format("tests/data/checkpoints/foreign/torch-{}", name);
}

// Stands for the bytes of a file, or of all files of a folder.
std::string content(const std::string& path) {
  if (!is_folder(path)) return ckpt::to_hex(ckpt::checksum(read_file(path).value_or("")));
  LocalDisk disk;
  std::string all;
  for (const auto& [name, file] : folder_store(disk, path)->list().value_or(Listing()))
    all += name + content(ckpt::path_in(path, name));
  return all;
}

class ForeignSites : public Sites {
 protected:
  // Each is a minute newer than the one before, and all are long settled.
  void put(const std::string& from, const std::string& name) {
    const std::string path = ckpt::path_in(primary, name);
    fs::remove_all(path);
    fs::create_directories(folder_above(path));
    fs::copy(from, path);
    clock_ += std::chrono::minutes(1);
    const FileList files = list_files(path).value();
    for (const std::string& file : files.paths) fs::last_write_time(file, clock_);
    if (is_folder(path)) fs::last_write_time(path + "/.metadata", clock_);
  }

 private:
  fs::file_time_type clock_ = fs::file_time_type::clock::now() - std::chrono::days(1);
};

using ReplicateForeign = ForeignSites;
class ReplicateForeignTo : public ForeignSites {};
INSTANTIATE_TEST_SUITE_P(, ReplicateForeignTo, testing::Bool(), kind_of_store);

TEST_F(ReplicateForeign, CopiesOnlyWhatIsCompleteSettledAndSound) {
  put(sample("2.16/dcp"), "step-1");
  put(sample("2.16/dcp"), "step-2");
  fs::remove(primary + "/step-2/.metadata");
  put(sample("2.16/dcp"), "step-3");
  fs::last_write_time(primary + "/step-3/__0_0.distcp",
                      fs::file_time_type::clock::now() - std::chrono::hours(2));
  put(sample("2.16/plain.pt"), "step-4.pt");
  flip(primary + "/step-4.pt");
  put(sample("2.16/no-crc.pt"), "step-5.pt");
  fs::copy(sample("2.16/plain.pt"), primary + "/step-6.pt");
  const Outcome outcome =
      run({checkpoint_replicate_command()}, {"replicate", primary, store, "--once", "--settle", "1h"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(disk.list(store).value().value(), ElementsAre(".backstay", "step-1"));
  for (const char* name : {"step-3/", "step-4.pt", "step-5.pt", "step-6.pt"})
    EXPECT_THAT(outcome.err, HasSubstr(name));
}

TEST_F(ReplicateForeign, LeavesOutTheLateShardsThatVerifyNotes) {
  put(sample("2.16/dcp"), "step-1");
  put(sample("2.16/dcp"), "step-2");
  for (const auto& [name, seconds] : {std::pair{"/step-1/.metadata", 1}, {"/step-2/.metadata", 10}})
    fs::last_write_time(primary + name, fs::last_write_time(primary + name) - std::chrono::seconds(seconds));
  const auto notes_on = [&](const std::string& folder) {
    ckpt::Inventory inventory = ckpt::take_inventory(disk, folder, folder, ckpt::Reach::kUpToOurs).value();
    ckpt::Holding& holding = inventory.shelves.at(0).holdings.at(0);
    ckpt::examine(disk, holding, ckpt::Depth::kEveryByte);
    return holding.notes;
  };
  EXPECT_THAT(notes_on(primary + "/step-1"), ElementsAre());
  EXPECT_THAT(notes_on(primary + "/step-2"), ElementsAre(HasSubstr("after the metadata")));
  EXPECT_THAT(replicate(primary, store).err, HasSubstr("newer than .metadata"));
  EXPECT_THAT(disk.list(store).value().value(), ElementsAre(".backstay", "step-1"));
}

TEST_F(ReplicateForeign, TakesAStepsFolderAsOneCheckpoint) {
  for (const std::string step : {"checkpoint-5", "checkpoint-10"}) {
    scratch.write("primary/" + step + "/trainer_state.json", step);
    put(sample("2.16/plain.pt"), step + "/optimizer.pt");
    put(sample("2.16/dcp"), step + "/model");
    fs::last_write_time(primary + "/" + step + "/trainer_state.json",
                        fs::last_write_time(primary + "/" + step + "/optimizer.pt"));
    ASSERT_EQ(replicate(primary, store, {"--keep", "1"}).status, 0);
  }
  EXPECT_THAT(disk.list(store).value().value(), ElementsAre(".backstay", "checkpoint-10"));
  EXPECT_EQ(failover(store, standby, {"--json"}).json()["checkpoint"]["step"].text, "10");
  EXPECT_EQ(content(standby + "/checkpoint-10"), content(primary + "/checkpoint-10"));
}

TEST_F(ReplicateForeign, FailsBackWithoutLosingOrResumingWhatTheOldPrimaryWrote) {
  put(sample("2.6/plain.pt"), "last.pt");
  replicate(primary, store);
  ASSERT_EQ(failover(store, store).status, 0);
  put(sample("2.16/plain.pt"), "last.pt");
  put(sample("2.16/plain.pt"), "step-99.pt");
  EXPECT_EQ(replicate(primary, store).status, 1);
  EXPECT_THAT(texts(failover(store, primary, {"--json"}).json()["abandoned"]), ElementsAre("step-99.pt"));
  EXPECT_EQ(content(primary + "/last.pt"), content(sample("2.6/plain.pt")));
  EXPECT_THAT(content(primary + "/.backstay/set-aside"), HasSubstr(content(sample("2.16/plain.pt"))));
  EXPECT_EQ(replicate(primary, store).status, 0);
  EXPECT_FALSE(exists(store + "/step-99.pt"));
}

TEST_F(ReplicateForeign, NamesTheLaterStepsOfAnAbandonedBranch) {
  put(sample("2.6/plain.pt"), "step-1.pt");
  put(sample("2.6/plain.pt"), "step-2.pt");
  replicate(primary, store);
  ASSERT_EQ(failover(store, standby).status, 0);
  put(sample("2.16/plain.pt"), "step-9.pt");
  EXPECT_THAT(failover(store, primary).err, HasSubstr("also holds step-9.pt, which"));
}

TEST_F(ReplicateForeign, SendsWhatAFailoverResumedFromOnlyToANewReplica) {
  put(sample("2.6/plain.pt"), "step-1.pt");
  replicate(primary, store);
  const Json first = failover(store, standby, {"--json"}).json();
  EXPECT_EQ(replicate(standby, store, {"--json"}).json()["sent_bytes"].text, "0");
  const std::string fresh = scratch.path("fresh");
  EXPECT_EQ(replicate(standby, fresh).status, 0);
  EXPECT_EQ(replicate(standby, fresh, {"--json"}).json()["sent_bytes"].text, "0");
  const Json second = failover(fresh, scratch.path("third"), {"--json"}).json();
  EXPECT_EQ(content(second["path"].text), content(sample("2.6/plain.pt")));
  EXPECT_EQ(second["checkpoint"]["written"].text, first["checkpoint"]["written"].text);
}

TEST_F(ReplicateForeign, DoesNotSucceedOnceWithACheckpointLeftOut) {
  fs::create_directories(primary);
  fs::copy(sample("2.6/plain.pt"), primary + "/last.pt");
  EXPECT_EQ(
      run({checkpoint_replicate_command()}, {"replicate", primary, store, "--once", "--settle", "1h"}).status,
      1);
}

TEST_F(ReplicateForeign, LeavesATrainersFolderAloneWhenTheEndsAreSwapped) {
  put(sample("2.6/plain.pt"), "last.pt");
  replicate(primary, store);
  put(sample("2.16/plain.pt"), "last.pt");
  EXPECT_THAT(replicate(store, primary).err, HasSubstr("last.pt would be replaced"));
  fs::rename(primary + "/last.pt", primary + "/step-2.pt");
  EXPECT_THAT(replicate(store, primary).err, HasSubstr("the source is a replica"));
  EXPECT_THAT(disk.list(primary).value().value(), ElementsAre("step-2.pt"));
}

TEST_P(ReplicateForeignTo, SetsAsideAFileThatItDidNotMake) {
  auto far = hooked();
  scratch.write("store/step-2.pt", "the user's");
  put(sample("2.6/plain.pt"), "step-1.pt");
  ASSERT_TRUE(replicate_to(far));
  const std::string users = content(store + "/step-2.pt");
  put(sample("2.16/plain.pt"), "step-2.pt");
  ASSERT_TRUE(replicate_to(far));
  EXPECT_EQ(content(store + "/step-2.pt"), content(sample("2.16/plain.pt")));
  EXPECT_THAT(content(store + "/.backstay/set-aside"), HasSubstr(users));
}

TEST_P(ReplicateForeignTo, KeepsTheOldOrTheNewVersionWhereverItDies) {
  for (const auto& [name, before, after] :
       {std::array<std::string, 3>{"last.pt", "2.6/plain.pt", "2.16/plain.pt"},
        {"last", "2.16/threads", "2.6/dcp"}}) {
    const auto is_whole = AnyOf(content(sample(before)), content(sample(after)));
    for (int calls = 0;; ++calls) {
      for (const std::string& root : {primary, store, standby}) fs::remove_all(root);
      auto far = hooked();
      put(sample(before), name);
      ASSERT_TRUE(replicate_to(far));
      put(sample(after), name);
      far.die_after(calls);
      const bool ended = replicate_to(far).has_value();
      const std::string there = ckpt::path_in(store, name);
      if (name == "last.pt" || exists(there + "/.metadata")) {
        EXPECT_THAT(content(there), is_whole) << name << calls;
      }
      const std::string saved = scratch.path("saved");
      fs::remove_all(saved);
      fs::copy(store, saved, fs::copy_options::recursive);
      ASSERT_TRUE(fail_over_from(*folder_store(disk, saved), standby).value().fenced) << name << calls;
      EXPECT_THAT(content(ckpt::path_in(standby, name)), is_whole) << name << calls;
      auto healed = hooked();
      ASSERT_TRUE(replicate_to(healed));
      EXPECT_EQ(content(there), content(sample(after))) << name << calls;
      if (ended) break;
    }
  }
}

}  // namespace
}  // namespace backstay::replica
