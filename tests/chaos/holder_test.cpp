#include <filesystem>

#include "base/text.h"
#include "chaos/holding.h"
#include "chaos/opt_in.h"
#include "chaos/processes.h"
#include "chaos/recovery.h"
#include "chaos/route.h"
#include "os/process_table.h"

namespace backstay::chaos {
namespace {

using namespace std::chrono_literals;
using End = FaultStatus::End;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The fault is a file, and its hits are the number in it.
class Holder : public testing::Test {
 protected:
  Fault fault(const std::string& count = "cat") const {
    return fault_of("command",
                    {{"apply", "sh", "-c", "echo 3 >" + harm},
                     {"undo", "rm", "-f", harm},
                     {"hits", "sh", "-c", fmt::format("test -e {0} || exec echo 0; {1} {0}", harm, count)}});
  }
  bool is_harmed() const { return std::filesystem::exists(harm); }
  bool comes_clean() const {
    return eventually([&] { return !is_harmed() && std::filesystem::is_empty(active_folder()); });
  }

  Holding node;
  std::string harm = node.scratch.path("harm");
};

TEST_F(Holder, CountsHitsAndUndoesWhenAsked) {
  ASSERT_TRUE(node.inject(fault()));
  EXPECT_TRUE(is_harmed());
  const FaultStatus status = node.end();
  EXPECT_EQ(status.end, End::kAsked);
  EXPECT_EQ(status.hits.value_or(Hits()).count, 3);
  EXPECT_THAT(status.left_behind, IsEmpty());
  EXPECT_FALSE(is_harmed());
}

TEST_F(Holder, UndoesAtTheEndOfTheDuration) {
  Fault brief = fault();
  brief.duration = 10ms;
  ASSERT_TRUE(node.inject(brief));
  EXPECT_TRUE(eventually([&] { return node.status().end == End::kDuration; }));
  EXPECT_FALSE(is_harmed());
}

TEST_F(Holder, UndoesWhenTheRunnerDies) {
  Companion holder = Holding::inject_unattended(fault(), {.lease = 1h});
  ASSERT_TRUE(is_harmed());
  holder.channel().close_output();
  EXPECT_TRUE(comes_clean());
}

TEST_F(Holder, UndoesWhenTheRunnerFallsSilentThoughCountingHangs) {
  Companion holder =
      Holding::inject_unattended(fault("while test -e " + harm + "; do sleep 0.1; done; :"), {.lease = 1s});
  EXPECT_THAT(holder.channel().receive(1min).value_or(""), HasSubstr("the length of the lease"));
  EXPECT_TRUE(comes_clean());
}

TEST_F(Holder, IsUndoneByItsGuardianWhenItIsKilled) {
  const Companion holder = Holding::inject_unattended(fault(), {.lease = 1h});
  ASSERT_TRUE(is_harmed());
  ASSERT_TRUE(send_signal(holder.pid(), "KILL"));
  EXPECT_TRUE(comes_clean());
}

TEST_F(Holder, IsConfirmedUndoneByARunnerThatLosesIt) {
  // The command's parent is the holder.
  const auto suicidal = fault_of(
      "command", {{"apply", "sh", "-c", "touch " + harm + "; kill -9 $PPID"}, {"undo", "rm", "-f", harm}});
  EXPECT_THAT(node.inject(suicidal).error().message, HasSubstr("lost the holder"));
  const FaultStatus status = node.end();
  EXPECT_EQ(status.end, End::kLost);
  EXPECT_THAT(status.left_behind, IsEmpty());
  EXPECT_FALSE(is_harmed());
}

TEST_F(Holder, LeavesNoActionToFinishAfterTheUndo) {
  const std::string pid_file = node.scratch.path("pid");
  const std::string script = "echo $$ >" + pid_file + "; kill -9 $PPID; sleep 600; touch " + harm;
  EXPECT_FALSE(node.inject(fault_of("command", {{"apply", "sh", "-c", script}, {"undo", "rm", "-f", harm}})));
  EXPECT_THAT(node.end().left_behind, IsEmpty());
  EXPECT_FALSE(process_entry(std::stoi(read_file(pid_file).value())));
}

TEST_F(Holder, IsNotTakenForLostDuringASlowEarlyUndo) {
  const Fault failing =
      fault_of("command", {{"apply", "false"}, {"background", "true"}, {"undo", "sleep", "12"}});
  ASSERT_TRUE(node.inject(failing, {.lease = 1s, .processes = 1}));
  EXPECT_TRUE(eventually([&] { return node.status().end != End::kNotYet; }));
  EXPECT_EQ(node.end().end, End::kFailed);
}

TEST_F(Holder, TakesNoOtherHolderInTheJobsAllocationForAPartOfTheJob) {
  const Workload job{.slurm_job = new_run_id()};
  const std::string script = R"(sleep 600 | env -u BACKSTAY_CHAOS "$0" chaos hold & echo $! >"$1"; wait)";
  node.start_job({"sh", "-c", script, own_programs_folder() + "/backstay", harm},
                 {{"SLURM_JOB_ID", job.slurm_job}});
  ASSERT_TRUE(eventually([&] {
    const auto pid = parse_u64(trim(read_file(harm).value_or("")));
    return pid && process_words(static_cast<int>(*pid)).command.starts_with(own_programs_folder());
  }));
  EXPECT_TRUE(find_workload({.workload = job}));
}

TEST_F(Holder, TakesNoBatchScriptForARankAndNoTwoJobsForOne) {
  const std::string script = "SLURM_STEP_ID=0 sleep 600 & wait";
  Workload job =
      node.start_job({"sh", "-c", script}, {{"SLURM_PROCID", "0"}, {"SLURM_JOB_ID", "1"}, {"RANK", ""}});
  job.rank = 0;
  EXPECT_TRUE(eventually([&] {
    const auto found = find_workload({.workload = job});
    return found && found->front().command == "sleep 600";
  }));
  const Workload two = node.start_job({"sh", "-c", "SLURM_JOB_ID=1 sleep 600 & SLURM_JOB_ID=2 sleep 600"},
                                      {{"SLURM_JOB_ID", ""}});
  EXPECT_TRUE(eventually([&] {
    const auto found = find_workload({.workload = two});
    return !found && contains(found.error().message, "several jobs");
  }));
}

TEST_F(Holder, NeverLosesSightOfAProcessThatExecs) {
  const std::string script = R"(exec sh -c "$0" "$0")";
  const Workload job = node.start_job({"sh", "-c", script, script});
  ASSERT_TRUE(eventually([&] { return find_workload({.workload = job}).has_value(); }));
  for (int look = 0; look < 50; ++look) ASSERT_TRUE(find_workload({.workload = job})) << look;
}

TEST_F(Holder, RefusesANodeThatHasNotOptedInOrIsAnother) {
  Fault elsewhere = fault();
  elsewhere.node = "some-other-node";
  EXPECT_THAT(node.inject(elsewhere).error().message, HasSubstr("and not some-other-node"));
  node.scratch.write("allow", "# command\ntraffic\ncommandeer\n");
  EXPECT_THAT(node.inject(fault()).error().message, HasSubstr("has not opted in"));
  EXPECT_FALSE(is_harmed());
}

TEST_F(Holder, RefusesMoreThanTheBlastRadius) {
  const Workload job = node.start_job({"sh", "-c", "RANK=0 sleep 600 & RANK=1 sleep 600 & wait"});
  ASSERT_TRUE(eventually([&] {
    return main_processes(find_workload({.workload = job}).value_or(std::vector<JobProcess>())).size() == 2;
  }));
  EXPECT_THAT(node.inject(fault_of("workload.kill", {}, job), {.processes = 1}).error().message,
              HasSubstr("the blast radius is 1"));
  EXPECT_EQ(find_workload({.workload = job}).value().size(), 3);
}

TEST_F(Holder, FindsOneRankAndOnlyWithItsConsent) {
  Workload job = node.start_job(
      {"sh", "-c", "RANK=0 sleep 600 & RANK=1 sleep 601 & echo $$ >$0; BACKSTAY_CHAOS=0 sleep 602", harm});
  job.rank = 1;
  ASSERT_TRUE(eventually([&] {
    const auto all = find_workload({.workload = {.pid_file = harm}});
    return find_workload({.workload = job}) && !all &&
           contains(all.error().message, "(sleep 602) has not opted in");
  }));
  EXPECT_EQ(find_workload({.workload = job}).value().at(0).command, "sleep 601");
  job.rank = 2;
  EXPECT_THAT(find_workload({.workload = job}).error().message, HasSubstr("no process with RANK"));
}

TEST(OptIn, OfAFolderCoversThoseBelowIt) {
  const Scratch scratch;
  scratch.write("a/.backstay-chaos", "");
  scratch.write("a/b/file", "");
  scratch.write("c/file", "");
  std::filesystem::create_directory_symlink(scratch.path("c"), scratch.path("a/link"));
  EXPECT_TRUE(check_folder_opted_in(scratch.path("a/b")));
  EXPECT_FALSE(check_folder_opted_in(scratch.path("c")));
  EXPECT_FALSE(check_folder_opted_in(scratch.path("a/link")));
}

TEST(Route, QuotesForSshAndJoinsTheWorkloadsSlurmJob) {
  const Fault fault{.kind = "command", .node = "n7", .workload = {.slurm_job = "12"}};
  const auto ssh = command_on_target({.via = Route::Via::kSsh, .backstay = "/my bin/backstay", .sudo = true},
                                     fault, {"hold"})
                       .value();
  EXPECT_THAT(std::span(ssh).last(2), ElementsAre("n7", "sudo -n -- '/my bin/backstay' chaos hold"));
  EXPECT_THAT(join(command_on_target({.via = Route::Via::kSlurm}, fault, {"hold"}).value(), " "),
              HasSubstr("--jobid=12 --overlap backstay chaos hold"));
}

}  // namespace
}  // namespace backstay::chaos
