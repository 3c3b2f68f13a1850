#include <set>

#include "base/text.h"
#include "catalog/lookup.h"
#include "support/support.h"

namespace backstay {
namespace {

// The glyph and the values of a line, such as "job.exit code=1".
std::string read(std::string_view line) {
  const auto match = built_in_catalog().match({.text = line});
  if (!match) return "unknown";
  std::string text = match->glyph->name;
  for (const auto& [name, value] : match->values.items) text += fmt::format(" {}={}", name, value);
  return text;
}

TEST(JobRules, EveryJobGlyphIsAboutTheJob) {
  for (const auto& [name, glyph] : built_in_catalog().glyphs()) {
    if (!name.starts_with("job.")) continue;
    EXPECT_EQ(glyph.subject, Subject::kJob) << name;
  }
}

TEST(JobRules, ReadsTimeoutsOfEveryVersion) {
  const auto timeout = [](std::string_view rest) {
    return read(fmt::format("[Rank 1] Watchdog caught collective operation timeout: WorkNCCL({}", rest));
  };
  EXPECT_EQ(timeout("OpType=BROADCAST, Timeout(ms)=1800000) ran for 1803170 milliseconds"),
            "job.collective.timeout rank=1 op=BROADCAST timeout_ms=1800000 ran_ms=1803170");
  EXPECT_EQ(timeout("SeqNum=2, OpType=_ALLGATHER_BASE, Timeout(ms)=600) ran for 601 milliseconds"),
            "job.collective.timeout rank=1 seq=2 op=_ALLGATHER_BASE timeout_ms=600 ran_ms=601");
  EXPECT_EQ(
      timeout("SeqNum=2, OpType=REDUCE, NumelIn=4, NumelOut=8, Timeout(ms)=600) ran for 601 milliseconds"),
      "job.collective.timeout rank=1 seq=2 op=REDUCE numel_in=4 numel_out=8 timeout_ms=600 ran_ms=601");
  // Half an operation's name would look like a mismatch between ranks.
  EXPECT_EQ(timeout("SeqNum=808, OpType=ALLRED"), "job.collective.timeout rank=1 seq=808");
}

TEST(JobRules, CountersNameTheGroupAsAllItsMembersDo) {
  const auto counters = [](std::string_view start) {
    return read(fmt::format("{} last enqueued NCCL work: 6, last completed NCCL work: -1.", start));
  };
  EXPECT_EQ(counters("[PG 1 Rank 2] Timeout at NCCL work: 5,"),
            "job.collective.counters group=1 group_rank=2 seq=5 enqueued=6 completed=-1");
  EXPECT_EQ(
      counters("[PG 0 (default_pg) Rank 12] Exception (either an error or timeout) detected by watchdog "
               "at work: 5,"),
      "job.collective.counters group=0 group_rank=12 seq=5 enqueued=6 completed=-1");
  EXPECT_EQ(
      counters("[rank9]:[E702 23:50:12.8 a.cpp:1] [PG ID 2 PG GUID 35(TP) Rank 1] Timeout at NCCL work: 5,"),
      "job.collective.counters group=35 group_rank=1 seq=5 enqueued=6 completed=-1");
  EXPECT_EQ(
      counters("[PG ID 0 PG GUID 0(default_pg) Rank 2] Received a dump signal due to a collective timeout "
               "from  rank 34 and we will try our best to dump the debug info."),
      "job.collective.counters group=0 group_rank=2 signalled_by=34 enqueued=6 completed=-1");
}

TEST(JobRules, ReadsCompletionErrorsOfEveryVersion) {
  const auto completion = [](std::string_view rest) {
    return read(fmt::format("NET/IB: Got completion {}", rest));
  };
  EXPECT_EQ(completion("with error 12, opcode 0, len 0, vendor err 129"), "job.net.retry_exceeded");
  EXPECT_EQ(completion("from peer n2<401> with error 12, opcode 32616"), "job.net.retry_exceeded peer=n2");
  EXPECT_EQ(completion("from peer fe80::1<401> with status=5 opcode=0"), "job.net.flushed peer=fe80::1");
  EXPECT_EQ(
      completion("from peer 10.0.0.7<401> with status=IBV_WC_RETRY_EXC_ERR(12) vendor_err=129  hca mlx5_3"),
      "job.net.retry_exceeded peer=10.0.0.7 hca=mlx5_3");
  EXPECT_EQ(completion("from peer n2<401> with status=1 opcode=12"), "job.net.local_error peer=n2");
}

TEST(JobRules, WhatIsWrappedWinsOverItsWrapper) {
  for (const std::string wrapper : {
           "Process group watchdog thread terminated with exception: ",
           "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77, ",
           "ray.exceptions.RayTaskError(RuntimeError): ",
           "Epoch 3:  45%|####5     | 45/100 [01:02<01:15,  1.37s/it, loss=2.1]",
       }) {
    EXPECT_EQ(read(wrapper + "CUDA error: uncorrectable ECC error encountered"), "job.gpu.ecc") << wrapper;
    EXPECT_EQ(read(wrapper + "CUDA out of memory. Tried to allocate 2.00 GiB"), "job.gpu.oom") << wrapper;
    EXPECT_EQ(read(wrapper + "[Errno 5] Input/output error"), "job.storage.io") << wrapper;
  }
}

TEST(JobRules, TiesRanksToHostsOnlyWhereAScriptSpeaksOfItself) {
  EXPECT_EQ(read("INFO rank=11 local_rank=3 host=gpu-21"), "job.member rank=11 local_rank=3 host=gpu-21");
  EXPECT_EQ(read("host=gpu-21 node_rank=1 rank=11"), "job.member host=gpu-21 rank=11");
  EXPECT_EQ(read("Hello from rank 3 of 16 on n1"), "job.member rank=3 world=16 host=n1");
  EXPECT_EQ(read("local_rank=1 node_rank=1 host=n1"), "unknown");
  EXPECT_EQ(read("rank 3 is waiting for host n2"), "unknown");
  EXPECT_EQ(read("KeyError: rank=3 host=n2 step=5"), "unknown");
}

TEST(JobRules, ReadsCudaErrorsInOldWrappers) {
  for (const std::string wrapper : {
           "THCudaCheck FAIL file=THCGeneral.cpp line=50 error=7 : ",
           "Check failed: error == cudaSuccess (7 vs. 0) : ",
           "RuntimeError: cuda runtime error (7) : ",
       }) {
    EXPECT_EQ(read(wrapper + "out of memory"), "job.gpu.no_memory") << wrapper;
    EXPECT_EQ(read(wrapper + "an illegal memory access was encountered"), "job.gpu.bad_access") << wrapper;
    EXPECT_EQ(read(wrapper + "all CUDA-capable devices are busy or unavailable"), "job.gpu.unavailable")
        << wrapper;
    EXPECT_EQ(read(wrapper + "unspecified launch failure"), "job.gpu.failure") << wrapper;
  }
}

TEST(JobRules, LaunchersNameWhoFailed) {
  EXPECT_EQ(read("  Process name: [[4100,1],12]"), "job.exit rank=12");
  EXPECT_EQ(read("  Peer host:  n2"), "job.peer.lost peer=n2");
  EXPECT_EQ(read("Worker proc VllmWorker-3 died unexpectedly"), "job.exit rank=3");
  EXPECT_EQ(read("vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue."), "job.exit");
  EXPECT_EQ(read("Unexpected result nan on rank 5 at iteration #9"), "job.nan rank=5");
  EXPECT_EQ(read("1 Workers (tasks / actors) killed due to memory pressure (OOM) at node (IP: 10.0.0.7)"),
            "job.host_oom host=10.0.0.7");
}

TEST(JobRules, TellsWhyALaunchFailed) {
  const auto launch = [](std::string_view why) {
    return read(fmt::format("srun: error: Task launch for StepId=41.0 failed on node n2: {}", why));
  };
  EXPECT_EQ(launch("Job credential expired"), "job.credential job=41 host=n2");
  EXPECT_EQ(launch("Unable to layout tasks on given cpus"), "job.request_refused");
  EXPECT_EQ(launch("Communication connection failure"), "job.node_refused job=41 host=n2");
  EXPECT_EQ(read("error: execve(): /spool/job00041/slurm_script: Permission denied"), "job.setup_failed");
  EXPECT_EQ(read("error: execve(): /home/a/train.sh: Permission denied"), "job.launch_failed");
}

TEST(JobRules, KnowsTheEndsOfAHealthyRun) {
  for (const auto* line : {
           "  train_runtime            = 1:02:03.11",
           "2026-03-03 10:00:00,123 Training completed",
           "[after training is done] datetime: 2026-03-03 10:00:00",
           "Epoch 2: 10/10 [00:12<00:00, 1.01it/s]`Trainer.fit` stopped: `max_steps=30` reached.",
           "INFO | done training in 812.4 seconds",
           "Finished Training",
       }) {
    EXPECT_EQ(read(line), "job.finished") << line;
  }
}

TEST(JobRules, SourceLinesSettingsAndDaemonsAreNotFailures) {
  for (const auto* line : {
           "    raise ValueError(\"loss is NaN\")",
           "    assert not torch.isnan(loss), \"Loss is NaN\"",
           "    except torch.cuda.OutOfMemoryError:",
           "  check_for_nan_in_loss_and_grad .................. True",
           "best loss: inf",
           "NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file",
           "NCCL WARN NET/IB : mlx5_0:1 Got async event : client reregistration",
           "[c10d] The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).",
           "NCCL WARN Call to ibv_open_device failed",
           "eth0: link training complete",
           "Memory training done.",
           "ssh: Could not resolve hostname backup: Name or service not known",
           "file '/var/log/syslog' write error: No space left on device",
           "error: kex_exchange_identification: read: Connection reset by peer",
           "python3[4101]: segfault at 0 ip 00007f52 sp 00007ffd error 4",
       }) {
    EXPECT_EQ(read(line), "unknown") << line;
  }
}

TEST(CatalogCorpus, RealTorchrunLogsHoldOnlySymptomsAndContext) {
  SKIP_WITHOUT_CORPUS();
  std::set<std::string> names;
  const FileList files = list_files(corpus("cluster/torchrun-gloo")).value();
  for (const std::string& path : files.paths) {
    if (!path.ends_with(".log")) continue;
    const std::string log = read_file(path).value();
    for (const auto line : split(log, '\n')) {
      if (const auto match = built_in_catalog().match({.text = line})) names.insert(match->glyph->name);
    }
  }
  EXPECT_THAT(names,
              testing::ElementsAre("job.aftermath", "job.exit", "job.force_kill", "job.peer.lost",
                                   "job.progress", "job.signalled", "job.teardown", "job.wait.timeout"));
}

TEST(CatalogCorpus, NoLineOfAHostsOwnLogIsTakenForAJobs) {
  SKIP_WITHOUT_CORPUS();
  for (const auto* folder : {"logs/loghub", "logs/kernel"}) {
    const FileList files = list_files(corpus(folder)).value();
    for (const std::string& path : files.paths) {
      const std::string log = read_file(path).value();
      for (const auto line : split(log, '\n')) EXPECT_FALSE(read(line).starts_with("job.")) << line;
    }
  }
}

}  // namespace
}  // namespace backstay
