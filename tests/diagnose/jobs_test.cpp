#include "support/jobs.h"

namespace backstay {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kOom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.";
const std::string kLaunchFailure = "RuntimeError: CUDA error: unspecified launch failure";

// Three hosts with two ranks each, which trained until 10:00.
std::string trained() { return roll_call(3, 2) + step_line("09:58:00", 1) + step_line("10:00:00", 2); }

std::string timeouts(std::initializer_list<int> ranks) {
  std::string text;
  for (const int rank : ranks) text += timeout_line(rank, "10:10:05");
  return text;
}

std::string kernel(std::string_view time, std::string_view text) {
  return fmt::format("[Tue Mar  3 {} 2026] {}\n", time, text);
}
std::string xid79(std::string_view time) {
  return kernel(time, "NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus.");
}

std::string retries(int from, int to) {
  return fmt::format(
      "n{}:{}:9 [0] ib.cc:9 NCCL WARN NET/IB : Got completion from peer 10.0.0.{}<4711> with error 12, "
      "opcode 0, len 0, vendor err 129\n",
      from, 1000 + 2 * from, to);
}

TEST(Jobs, TheRankThatSaidNothingIsNamedWithItsHost) {
  EXPECT_EQ(verdict_of_output(trained() + timeouts({0, 1, 2, 4, 5})), "unknown n1 3");
}

TEST(Jobs, TheLaunchersRootCauseIsNotBelieved) {
  const auto incidents = incidents_of({{"slurm-7.out", trained() + traceback(3, kOom) + timeouts({0, 1}) +
                                                           launcher_summary("10:10:09", "n0", 0, 0, -6)}});
  ASSERT_EQ(incidents.size(), 1);
  EXPECT_EQ(incidents[0]["rank"].text, "3");
  EXPECT_THAT(texts(incidents[0]["jobs"].items[0]["victim_ranks"]), ElementsAre("0", "1"));
  EXPECT_THAT(incidents[0]["summary"].text, HasSubstr("The launcher names rank 0 on n0 only because"));
}

TEST(Jobs, WhereAllWaitNoOneIsBlamedAndTheEvidenceNeededIsNamed) {
  const auto incidents = incidents_of({{"slurm-7.out", trained() + timeouts({0, 1, 2, 3, 4, 5}) +
                                                           launcher_summary("10:10:09", "n0", 0, 0, -6)}});
  ASSERT_EQ(incidents.size(), 1);
  EXPECT_FALSE(incidents[0].has("host") || incidents[0].has("rank") || incidents[0].has("hardware"));
  EXPECT_THAT(incidents[0]["action"].text, HasSubstr("TORCH_NCCL_DUMP_ON_TIMEOUT"));
}

TEST(Jobs, AFaultOneTimeoutEarlierIsTheCauseAndItsGpuGivesTheRank) {
  EXPECT_EQ(verdict_of(
                {{"slurm-7.out", trained() + timeouts({0, 1, 2, 3, 4, 5})}, {"n2/dmesg", xid79("10:00:03")}}),
            "gpu-off-bus n2 5");
}

TEST(Jobs, AFaultIsNoCauseIfItIsOldOrLateOrOutsideTheJob) {
  const std::string output = trained() + timeouts({0, 1, 2, 3, 4, 5});
  for (const auto& [host, time] :
       {std::pair("n2", "07:00:03"), {"n2", "09:55:00"}, {"n2", "11:30:00"}, {"n9", "10:00:03"}})
    EXPECT_EQ(verdict_of({{"slurm-7.out", output}, {fmt::format("{}/dmesg", host), xid79(time)}}),
              "unknown - -")
        << host << time;
}

TEST(Jobs, APidTiesLogsThatAreInDifferentZones) {
  const auto incidents = incidents_of(
      {{"slurm-7.out", trained() + launcher_summary("10:00:09", "n1", 3, 1, -9)},
       {"n1/dmesg", kernel("15:00:07", "Out of memory: Killed process 1003 (python) total-vm:4kB")}});
  ASSERT_EQ(incidents.size(), 1);
  EXPECT_EQ(incidents[0]["category"].text, "host-oom");
  EXPECT_THAT(texts(incidents[0]["undetermined"]), testing::Contains(HasSubstr("time zone")));
}

TEST(Jobs, AProgramsErrorYieldsToAFaultOnItsOwnHostOnly) {
  const std::string output =
      trained() + traceback(3, "RuntimeError: CUDA error: an illegal memory access was encountered") +
      launcher_summary("10:00:09", "n1", 3, 1, 1);
  EXPECT_EQ(verdict_of({{"slurm-7.out", output}, {"n1/dmesg", xid79("10:00:03")}}), "gpu-off-bus n1 3");
  EXPECT_EQ(verdict_of({{"slurm-7.out", output}, {"n2/dmesg", xid79("10:00:30")}}), "application n1 3");
}

TEST(Jobs, AnErrorThatTrainingOutlivedIsNoCause) {
  const std::string caught = step_line("08:00:00", 0) + traceback(3, kOom);
  EXPECT_EQ(verdict_of_output(caught + trained()), "none");
  EXPECT_EQ(verdict_of_output(caught + trained() + timeouts({0, 1, 2, 4, 5})), "unknown n1 3");
}

TEST(Jobs, StepsThatOtherRanksFlushLateDoNotHideAnError) {
  const std::string steps = "step 1 loss 2.5\nstep 2 loss 2.4\nstep 3 loss 2.3\n";
  EXPECT_EQ(verdict_of_output(roll_call(3, 2) + traceback(3, kOom) + steps +
                              launcher_summary("10:00:09", "n1", 3, 1, 1)),
            "gpu-oom n1 3");
}

TEST(Jobs, RetriesPointAtTheirCommonEnd) {
  EXPECT_EQ(verdict_of_output(trained() + retries(0, 1) + retries(2, 1) + retries(1, 0)), "fabric n1 -");
  EXPECT_EQ(verdict_of_output(trained() + retries(0, 1)), "fabric - -");
}

TEST(Jobs, RetriesTowardsADeadPeerAreNoFaultOfTheFabric) {
  const std::string output = trained() + retries(0, 1) + retries(2, 1);
  EXPECT_EQ(verdict_of_output(output + "srun: error: Node failure on n1\n"), "unknown n1 -");
  EXPECT_EQ(verdict_of({{"slurm-7.out", output},
                        {"n1/dmesg", kernel("10:00:03", "Kernel panic - not syncing: Fatal exception")}}),
            "unknown n1 -");
}

TEST(Jobs, OneDropOfALinkIsEnoughToEndAJob) {
  const std::string drop = kernel("10:00:03", "mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link DOWN");
  EXPECT_EQ(verdict_of({{"n1/dmesg", drop}}), "none");
  EXPECT_EQ(verdict_of({{"slurm-7.out", trained() + retries(0, 1)}, {"n1/dmesg", drop}}), "fabric n1 -");
}

TEST(Jobs, AWarningThatEndedAJobIsNotAlsoANotice) {
  const std::string_view down = "mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link DOWN";
  const Scratch scratch;
  scratch.write("logs/slurm-7.out", trained() + retries(0, 1));
  scratch.write("logs/n1/dmesg", kernel("10:00:03", down));
  scratch.write("logs/n9/dmesg", kernel("07:00:00", down));
  const Json diagnosis = backstay({"diagnose", scratch.path("logs"), "--json"}).json();
  EXPECT_EQ(only_incident(diagnosis)["host"].text, "n1");
  EXPECT_THAT(column(diagnosis["notices"].items, "hosts"), ElementsAre("1"));
}

TEST(Jobs, TheNodeThatPrintsACancellationIsNotBlamed) {
  EXPECT_EQ(verdict_of_output("slurmstepd: error: *** JOB 7 ON n0 CANCELLED AT 2026-03-03T10:00:00 DUE TO "
                              "NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***\n"),
            "unknown - -");
}

TEST(Jobs, ATimeLimitHidesAHang) {
  const auto limit = [](std::string_view time) {
    return fmt::format(
        "slurmstepd: error: *** JOB 7 ON n0 CANCELLED AT 2026-03-03T{} DUE TO TIME LIMIT ***\n", time);
  };
  EXPECT_EQ(verdict_of_output(trained() + limit("10:01:00") +
                              traceback(1, "RuntimeError: Connection closed by peer [10.0.0.1]:9")),
            "application - -");
  EXPECT_EQ(verdict_of_output(trained() + limit("14:00:00")), "unknown - -");
  EXPECT_EQ(verdict_of({{"slurm-7.out", trained() + limit("14:00:00")}, {"n2/dmesg", xid79("10:00:03")}}),
            "gpu-off-bus n2 5");
}

TEST(Jobs, SrunsTasksAreRanksOrNodes) {
  EXPECT_EQ(verdict_of_output("srun: error: n1: task 11: Segmentation fault (core dumped)\nsrun: error: n0: "
                              "tasks 0-7: Terminated\n"),
            "unknown n1 11");
  EXPECT_EQ(
      verdict_of_output("1: [rank11]: " + kOom + "\nsrun: error: n1: task 1: Exited with exit code 1\n"),
      "gpu-oom n1 11");
}

TEST(Jobs, EachFailureAfterARestartIsAnIncidentAndTheLastLeads) {
  const std::string output = trained() + traceback(3, kOom) + launcher_summary("10:00:09", "n1", 3, 1, 1) +
                             step_line("10:05:00", 2) + step_line("12:00:00", 9) +
                             traceback(4, kLaunchFailure) + launcher_summary("12:00:09", "n2", 4, 0, 1);
  EXPECT_THAT(column(incidents_of({{"slurm-7.out", output}}), "rank"), ElementsAre("4", "3"));
}

TEST(Jobs, SeveralThatFailedNameTheNodeThatTheyShare) {
  const auto on = [](std::string_view nodes) {
    return fmt::format("SLURM_JOB_NODELIST={}\n{}", nodes, timeouts({0, 1}));
  };
  const auto incidents = incidents_of({{"slurm-1.out", on("n[1-4]")},
                                       {"slurm-2.out", on("n[3-6]")},
                                       {"slurm-3.out", on("n[4,7-9]")},
                                       {"slurm-4.out", on("n[1-2]") + traceback(2, kOom)}});
  EXPECT_THAT(column(incidents, "host"), ElementsAre("n4", ""));
  EXPECT_EQ(incidents[0]["jobs"].items.size(), 3);
  EXPECT_EQ(verdict_of({{"slurm-1.out", on("n[1-4]")}, {"slurm-2.out", on("n[3-6]")}}), "unknown - -");
}

TEST(Jobs, AnInjectedFailureIsNotJoinedWithARealOne) {
  const auto frozen = [](std::string_view nodes, std::string_view time, std::string_view mark) {
    return fmt::format(
        "SLURM_JOB_NODELIST={}\nbackstay: incident 1 at 2026-03-03 {} [host n2, rank 3{}]: rank 3 on n2 "
        "stood "
        "frozen for 8.1 s\n",
        nodes, time, mark);
  };
  const auto incidents = incidents_of({{"slurm-1.out", frozen("n[1-2]", "10:00:00", "")},
                                       {"slurm-2.out", frozen("n[2-3]", "14:00:00", ", injected")}});
  EXPECT_THAT(column(incidents, "injected"), ElementsAre("true", "false"));
}

TEST(Jobs, StepsInAnotherFileShowThatAnErrorWasOutlived) {
  const std::string error = "[2026-03-03 08:00:00] [rank3]: " + kOom + "\n";
  const std::string steps =
      " [2026-03-03 09:58:00] iteration 60/ 1000 | consumed samples: 10 | lm loss: 2.1 |\n";
  const std::string limit =
      "slurmstepd: error: *** JOB 7 ON n0 CANCELLED AT 2026-03-03T10:00:00 DUE TO TIME LIMIT ***\n";
  EXPECT_EQ(verdict_of({{"slurm-7.err", error}, {"slurm-7.out", "SLURM_JOB_ID=7\n" + steps}}), "none");
  EXPECT_EQ(verdict_of({{"slurm-7.err", error + limit}, {"slurm-7.out", "SLURM_JOB_ID=7\n" + steps}}),
            "application - -");
}

TEST(Jobs, AStrayTracebackDoesNotOutrankALostNodeOrAHang) {
  const std::string stray =
      "Traceback (most recent call last):\n  File \"a.py\", line 1, in log\nValueError: closed\n";
  EXPECT_EQ(verdict_of({{"slurm-7.err", stray}, {"slurm-7.out", "srun: error: Node failure on n2\n"}}),
            "unknown n2 -");
  EXPECT_EQ(verdict_of_output(trained() + stray + timeouts({0, 1, 2, 4, 5})), "unknown n1 3");
}

TEST(Jobs, TheFolderThatHoldsAWholeJobsOutputIsNotItsHost) {
  EXPECT_EQ(verdict_of({{"n0/train.log", trained() + traceback(3, kOom)},
                        {"n0/dmesg", kernel("09:00:00", "eth0: up")}}),
            "gpu-oom n1 3");
}

TEST(Jobs, TheSchedulersWordOnOtherJobsAndNodesIsNotTaken) {
  const std::string output = trained() + timeouts({0, 1, 2, 4, 5});
  EXPECT_EQ(verdict_of({{"train.log", output},
                        {"slurmctld.log",
                         "[2026-03-03T10:05:00.000] error: Nodes z9 not responding, setting DOWN\n"}}),
            "unknown n1 3");
  EXPECT_EQ(
      verdict_of({{"train.log", output},
                  {"sacct.txt", "JobID|State|End|NodeList\n8|OUT_OF_MEMORY|2026-03-03T09:59:00|z[1-2]\n"}}),
      "unknown n1 3");
}

TEST(Jobs, ADaemonsErrorInASyslogIsNoJobs) {
  EXPECT_EQ(verdict_of(
                {{"n1/syslog", "Mar  3 10:00:00 n1 dnf[77]: OSError: [Errno 28] No space left on device\n"}}),
            "none");
}

TEST(Jobs, AFaultHoursAwayIsNotTakenForAnotherZone) {
  const std::string fault =
      "2026-03-03T17:11:00+00:00 n1 kernel: NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus.\n";
  EXPECT_EQ(verdict_of({{"slurm-7.out", trained() + timeouts({0, 1, 2, 4, 5})}, {"n1/syslog", fault}}),
            "unknown n1 3");
}

TEST(Jobs, AnOldVersionsTagGivesTheRank) {
  EXPECT_EQ(verdict_of_output("[E ProcessGroupNCCL.cpp:916] [Rank 1] NCCL watchdog thread terminated with "
                              "exception: CUDA error: uncorrectable ECC error encountered\n"),
            "gpu-memory - 1");
}

TEST(Jobs, AGapAmongRanksThatReportInOneFileIsSilence) {
  EXPECT_EQ(verdict_of_output(timeouts({0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})), "unknown - 5");
}

TEST(Jobs, OneRankIsFoundAmongThousands) {
  std::string output = roll_call(256, 8);
  for (int rank = 0; rank < 2048; ++rank) output += rank == 1234 ? "" : timeout_line(rank, "10:10:05");
  EXPECT_EQ(verdict_of_output(output), "unknown n154 1234");
}

Json first_incident_of(const Names& files) {
  Names words{"diagnose", "--json"};
  for (const auto& file : files) words.push_back(corpus("cluster/torchrun-gloo/" + file));
  return backstay(words).json()["incidents"].items.at(0);
}

TEST(RealTorchrunLogs, NameTheRankThatWasStruck) {
  SKIP_WITHOUT_CORPUS();
  for (const auto* name :
       {"kill-no-restart.log", "kill-restart-ok.log", "kill-restart-stale-store.log",
        "hang-10s-no-restart.log", "hang-10s-restart-ok.log", "hang-default-timeout-then-sigterm.log",
        "exception.log", "exception-with-record.log", "flight-recorder"}) {
    const Json incident = first_incident_of({name});
    EXPECT_EQ(incident["rank"].text, "2") << name;
    EXPECT_EQ(incident["category"].text,
              std::string_view(name).starts_with("exception") ? "application" : "unknown")
        << name;
    EXPECT_FALSE(incident.has("host")) << name;
  }
  EXPECT_EQ(first_incident_of({"hang-10s-restart-ok.log", "flight-recorder"})["rank"].text, "2");
  EXPECT_EQ(
      first_incident_of({"node-loss-agent0.log", "node-loss-agent1.log", "node-loss-agent2.log"})["rank"]
          .text,
      "2");
  EXPECT_THAT(first_incident_of({"node-loss-agent0.log", "node-loss-agent1.log"})["rank"].text,
              AnyOf("", "2"));
}

}  // namespace
}  // namespace backstay
