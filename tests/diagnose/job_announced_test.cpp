// The output of jobs that backstay run launched. tests/python/test_run_faults.py ties this wording to the
// launcher.

#include <filesystem>

#include "base/text.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kFrozen =
    "backstay: incident 1 at 2026-03-03 10:00:00 [host n2, rank 3]: rank 3 on n2 stood frozen for 8.1 s\n";
const std::string kHang =
    "backstay: incident 2 at 2026-03-03 10:00:20: no progress for 9.0 s, and no rank is behind the others\n";
const std::string kStorage =
    "backstay: incident 1 at 2026-03-03 10:00:00 [storage, left running]: storage stalled for 2.0 min\n";
const std::string kRestart =
    "backstay: starting again with 4 ranks on n1, n2 (1 of 9 restarts used, 0 spares)\n";
const std::string kTraining = "backstay: training again from step 5, with 1 step to redo\n";
const std::string kTimeLimit =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-03T10:20:00 DUE TO TIME LIMIT ***\n";
const std::string kPeerLost =
    "[rank0]: RuntimeError: [gloo/transport/tcp/pair.cc:561] Connection closed by peer [10.0.0.2]:7\n";

// "category/hardware/host/rank" of each incident, the last first.
Names culprits(const Json& diagnosis) {
  Names found;
  for (const Json& incident : diagnosis["incidents"].items) {
    Names parts;
    for (const auto* key : {"category", "hardware", "host", "rank"})
      parts.push_back(incident[key].text == "null" ? "" : incident[key].text);
    found.push_back(join(parts, "/"));
  }
  return found;
}

Names culprits(std::string_view text) { return culprits(diagnosis_of(text, "slurm-7.out")); }

Names culprits_of_files(const std::map<std::string, std::string>& files) {
  const Scratch scratch;
  for (const auto& [name, text] : files) scratch.write("logs/" + name, text);
  return culprits(backstay({"diagnose", scratch.path("logs"), "--json"}).json());
}

std::string behind(std::string_view prefix, std::string_view text) {
  std::string lines;
  for (const auto line : split(trim_right(text), '\n')) lines += fmt::format("{}{}\n", prefix, line);
  return lines;
}

TEST(Announced, EachIncidentIsOneFailureWhoeverPrintsItAndHoweverOften) {
  const std::string text = kFrozen + kRestart + kHang + "backstay: 2 incidents:\n" +
                           "backstay:   1. RuntimeError: CUDA error: uncorrectable ECC error encountered\n";
  const auto are_both = ElementsAre("unknown///", "unknown//n2/3");
  for (const auto* prefix :
       {"", " 0: ", "n1: ", "[pod/train-0/main] ", "[pod/train-0/main] 2026-03-03T09:00:00.123456789Z "})
    EXPECT_THAT(culprits(behind(prefix, text)), testing::UnorderedElementsAre("unknown///", "unknown//n2/3"))
        << prefix;
  EXPECT_THAT(culprits(text), are_both);
  EXPECT_THAT(culprits(behind("[pod/a-0/main] ", text) + behind("[pod/a-1/main] ", text)), are_both);
  EXPECT_THAT(culprits_of_files({{"n1.log", text}, {"n2.log", text}}), are_both);
}

TEST(Announced, SaysThatAJobTrainedOn) {
  EXPECT_THAT(only_incident(diagnosis_of(kFrozen + kRestart + kTraining))["summary"].text,
              HasSubstr("failed, was restarted, and trained on"));
  EXPECT_THAT(only_incident(diagnosis_of(kFrozen + kRestart))["summary"].text, HasSubstr("The job failed."));
}

TEST(Announced, AStallIsAFailureUnlessItPassed) {
  EXPECT_THAT(culprits(kStorage), ElementsAre("storage///"));
  EXPECT_THAT(culprits(kStorage + kTimeLimit), ElementsAre("storage///"));
  EXPECT_THAT(culprits(kStorage + kPeerLost + kHang), ElementsAre("storage///"));
  EXPECT_THAT(culprits(kStorage + "backstay: the job moves again\n"), IsEmpty());
  EXPECT_THAT(culprits(kStorage + "backstay: the job has finished\n"), IsEmpty());
}

TEST(Announced, StragglersAndGrowingAreNoFailures) {
  EXPECT_THAT(culprits("backstay: straggler: rank 1 on n1 takes 106 ms of each step for its own work\n" +
                       kPeerLost + kRestart + kTraining),
              IsEmpty());
}

TEST(Announced, WhatEndsTheJobAfterARestartIsAFailureOfItsOwn) {
  const auto are_both = ElementsAre("application/false//", "unknown//n2/3");
  EXPECT_THAT(culprits(kFrozen + kRestart + kTraining + kTimeLimit), are_both);
  EXPECT_THAT(culprits(kFrozen + kRestart + kTimeLimit), are_both);
}

TEST(Announced, ALossAfterTheTimeLimitBlamesNoHost) {
  EXPECT_THAT(culprits(kTimeLimit + "backstay: incident 1 at 2026-03-03 10:20:30 [host n2]: lost n2\n"),
              ElementsAre("application/false//"));
}

TEST(Announced, TheSchedulerKnowsOfAnOomKill) {
  EXPECT_THAT(
      culprits("backstay: incident 1 at 2026-03-03 10:00:00 [host n2, rank 3]: rank 3 was killed by SIGKILL\n"
               "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0. Some of the step tasks have been "
               "OOM Killed.\n"),
      ElementsAre("host-oom/false/n2/3"));
}

TEST(Announced, AHostsOwnLogTellsWhyAndIsNoSecondIncident) {
  const std::string kernel =
      "[Tue Mar  3 09:59:50 2026] NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus.\n";
  const std::string judged =
      "backstay: incident 1 at 2026-03-03 10:00:00 [gpu-off-bus, hardware, host n2, rank 3]: rank 3 on n2 "
      "was "
      "killed by SIGABRT. NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus\n";
  const auto is_off_bus = ElementsAre("gpu-off-bus/true/n2/3");
  EXPECT_THAT(culprits(judged), is_off_bus);
  for (const auto& output : {judged, kFrozen})
    EXPECT_THAT(culprits_of_files({{"slurm-7.out", output}, {"n2/dmesg.txt", kernel}}), is_off_bus);
}

TEST(Announced, TheEventLogAndTheEvidenceAddNothing) {
  const std::string event =
      R"({"schema": "backstay.run/1", "summary": "NVRM: Xid (PCI:0000:2a:00): 79, GPU has fallen off the bus."})"
      "\n";
  const std::string error = "[rank0]: RuntimeError: CUDA error: uncorrectable ECC error encountered\n";
  EXPECT_THAT(culprits_of_files({{"slurm-7.out", event + kFrozen + event},
                                 {"run.jsonl", read_file("tests/data/run/run-1.jsonl").value() + event},
                                 {"run.evidence/incident-20260303T080000Z-1/logs/n1/rank0.log",
                                  "2026-03-03T08:00:00Z " + error}}),
              ElementsAre("unknown//n2/3"));
  EXPECT_THAT(backstay({"diagnose", "tests/data/run/run-1.jsonl"}).err, HasSubstr("give the job's output"));
}

TEST(Announced, CheckpointsAndAnEarlierDiagnosisInTheFolderArePassedOver) {
  const Scratch scratch;
  const std::string job = scratch.path("job");
  scratch.write("job/slurm-7.out", kFrozen);
  const auto alone = backstay({"diagnose", job, "--json"});
  scratch.write("job/diagnosis.json", alone.out);
  scratch.write("job/last.pt", "\1\2\3\4");
  std::filesystem::copy("tests/data/checkpoints/format-1", job + "/ckpt",
                        std::filesystem::copy_options::recursive);
  const auto beside = backstay({"diagnose", job, "--json"});
  EXPECT_EQ(beside.err, "");
  EXPECT_EQ(beside.out, alone.out);
}

TEST(Announced, ALogIsNoCheckpointThoughItsHostEndsInPt) {
  const Scratch scratch;
  scratch.write("logs/gpu01.example.pt",
                "[    5.000000] NVRM: GPU 0000:4c:00.0: GPU has fallen off the bus.\n");
  EXPECT_THAT(backstay({"diagnose", scratch.path("logs")}).out, testing::HasSubstr("gpu-off-bus"));
}

TEST(Announced, AKeeperThatWasKilledIsNoFaultOfTheScript) {
  EXPECT_THAT(
      culprits("[rank1]: backstay._errors.CheckpointError: step 5 was not saved: its keeper, process 71, "
               "was killed by signal 9\n"),
      ElementsAre(testing::StartsWith("storage/")));
}

TEST(Guard, NamesTheRankThatWasWrongAndNotThoseThatRaised) {
  const auto raised = [](std::string_view text) {
    std::string lines;
    for (const int rank : {0, 1, 2})
      lines += fmt::format("[rank{}]: backstay._errors.WrongNumbers: step 7: {}\n", rank, text);
    return culprits(lines);
  };
  EXPECT_THAT(raised("the weights of rank 2 differ from those of the other replicas"),
              ElementsAre("numerics/true//2"));
  EXPECT_THAT(raised("the weights of ranks 0 and 1 differ, and no majority says which are right"),
              ElementsAre("numerics/true//"));
  EXPECT_THAT(raised("the loss of rank 1 is not finite, in a second run too, which points to bad data"),
              ElementsAre("numerics/false//1"));
  EXPECT_THAT(
      raised("the loss of ranks 0, 1 and 2 is not finite, in a second run too, which points to divergence"),
      ElementsAre("numerics/false//"));
}

}  // namespace
}  // namespace backstay
