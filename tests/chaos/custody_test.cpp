#include "chaos/custody.h"

#include <filesystem>

#include "base/text.h"
#include "chaos/holding.h"
#include "chaos/processes.h"
#include "cli/chaos.h"
#include "os/process_table.h"
#include "os/uptime.h"
#include "os/work_folder.h"

namespace backstay::chaos {
namespace {

using std::filesystem::exists;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Op shell(const std::string& script) { return run_op({"sh", "-c", script}); }

class CustodyTest : public testing::Test {
 protected:
  std::string path(std::string_view name) const { return node.scratch.path(name); }
  Op noting(std::string_view word) const { return shell(fmt::format("echo {} >>{}", word, path("notes"))); }
  std::string notes() const { return read_file(path("notes")).value_or(""); }

  // As a holder that died in that boot would have left it.
  void leave_sample(const std::string& boot) {
    const auto sample = read_file("tests/data/chaos/undo-1.json").value();
    const auto text = replace_all(sample, "0b5d2a1e-6d0c-4c55-9d57-0f3f6c1c9a01", boot);
    node.scratch.write("state/active/sample234567/journal.json", replace_all(text, "SCRATCH", path("")));
    node.scratch.write("left", "");
  }

  static Outcome recover() { return run({chaos_command()}, {"chaos", "recover"}); }

  Holding node;
  // An undo ends every process that is tagged with its id, those of another test too.
  const std::string id = new_run_id();
  const std::string folder = "state/active/" + id;
};

TEST_F(CustodyTest, HasTheUndoOnDiskBeforeTheHarmAndUndoesTheLastFirst) {
  const auto custody = Custody::take(id, "test", {}).value();
  const Op copy = run_op({"cp", path(folder + "/journal.json"), path("seen")});
  ASSERT_TRUE(custody->apply({.op = copy, .undo = {noting("first")}}));
  EXPECT_THAT(read_file(path("seen")).value(), HasSubstr("echo first"));
  EXPECT_FALSE(custody->apply({.op = run_op({"false"}), .undo = {noting("second")}}));
  EXPECT_THAT(custody->undo(), IsEmpty());
  EXPECT_EQ(notes(), "second\nfirst\n");
  EXPECT_FALSE(exists(path(folder)));
}

TEST_F(CustodyTest, DoesNoHarmWhoseUndoCannotBeWritten) {
  const auto custody = Custody::take(id, "test", {}).value();
  std::filesystem::remove(path(folder + "/journal.json"));
  node.scratch.write(folder + "/journal.json/in-the-way", "");
  EXPECT_FALSE(custody->apply({.op = noting("harm")}));
  EXPECT_FALSE(custody->apply({.op = noting("harm"), .in_background = true}));
  custody->undo();
  EXPECT_EQ(notes(), "");
}

TEST_F(CustodyTest, KeepsAnUndoThatFailsAndAllowsNoFaultUntilItIsDone) {
  const auto custody = Custody::take(id, "test", {}).value();
  ASSERT_TRUE(custody->apply({.op = run_op({"true"}), .undo = {noting("other")}}));
  ASSERT_TRUE(
      custody->apply({.says = "stick", .op = run_op({"true"}), .undo = {run_op({"rmdir", path("key")})}}));
  EXPECT_THAT(custody->undo(), ElementsAre(HasSubstr("stick: ")));
  EXPECT_THAT(Custody::take("b", "test", {}).error().message, HasSubstr("an earlier fault is not undone"));
  EXPECT_EQ(recover().status, 2);
  std::filesystem::create_directory(path("key"));
  EXPECT_THAT(recover().out, HasSubstr("test of run " + id + " is undone"));
  EXPECT_EQ(notes(), "other\n");
}

TEST_F(CustodyTest, AllowsOneFaultAtATimeOnATarget) {
  auto first = Custody::take(id, "test", {"interface ib0", "process 7"}).value();
  EXPECT_THAT(Custody::take("b", "test", {"interface ib0"}).error().message,
              HasSubstr("interface ib0 already has the fault test of run " + id));
  EXPECT_TRUE(Custody::take("c", "test", {"interface ib1"}));
  EXPECT_THAT(recover().out, HasSubstr("still under way"));
  first.reset();
  EXPECT_TRUE(Custody::take("b", "test", {"interface ib0"}));
}

TEST_F(CustodyTest, TakesNestedFoldersForOneTarget) {
  const auto first = Custody::take(id, "test", {"folder /saves/run1"}).value();
  EXPECT_FALSE(Custody::take("b", "test", {"folder /saves"}));
  EXPECT_FALSE(Custody::take("b", "test", {"folder /saves/run1/step-2"}));
  EXPECT_TRUE(Custody::take("b", "test", {"folder /saves/run10"}));
}

TEST_F(CustodyTest, EndsWhatABackgroundActionRunsInAnotherGroup) {
  const auto custody = Custody::take(id, "test", {}).value();
  const std::string script = fmt::format("setsid sh -c 'echo $$ >{}; exec sleep 600' & wait", path("pid"));
  ASSERT_TRUE(custody->apply({.op = shell(script), .in_background = true}));
  ASSERT_TRUE(eventually([&] { return read_file(path("pid")).value_or("").ends_with('\n'); }));
  EXPECT_THAT(custody->undo(), IsEmpty());
  EXPECT_FALSE(process_entry(std::stoi(read_file(path("pid")).value())));
}

TEST_F(CustodyTest, EndsABackgroundActionWithAllThatItStarted) {
  const auto custody = Custody::take(id, "test", {}).value();
  ASSERT_TRUE(custody->apply(
      {.op = shell("sleep 600 & echo $! >" + path("pid") + "; echo oops; exit 3"), .in_background = true}));
  ASSERT_TRUE(eventually([&] { return custody->background_failure().has_value(); }));
  EXPECT_THAT(custody->background_failure().value_or(Error()).message, HasSubstr("status 3: oops"));
  const std::string orphan = "/proc/" + std::string(trim(read_file(path("pid")).value())) + "/cwd";
  ASSERT_TRUE(exists(orphan));
  EXPECT_THAT(custody->undo(), IsEmpty());
  EXPECT_FALSE(exists(orphan));
}

TEST_F(CustodyTest, AStartedJobEndsWithWhatItHasSetLoose) {
  const Workload workload{.start = {"sh", "-c", "setsid sleep 600 & exit 4"}, .started_as = new_run_id()};
  auto job = StartedJob::start(workload, {}, path("out")).value();
  ASSERT_TRUE(eventually([&] { return job->exit_status() == 4 && find_workload({.workload = workload}); }));
  job.reset();
  EXPECT_FALSE(find_workload({.workload = workload}));
}

TEST_F(CustodyTest, RecoversTheStoredJournal) {
  leave_sample(current_boot_id());
  EXPECT_EQ(recover().status, 0);
  EXPECT_TRUE(exists(path("ran")) && exists(path("restored")) && !exists(path("left")));
  EXPECT_THAT(recover().out, HasSubstr("No fault is left"));
}

TEST_F(CustodyTest, AfterARebootUndoesOnlyWhatOutlastsOne) {
  leave_sample("an-earlier-boot");
  EXPECT_EQ(recover().status, 0);
  EXPECT_TRUE(!exists(path("ran")) && exists(path("restored")) && !exists(path("left")));
}

TEST_F(CustodyTest, RemovesNothingElseWhenTheUndosFolderIsGone) {
  const Journal journal{.boot = current_boot_id(),
                        .working_folder = path("gone"),
                        .steps = {{.undo = {shell("rm -f data"), noting("undone")}}}};
  node.scratch.write(folder + "/journal.json", journal_json(journal));
  const std::string data = node.scratch.write("here/data", "");
  const std::string before = enter_folder(path("here")).value();
  EXPECT_EQ(recover().status, 0);
  ASSERT_TRUE(enter_folder(before));
  EXPECT_EQ(notes(), "undone\n");
  EXPECT_TRUE(exists(data));
}

TEST_F(CustodyTest, RunsNoUndoBesideItsJournal) {
  const Journal journal{.boot = current_boot_id(),
                        .working_folder = path("gone"),
                        .steps = {{.undo = {shell("rm -f *.json; false")}}}};
  const std::string kept = node.scratch.write(folder + "/journal.json", journal_json(journal));
  node.scratch.write(folder + "/elsewhere", "so that no folder can be made");
  EXPECT_EQ(recover().status, 2);
  EXPECT_TRUE(exists(kept));
}

TEST_F(CustodyTest, KeepsTheFolderOfAJournalThatItCannotExamine) {
  const std::string original = node.scratch.write(folder + "/scratch/original", "");
  // A loop is an error that root meets too.
  std::filesystem::create_symlink("journal.json", path(folder + "/journal.json"));
  EXPECT_EQ(recover().status, 2);
  EXPECT_TRUE(exists(original));
}

TEST_F(CustodyTest, KeepsAJournalThatItCannotRead) {
  const auto journal = node.scratch.write(folder + "/journal.json", R"({"schema": "backstay.undo/9"})");
  const Outcome outcome = recover();
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, HasSubstr("backstay.undo/9"));
  EXPECT_TRUE(exists(journal));
}

}  // namespace
}  // namespace backstay::chaos
