#include "base/text.h"
#include "logs/job_paths.h"
#include "logs/job_prefix.h"
#include "support/jobs.h"

namespace backstay {
namespace {

using testing::ElementsAre;

const std::string kOom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.";

TEST(JobPrefixes, StackInAnyOrder) {
  const JobLine line =
      peel_prefixes("2026-03-03T10:00:00.123456789Z  3: [default5]:[rank29]:[E303 11:00:00.9 Pg.cpp:6] text");
  EXPECT_EQ(line.job.task, 3);
  EXPECT_EQ(line.job.local_rank, 5);
  EXPECT_EQ(line.job.rank, 29);
  EXPECT_EQ(format_time(line.stamp.time), "2026-03-03T10:00:00.123456Z");
  EXPECT_EQ(line.message, "text");
}

TEST(JobPrefixes, GiveRankHostAndPid) {
  EXPECT_EQ(peel_prefixes("[1,12]<stderr>:text").job.rank, 12);
  EXPECT_EQ(peel_prefixes("[prterun-n1-77@1,4]<stdout>: text").job.rank, 4);
  EXPECT_EQ(peel_prefixes("(RayTrainWorker pid=4009, ip=10.0.0.7) text").address, "10.0.0.7");
  EXPECT_EQ(peel_prefixes("[pod/lm-0/main] text").printer, "lm-0");
  EXPECT_EQ(peel_prefixes("[gpu-7:3]:text").printer, "gpu-7");
  EXPECT_EQ(peel_prefixes("[2026-03-03 10:00:00] n1:38:39 [1] net.cc:9 NCCL WARN text").job.pid, 38);
}

TEST(JobPrefixes, LeaveOtherProgramsAlone) {
  for (const auto* text : {"[sweep.c:14]: text", "E0303 10:00:00.000000 77 kubelet.go:9] text",
                           "[Rank 3] text", "10:00:00 text"})
    EXPECT_FALSE(peel_prefixes(text).is_marked) << text;
}

TEST(JobPrefixes, ReadAMonthThatIsNotPadded) {
  EXPECT_EQ(format_time(peel_prefixes("[E626 06:24:44.903881913 a.cpp:1] x").stamp.time),
            "2000-06-26T06:24:44Z");
  EXPECT_EQ(format_time(peel_prefixes("[E1129 06:24:44.9 a.cpp:1] x").stamp.time), "2000-11-29T06:24:44Z");
}

TEST(JobPaths, GiveTheJobAndTheRank) {
  EXPECT_EQ(read_job_path("a/slurm-1234_7.out").job, "1234_7");
  EXPECT_EQ(read_job_path("llama-7b-123456.err").job, "123456");
  EXPECT_EQ(read_job_path("bundle/job-88/out.txt").job, "88");
  EXPECT_EQ(read_job_path("gpu-12345.log").job, "");
  EXPECT_EQ(read_job_path("rank_3.log").rank, 3);
  EXPECT_EQ(read_job_path("logs/attempt_0/3/stderr.log").local_rank, 3);
}

TEST(JobOutput, NamedAfterTheJobIsNoHost) {
  for (const auto* name : {"train-llama.log", "sft-4821993.out", "hang.txt"})
    EXPECT_EQ(verdict_of({{name, traceback(2, kOom)}}), "gpu-oom - 2") << name;
  EXPECT_EQ(verdict_of({{"nid001004.log", traceback(2, kOom)}}), "gpu-oom nid001004 2");
}

TEST(JobOutput, IsFoundAtTheEndOfAProgressBar) {
  const std::string bar = "\r 4%|#  | 4/99 [00:12<04:33,  2.88s/it]\r 5%|#  | 5/99 [00:15<04:30,  2.88s/it]";
  EXPECT_THAT(column(glyphs_of(bar + timeout_line(5, "10:00:00")), "glyph"),
              ElementsAre("job.progress", "job.collective.timeout"));
  EXPECT_EQ(verdict_of_output(bar + traceback(5, kOom)), "gpu-oom - 5");
  EXPECT_EQ(verdict_of_output(bar + "n4:1:2 [0] ib.cc:9 NCCL WARN NET/IB : Got async event : port error\n"),
            "fabric n4 -");
}

TEST(JobOutput, IsPutTogetherWhereATerminalWrappedIt) {
  const std::string text = traceback(1, "RuntimeError: " + std::string(40, 'x') +
                                            " CUDA error: uncorrectable ECC error encountered") +
                           timeout_line(0, "10:00:00");
  std::string wrapped;
  for (auto line : split(text, '\n')) {
    for (; line.size() > 80; line.remove_prefix(80)) wrapped += fmt::format("{}\n", line.substr(0, 80));
    wrapped += fmt::format("{}\n", line);
  }
  EXPECT_EQ(verdict_of_output(wrapped), "gpu-memory - 1");
}

TEST(JobOutput, QuotedSourceAndIgnoredExceptionsAreNoErrors) {
  EXPECT_EQ(
      verdict_of_output("Exception ignored in: <function close>\nTraceback (most recent call last):\n  File "
                        "\"a.py\", line 1, in close\n"
                        "    raise OSError(\"[Errno 28] No space left on device\")\nValueError: closed\n"),
      "none");
}

TEST(JobOutput, AnErrorOfCommunicationThatNoRuleKnowsBlamesNoOne) {
  EXPECT_EQ(verdict_of_output(traceback(1, "torch.distributed.DistNetworkError: wording of the future")),
            "unknown - -");
}

TEST(JobOutput, SurvivesAStampThatEndsTheLine) {
  EXPECT_EQ(verdict_of_output(traceback(1, kOom) + "2026-12-20T1:00:00\n"), "gpu-oom - 1");
}

TEST(JobOutput, MayHaveTheHardSpacesOfAPaste) {
  EXPECT_EQ(verdict_of_output(
                "[rank2]:\u00a0RuntimeError: CUDA\u00a0out of\u00a0memory. Tried to allocate 2.00 GiB.\n"),
            "gpu-oom - 2");
}

TEST(JobOutput, ComesThroughSyslogToo) {
  EXPECT_EQ(verdict_of({{"syslog", "Mar  3 10:00:00 n1 python3[9]: [rank4]: " + kOom + "\n"}}),
            "gpu-oom n1 4");
}

TEST(JobOutput, LeavesKernelLinesAmongItToTheirHost) {
  const std::string xid =
      "Mar  3 10:00:00 n2 kernel: NVRM: Xid (PCI:0000:1a:00): 79, GPU has fallen off the bus.\n";
  EXPECT_EQ(verdict_of_output(timeout_line(0, "10:10:00") + xid + timeout_line(1, "10:10:00")),
            "gpu-off-bus n2 -");
}

TEST(SchedulerTables, SacctNamesTheFailedNode) {
  EXPECT_EQ(verdict_of({{"sacct.txt",
                         "JobID|JobName|State|ExitCode|End|NodeList|FailedNode\n7|fit|NODE_FAIL|0:0|2026-03-"
                         "03T10:00:00|n[1-4]|n3\n"
                         "7.batch|batch|CANCELLED|0:15|2026-03-03T10:00:00|n1|\n"}}),
            "unknown n3 -");
}

TEST(SchedulerTables, SacctMayHaveAnyUsualDelimiter) {
  for (const auto* table : {"JobID,State,NodeList,FailedNode\n7,NODE_FAIL,n[1,3],n3\n",
                            "\"JobID\";\"State\";\"FailedNode\"\n\"7\";\"NODE_FAIL\";\"n3\"\n"})
    EXPECT_EQ(verdict_of({{"sacct.txt", table}}), "unknown n3 -") << table;
}

TEST(SchedulerTables, SacctIsReadInItsDefaultLayout) {
  EXPECT_EQ(verdict_of({{"sacct.txt",
                         "       JobID    JobName  Partition      State ExitCode \n------------ ---------- "
                         "---------- ---------- -------- \n"
                         "7                   fit        gpu     FAILED      1:0 \n7.0              python   "
                         "         OUT_OF_ME+    0:125 \n"}}),
            "host-oom - -");
}

TEST(SchedulerTables, ADrainAtTheTimeOfTheFailureGivesHostAndCategory) {
  const std::string job =
      "JobId=7 JobName=fit\n   JobState=FAILED Reason=NonZeroExitCode\n   StartTime=2026-03-03T08:00:00 "
      "EndTime=2026-03-03T10:11:00\n   NodeList=n[1-4]\n";
  const std::string drains =
      "REASON               USER      TIMESTAMP           NODELIST\nXid 48 on GPU 3      root      "
      "2026-02-01T10:01:00 n1\n"
      "Xid 79 on GPU 2      root      2026-03-03T10:01:00 n2\nXid 79 on GPU 2      root      "
      "2026-03-03T10:01:00 n9\n";
  EXPECT_EQ(verdict_of(
                {{"slurm-7.out", timeout_line(0, "10:10:00")}, {"scontrol.txt", job}, {"sinfo.txt", drains}}),
            "gpu-off-bus n2 -");
}

TEST(SchedulerTables, APodIsBlamedOnItsNode) {
  const std::string pods =
      "NAME   READY   STATUS      RESTARTS      AGE   IP         NODE   NOMINATED NODE   READINESS GATES\n"
      "lm-0   0/1     Error       0             9m    10.1.0.4   n1     <none>           <none>\n"
      "lm-1   0/1     OOMKilled   2 (1m ago)    9m    10.1.0.5   n2     <none>           <none>\n";
  EXPECT_EQ(verdict_of({{"pods.txt", pods}}), "host-oom n2 -");
  EXPECT_EQ(verdict_of({{"describe.txt",
                         "Name:         lm-1\nNode:         n2/10.0.0.2\nContainers:\n  main:\n    Last "
                         "State:     Terminated\n      Reason:       OOMKilled\n"}}),
            "host-oom n2 -");
}

}  // namespace
}  // namespace backstay
