#include "cluster/slurm_output.h"
#include "collect/stand_ins.h"
#include "os/file_status.h"

namespace backstay {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class CollectJobs : public CollectTest {
 protected:
  // An old sacct, a controller that has forgotten the job, and no ssh.
  CollectJobs() {
    stand_in(
        "sacct",
        fmt::format(
            R"(case "$*" in *FailedNode* | *StdOut*) echo 'Invalid field requested' >&2; exit 1 ;; *=UID) echo {0}; exit ;; esac
echo 'JobID|JobName|UID|State|Start|End|NodeList|WorkDir|SubmitLine'
echo '77|llama|{0}|FAILED|2026-03-03T09:00:00Z|2026-03-03T10:00:30Z|n[1-2]|{1}|sbatch train.sh')",
            own_user_id(), scratch_.path("work")));
    stand_in("sinfo",
             "echo 'n2|drained|2026-03-03T10:01:00Z|Xid 79'; echo 'n2|drained|2026-03-03T10:01:00Z|Xid 79'");
    stand_in_for_ssh("*) echo 'Access denied by pam_slurm_adopt' >&2; exit 255 ;;");
  }

  void write_at(const std::string& name, std::string_view text, Duration after_end) const {
    const Time end = std::chrono::sys_days(std::chrono::year(2026) / 3 / 3) + 10h + 30s;
    ASSERT_TRUE(set_modified(scratch_.write(name, text), end + after_end));
  }
};

TEST_F(CollectJobs, AsksSlurmWithoutTheUsersOwnFilters) {
  stand_in("sinfo",
           "echo \"n2|drained|$SLURM_TIME_FORMAT|in ${SINFO_PARTITION:-any} partition of $SLURM_CLUSTERS\"");
  setenv("SINFO_PARTITION", "debug", 1);
  setenv("SLURM_CLUSTERS", "west", 1);
  collect({"--job", "77"});
  unsetenv("SINFO_PARTITION");
  unsetenv("SLURM_CLUSTERS");
  EXPECT_THAT(saved("job-77/slurm-nodes.txt"), testing::HasSubstr("%SZ|in any partition of west"));
}

TEST_F(CollectJobs, FindsTheOutputByTheScriptAndOnlyThisJobsDumps) {
  scratch_.write("work/train.sh", "#!/bin/sh\n#SBATCH -o out/%x.%j.txt\n");
  write_at("work/out/llama.77.txt", "output\n", 0s);
  write_at("work/nccl_trace_rank_0", "ours", -5s);
  write_at("work/nccl_trace_rank_1", "of an earlier job", -2h);
  write_at("work/nccl_trace_rank_2", "of a later job", 2h);
  ASSERT_EQ(collect({"--job", "77"}).status, 0);
  EXPECT_EQ(saved("job-77/llama.77.txt") + saved("job-77/nccl_trace_rank_0"), "output\nours");
  EXPECT_EQ(saved("job-77/nccl_trace_rank_1") + saved("job-77/nccl_trace_rank_2"), "(absent)(absent)");
  EXPECT_EQ(saved("job-77/slurm-nodes.txt"),
            "NODELIST|STATE|TIMESTAMP|REASON\nn2|drained|2026-03-03T10:01:00Z|Xid 79\n");
}

TEST_F(CollectJobs, ARedactedJobLiesAtTheTopOfItsBundle) {
  collect({"--job", "77", "--redact", "--redact-key", scratch_.write("key", "sixteen bytes or more")});
  EXPECT_TRUE(path_exists(bundle() + "/collection.txt") && path_exists(bundle() + "/job-77"));
}

TEST_F(CollectJobs, WithNoScriptALogThatHasTheIdInItsNameWillDo) {
  write_at("work/logs/run_77.log", "ours", 0s);
  write_at("work/logs/run_177.log", "another's", 0s);
  collect({"--job", "77"});
  EXPECT_EQ(saved("job-77/run_77.log") + saved("job-77/run_177.log"), "ours(absent)");
}

TEST_F(CollectJobs, DiagnoseWorksFromTheEpilogAndSaysWhatItLacks) {
  write_at(
      "saved/job-77/n2/run-1772532030/dmesg.txt",
      "2026-03-03T10:00:00,000000+00:00 NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n",
      1s);
  const Json found = backstay({"diagnose", "--job", "77", "--json"}).json();
  ASSERT_FALSE(found["incidents"].items.empty());
  EXPECT_EQ(found["incidents"].items.front()["category"].text, "gpu-off-bus");
  EXPECT_EQ(found["incidents"].items.front()["host"].text, "n2");
  EXPECT_THAT(texts(found["warnings"]),
              AllOf(Contains(HasSubstr("could not get the kernel log or GPU state of n1:")),
                    Contains(HasSubstr("could not get the output of job 77")),
                    Contains(HasSubstr("ssh was refused by n[1-2]"))));
}

TEST_F(CollectJobs, DiagnoseCitesNoFolderThatItHasDeleted) {
  stand_in_for_ssh("");
  stand_in(
      "dmesg",
      "[ $NODE != n2 ] || echo '2026-03-03T10:00:00,000000+00:00 NVRM: Xid (PCI:0000:3b:00): 79, pid=1'");
  const Json found = backstay({"diagnose", "--job", "77", "--json"}).json();
  const Json& incident = found["incidents"].items.at(0);
  EXPECT_EQ(incident["host"].text, "n2");
  EXPECT_EQ(incident["evidence"].items.at(0)["file"].text, "n2/dmesg.txt");
  EXPECT_THAT(texts(found["warnings"]), Not(Contains(HasSubstr("/collection.txt"))));
}

TEST_F(CollectJobs, ItsOutputIsReadInTheLocalZoneUnlessAnotherIsGiven) {
  write_at("work/slurm-77.out",
           "slurmstepd: error: *** JOB 77 ON n1 CANCELLED AT 2026-03-03T19:00:20 DUE TO NODE FAILURE, SEE "
           "SLURMCTLD LOG FOR DETAILS ***\n",
           0s);
  const auto time_of_line = [](const Names& words) {
    const Json incident = backstay(words).json()["incidents"].items.at(0);
    const auto& evidence = incident["evidence"].items;
    const auto line =
        std::ranges::find_if(evidence, [](const Json& item) { return item["file"].text.ends_with(".out"); });
    return line != evidence.end() ? (*line)["time"].text : "";
  };
  stand_in("sinfo", "");
  setenv("TZ", "Asia/Tokyo", 1);
  EXPECT_EQ(time_of_line({"diagnose", "--job", "77", "--json"}), "2026-03-03T10:00:20Z");
  EXPECT_EQ(time_of_line({"diagnose", "--job", "77", "--json", "--timezone", "UTC"}), "2026-03-03T19:00:20Z");
  collect({"--job", "77"});
  unsetenv("TZ");
  EXPECT_EQ(time_of_line({"diagnose", bundle(), "--json"}), "2026-03-03T10:00:20Z");
}

TEST_F(CollectJobs, PodLogsGoUnderTheirNodes) {
  stand_in("kubectl", R"(case "$*" in
  *"job-name=llama --output=json --namespace=ml") echo '{"items": [
    {"metadata": {"name": "llama-0"}, "spec": {"nodeName": "n1", "containers": [{"name": "main"}, {"name": "side"}]},
     "status": {"containerStatuses": [{"name": "main", "restartCount": 1}]}},
    {"metadata": {"name": "llama-1"}, "spec": {"nodeName": "../n2", "containers": [{"name": "main"}]}}]}' ;;
  "get events"*eventTime*) printf 'OBJECT REASON\nllama-0 Evicted\nother-0 Pulled\n'
    echo 'llama-0 Pod Normal Preempted <nil> 2026-03-03T10:00:00.000000Z Preempted by <a pod>' ;;
  "get nodes"*) echo 'n1 Unknown'; echo 'n9 Unknown' ;;
  *kern.log) echo 'Error from server (NotFound)' >&2; exit 1 ;;
  *) echo "$*" ;;
esac)");
  ASSERT_EQ(collect({"--kubernetes-job", "ml/llama"}).status, 0);
  EXPECT_EQ(saved("n1/pods/llama-0.log"), "logs llama-0 --timestamps --container=main --namespace=ml\n");
  EXPECT_THAT(saved("n1/pods/llama-0.previous.log"), HasSubstr("--previous"));
  EXPECT_THAT(saved("n1/pods/llama-0.side.log"), HasSubstr("--container=side"));
  EXPECT_THAT(saved("n1/kubelet-messages"), HasSubstr("/nodes/n1/proxy/logs/messages"));
  EXPECT_THAT(saved("job-llama/kubectl-events.txt"), AllOf(HasSubstr("Evicted"), Not(HasSubstr("other"))));
  EXPECT_THAT(saved("job-llama/kubectl-events.txt"),
              HasSubstr("Normal Preempted       2026-03-03T10:00:00.000000Z Preempted by <a pod>\n"));
  EXPECT_THAT(saved("n1/collection.txt"), HasSubstr("reach kubelet unreachable"));
  EXPECT_FALSE(path_exists(scratch_.path("n2")) || path_exists(bundle() + "/n9"));
}

TEST_F(CollectJobs, AnInitContainersLogIsSavedIfItRunsOrHasFailed) {
  stand_in("kubectl", R"(case "$*" in
  *--output=json\ *) echo '{"items": [{"metadata": {"name": "llama-0"},
    "spec": {"nodeName": "n1", "containers": [{"name": "main"}]},
    "status": {"initContainerStatuses": [
      {"name": "done", "state": {"terminated": {"exitCode": 0}}},
      {"name": "side", "state": {"running": {}}},
      {"name": "fetch", "state": {"waiting": {}}, "restartCount": 2},
      {"name": "later", "state": {"waiting": {}}}]}}]}' ;;
  "get nodes"*) echo 'n1 Unknown' ;;
  *) echo "$*" ;;
esac)");
  ASSERT_EQ(collect({"--kubernetes-job", "ml/llama"}).status, 0);
  EXPECT_THAT(saved("n1/pods/llama-0.log"), HasSubstr("--container=main"));
  EXPECT_THAT(saved("n1/pods/llama-0.side.log"), HasSubstr("--container=side"));
  EXPECT_THAT(saved("n1/pods/llama-0.fetch.previous.log"), HasSubstr("--container=fetch --previous"));
  EXPECT_FALSE(path_exists(bundle() + "/n1/pods/llama-0.done.log"));
  EXPECT_FALSE(path_exists(bundle() + "/n1/pods/llama-0.later.log"));
}

TEST(SlurmOutput, FillsInWhatItKnowsAndLeavesTheRestOpen) {
  const SlurmRun run{.id = "120_3",
                     .raw_id = "124",
                     .name = "a*b",
                     .user = "ann",
                     .work_folder = "/w",
                     .submit_line = "sbatch -e/e/%u-%6j train.sh"};
  EXPECT_THAT(output_patterns(run,
                              "#!/bin/sh\n#SBATCH --output='%x %A_%a.%N'\n# srun -o old.log\n"
                              "srun -N 2 \\\n --error ${LOGS}/r-$SLURM_JOB_ID-%t python train.py --output "
                              "model.pt\nsrun -o $ALL true"),
              ElementsAre("/e/ann-000124", "/w/a\\*b 120_3.*", "/w/*/r-124-*", "/w/slurm-120_3.out"));
}

}  // namespace
}  // namespace backstay
