#include "cluster/slurm_scheduler.h"

#include <mutex>
#include <random>

#include "base/hosts.h"
#include "base/text.h"
#include "cluster/slurm_probe_jobs.h"
#include "cluster/slurm_texts.h"
#include "support/support.h"

namespace backstay::fleet::slurm {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// What scontrol and squeue do, as far as the scheduler uses them.
class FakeSlurm {
 public:
  struct Machine {
    std::string base = "IDLE";
    bool drained = false;
    std::string reason;
  };

  explicit FakeSlurm(int count) {
    for (int i = 1; i <= count; ++i) nodes[fmt::format("n{}", i)];
  }

  std::unique_ptr<Scheduler> scheduler(const SlurmSettings& settings = {}) {
    return slurm_scheduler(settings, [this](const Program& program) { return run(program); }).value();
  }
  bool is_open(const std::string& name) {
    return !nodes[name].drained && nodes[name].base != "DOWN" && !reserved.contains(name);
  }

  std::map<std::string, Machine> nodes;
  Names reserved;
  std::string others_reservations;
  std::string jobs;
  std::map<std::string, std::string> comments;  // by job
  std::vector<std::string> changes;
  int processes = 0;
  int answers_left = 1'000'000;
  bool reads_input = true;
  std::string refused;  // any change that holds this
  std::function<void()> after_change = [] {};

 private:
  Result<Finished> run(const Program& program) {
    const std::scoped_lock lock(mutex_);
    ++processes;
    if (--answers_left < 0) return Finished{.status = 1, .errors = "Unable to contact slurm controller"};
    const std::string line = join(program.arguments, " ");
    if (line.ends_with("%k")) return Finished{.output = comments[program.arguments[3].substr(7)]};
    if (line.starts_with("squeue")) return Finished{.output = jobs};
    if (contains(line, " show ")) return Finished{.output = show(line)};
    Finished finished;
    const std::string script =
        program.arguments.size() > 1 ? line.substr(9) : (reads_input ? program.input : "");
    for (const auto command : split(script, '\n')) {
      if (!refused.empty() && contains(command, refused)) {
        finished = {.status = 1, .errors = "Access/permission denied"};
      } else if (!command.empty() && command != "quit") {
        change(command);
      }
    }
    return finished;
  }

  std::string show(std::string_view line) const {
    if (contains(line, "reservation")) {
      if (reserved.empty()) return others_reservations;
      return fmt::format("ReservationName=backstay-retest Nodes={} Flags=OVERLAP State=ACTIVE\n{}",
                         join({reserved.begin(), reserved.end()}, ","), others_reservations);
    }
    std::string text;
    for (const auto& [name, node] : nodes)
      text += described(name, node.base + (node.drained ? "+DRAIN" : ""), node.reason);
    return contains(line, "show node") ? text : "";
  }

  void change(std::string_view command) {
    changes.emplace_back(command);
    const auto value = [&](std::string_view key, char end = ' ') {
      return std::string(split(command.substr(command.find(key) + key.size()), end).front());
    };
    if (contains(command, "ReservationName=")) {
      const auto names = command.starts_with("delete") ? std::vector<std::string>()
                                                       : expand_host_list(value("Nodes=")).value();
      reserved = {names.begin(), names.end()};
    } else if (contains(command, "NodeName=")) {
      Machine& node = nodes.at(value("NodeName="));
      node.drained = value("State=") == "DRAIN";
      if (value("State=") == "RESUME" && node.base == "DOWN") node.base = "IDLE";
      if (node.drained || node.base != "DOWN") node.reason = node.drained ? value("Reason=\"", '"') : "";
    }
    after_change();
  }

  std::mutex mutex_;
};

WantedNode want(std::string name, Hold hold, bool evict = false) {
  return {.name = std::move(name), .hold = hold, .evict = evict, .reason = "gpu.xid: off the bus"};
}

Reconciled reconcile(Scheduler& scheduler, const WantedNode& wanted) {
  return scheduler.reconcile({&wanted, 1}).at(0);
}

TEST(SlurmScheduler, DrainsOnceAndResumes) {
  FakeSlurm slurm(2);
  const auto scheduler = slurm.scheduler();
  const Reconciled out = reconcile(*scheduler, want("n1", Hold::kOut));
  EXPECT_THAT(out.did, ElementsAre("drained"));
  EXPECT_EQ(out.seen, scheduler->look().value().at(0));
  EXPECT_EQ(slurm.nodes["n1"].reason, kOurs);
  EXPECT_THAT(reconcile(*scheduler, want("n1", Hold::kOut)).did, IsEmpty());
  slurm.nodes["n1"].base = "DOWN";
  EXPECT_THAT(reconcile(*scheduler, want("n1", Hold::kNone)).did, ElementsAre("resumed"));
  EXPECT_TRUE(slurm.is_open("n1"));
  EXPECT_EQ(slurm.changes.size(), 2);
}

TEST(SlurmScheduler, NeverTouchesSomeoneElsesHold) {
  FakeSlurm slurm(2);
  slurm.nodes["n1"] = {"ALLOCATED", true, "ticket 7"};
  slurm.nodes["n2"] = {"DOWN", false, "recabling"};
  slurm.jobs = "7;RUNNING;501;1;1;n1;train\n";
  for (const Hold hold : {Hold::kNone, Hold::kOut, Hold::kTesting}) {
    for (const Reconciled& one :
         slurm.scheduler()->reconcile(std::vector{want("n1", hold, true), want("n2", hold)}))
      EXPECT_EQ(contains(one.obstacle, "someone else"), hold != Hold::kNone);
  }
  EXPECT_THAT(slurm.changes, IsEmpty());
}

TEST(SlurmScheduler, TakesBackADrainThatSlurmRewordedButResumesNoneOfSlurms) {
  FakeSlurm slurm(1);
  slurm.nodes["n1"] = {"IDLE", true, "Kill task failed"};
  reconcile(*slurm.scheduler(), want("n1", Hold::kNone));
  EXPECT_THAT(slurm.changes, IsEmpty());
  EXPECT_EQ(reconcile(*slurm.scheduler(), want("n1", Hold::kOut)).seen->hold, Hold::kOut);
  EXPECT_EQ(slurm.nodes["n1"].reason, kOurs + " : Slurm said Kill task failed");
}

TEST(SlurmScheduler, MaintenanceStopsAllButAnOrderedHold) {
  FakeSlurm slurm(1);
  slurm.others_reservations = "ReservationName=fw Nodes=n1 Flags=MAINT State=ACTIVE\n";
  const auto scheduler = slurm.scheduler();
  EXPECT_THAT(reconcile(*scheduler, {.name = "n1", .hold = Hold::kOut, .is_faulty = true}).obstacle,
              HasSubstr("under maintenance"));
  EXPECT_THAT(reconcile(*scheduler, want("n1", Hold::kOut)).did, ElementsAre("drained"));
  EXPECT_THAT(reconcile(*scheduler, want("n1", Hold::kNone)).obstacle, HasSubstr("under maintenance"));
}

TEST(SlurmScheduler, DrainsANodeUnderTestAgainWhenAnotherReservationOpensItToJobs) {
  FakeSlurm slurm(1);
  const auto scheduler = slurm.scheduler();
  reconcile(*scheduler, want("n1", Hold::kTesting));
  ASSERT_FALSE(slurm.nodes["n1"].drained);
  slurm.others_reservations = "ReservationName=course Nodes=n1 Flags=OVERLAP State=ACTIVE\n";
  EXPECT_THAT(reconcile(*scheduler, want("n1", Hold::kTesting)).obstacle, HasSubstr("course"));
  EXPECT_TRUE(slurm.nodes["n1"].drained);
}

TEST(SlurmScheduler, RequeuesEachJobOnceAndAfterTheDrains) {
  FakeSlurm slurm(4);
  slurm.jobs =
      "7_2;RUNNING;501;1;1;n[1-2];train\n8+1;RUNNING;501;1;1;n1;mixed\n9;COMPLETING;501;1;1;n1;old\n"
      "10;RUNNING;501;1;0;n2;shell\n11;RUNNING;501;1;1;n3;slow\n12;RUNNING;501;1;1;n4;other\n";
  const std::vector wanted{want("n1", Hold::kOut, true), want("n2", Hold::kOut, true),
                           want("n3", Hold::kOut)};
  const auto results = slurm.scheduler()->reconcile(wanted);
  ASSERT_EQ(slurm.changes.size(), 5);
  EXPECT_THAT(std::span(slurm.changes).last(2),
              testing::UnorderedElementsAre("requeue Incomplete 7_2", "requeue Incomplete 8"));
  EXPECT_THAT(results[0].did, ElementsAre("drained", "requeued job 7_2", "requeued job 8"));
  EXPECT_EQ(results[0].obstacle, "job 9 is still completing");
  EXPECT_THAT(results[1].obstacle, HasSubstr("job 10 stays"));
  EXPECT_THAT(results[2].work, ElementsAre("job 11"));
  EXPECT_EQ(results[2].obstacle, "");
  EXPECT_THAT(slurm.scheduler({.requeue = false})->reconcile(wanted)[0].obstacle, HasSubstr("slurm.requeue"));
  EXPECT_EQ(slurm.changes.size(), 5);
}

TEST(SlurmScheduler, LeavesAJobThatMovesItselfToItsSpares) {
  FakeSlurm slurm(1);
  slurm.jobs = "7;RUNNING;501;1;1;n1;spared\n8;RUNNING;501;1;1;n1;plain\n";
  slurm.comments = {{"7", "team=a backstay:moves-itself\n"}, {"8", "(null)\n"}};
  const Reconciled result = reconcile(*slurm.scheduler(), want("n1", Hold::kOut, true));
  EXPECT_THAT(result.did, ElementsAre("drained", "requeued job 8"));
  EXPECT_THAT(result.work, Contains("job 7"));
  EXPECT_EQ(result.obstacle, "");
}

TEST(SlurmScheduler, RequeuesNothingFromANodeThatItCouldNotDrain) {
  FakeSlurm slurm(1);
  slurm.jobs = "7;RUNNING;501;1;1;n1;train\n";
  slurm.refused = "DRAIN";
  const Reconciled result = reconcile(*slurm.scheduler(), want("n1", Hold::kOut, true));
  EXPECT_EQ(result.obstacle, "scontrol: Access/permission denied");
  EXPECT_THAT(result.did, IsEmpty());
  EXPECT_THAT(slurm.changes, IsEmpty());
}

std::vector<WantedNode> burst(int count) {
  std::vector<WantedNode> wanted;
  for (int i = 1; i <= count; ++i) wanted.push_back(want(fmt::format("n{}", i), Hold::kOut));
  return wanted;
}

TEST(SlurmScheduler, ABurstTakesAFewProcessesAndNamesTheOneThatFailed) {
  FakeSlurm slurm(150);
  slurm.refused = "NodeName=n77 ";
  for (const Reconciled& one : slurm.scheduler()->reconcile(burst(150))) {
    EXPECT_EQ(one.obstacle.empty(), one.name != "n77");
    EXPECT_EQ(one.did.size(), one.name != "n77" ? 1 : 0);
  }
  EXPECT_LE(slurm.processes, 10);
}

TEST(SlurmScheduler, BearsAWrapperThatPassesNoInput) {
  FakeSlurm slurm(20);
  slurm.reads_input = false;
  for (const Reconciled& one : slurm.scheduler()->reconcile(burst(20)))
    EXPECT_THAT(one.did, ElementsAre("drained"));
}

TEST(SlurmScheduler, KeepsToItsPartitions) {
  FakeSlurm slurm(1);
  const auto scheduler = slurm.scheduler({.partitions = {"trian"}});
  EXPECT_THAT(scheduler->look().error().message, HasSubstr("no node in trian"));
  for (const char* name : {"n1", "ALL", "n[1-2]"})
    EXPECT_THAT(reconcile(*scheduler, want(name, Hold::kOut)).obstacle, HasSubstr("no such node"));
  EXPECT_THAT(slurm.changes, IsEmpty());
}

TEST(SlurmScheduler, NoHeldNodeIsEverOpenWhereverACallIsCutOff) {
  std::mt19937 random(1);
  FakeSlurm slurm(3);
  const auto scheduler = slurm.scheduler();
  for (int turn = 0; turn < 300; ++turn) {
    auto wanted = burst(3);
    Names closed;
    for (WantedNode& one : wanted) {
      one.hold = static_cast<Hold>(random() % 3);
      if (one.hold != Hold::kNone && !slurm.is_open(one.name)) closed.insert(one.name);
    }
    slurm.after_change = [&] {
      for (const std::string& name : closed) EXPECT_FALSE(slurm.is_open(name)) << slurm.changes.back();
    };
    slurm.answers_left = static_cast<int>(random() % 12);
    scheduler->reconcile(wanted);
    slurm.answers_left = 1000;
    if (random() % 2 == 0) continue;
    const auto results = scheduler->reconcile(wanted);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      ASSERT_EQ(results[i].obstacle, "");
      ASSERT_EQ(results[i].seen->hold, wanted[i].hold);
      ASSERT_EQ(slurm.reserved.contains(wanted[i].name), wanted[i].hold == Hold::kTesting);
    }
  }
}

// n1 is under test, with n2 as its peer; n3 has a job, n4 is idle, and n5 is drained.
struct SlurmProbeJobs : testing::Test {
  Cluster cluster{parse_hosts(described("n1", "ALLOCATED+RESERVED") + described("n2", "ALLOCATED") +
                              described("n3", "ALLOCATED") + described("n4", "IDLE") +
                              described("n5", "IDLE+DRAIN", "fan"))
                      .value(),
                  parse_reservations("ReservationName=backstay-retest Nodes=n1 State=ACTIVE").value()};
  Work work{parse_jobs("7;RUNNING;0;0;0;n[1-2];backstay-probe-\n8;RUNNING;501;1;1;n3;train\n").value(), 0};
  std::vector<std::string> partitions{"train"};

  Names start(std::string_view row) const {
    return nodes_to_start(parse_pending_jobs(row).at(0), cluster, work);
  }
};

TEST_F(SlurmProbeJobs, GiveWayOnlyToAJobThatCouldThenStart) {
  EXPECT_THAT(start("9;Resources;2;(null);train;;;(null);a"), ElementsAre("n2", "n4"));
  EXPECT_THAT(start("9_[1-5];Priority;1-4;(null);other,train;;n4;(null);a"), ElementsAre("n2"));
  EXPECT_THAT(start("9;Resources;1;(null);train;n4;;(null);a"), ElementsAre("n4"));
  for (const char* row :
       {"9;Resources;3;(null);train;;;(null);a", "9;Dependency;1;(null);train;;;(null);a",
        "9;Resources;1;(null);cpu;;;(null);a", "9;Resources;1;course;train;;;(null);a",
        "9;Resources;2;(null);train;n3;;(null);a", "9;Resources;1;(null);train;;;a100|v100;a",
        "9;Resources;1;(null);train;;;(null);backstay-probe-"})
    EXPECT_THAT(start(row), IsEmpty()) << row;
}

TEST_F(SlurmProbeJobs, RunOnIdleNodesAndThoseUnderTest) {
  const auto free = [&] {
    std::map<std::string, bool> testing;
    for (const FreeNode& node : free_nodes_of(cluster, work, {}, partitions))
      testing[node.name] = node.testing;
    return testing;
  };
  EXPECT_THAT(free(), ElementsAre(Pair("n4", false)));
  work = {};
  cluster.hosts["n1"].state = {"IDLE", "RESERVED", "NOT_RESPONDING"};
  cluster.reservations.push_back({.name = "course", .nodes = {"n4"}, .active = true});
  EXPECT_THAT(free(), ElementsAre(Pair("n1", true)));
}

TEST_F(SlurmProbeJobs, KeepTheOrderOfRanksAndAskForEveryGpu) {
  const GroupJob job{.nodes = {{"n4", "", 8}, {"n1", "", 8, true}}, .arguments = {"python", "-c", "a\n'b'"}};
  const auto words = srun_words(job, "backstay-probe-1", cluster.hosts, partitions).value();
  for (const char* word : {"--nodelist=n4,n1", "--gres=gpu:8", "--reservation=backstay-retest", "--time=6",
                           "MASTER_ADDR=n4", "NNODES=2"})
    EXPECT_THAT(words, Contains(word));
  EXPECT_EQ(words.back(), "a\n'b'");
  cluster.hosts["n4"].partitions = {"cpu"};
  EXPECT_THAT(srun_words(job, "x", cluster.hosts, partitions).error().message,
              HasSubstr("share no partition"));
}

TEST_F(SlurmProbeJobs, PreferAPartitionThatPreemptsNobody) {
  const auto partition = [](std::string_view name, std::string_view accounts, int tier,
                            std::string_view state) {
    return fmt::format(
        "PartitionName={} AllowGroups=ALL AllowAccounts={} AllowQos=ALL PriorityTier={} State={}\n", name,
        accounts, tier, state);
  };
  const auto all = parse_partitions(partition("urgent", "ALL", 9, "UP") + partition("lab", "lab", 1, "UP") +
                                    partition("old", "ALL", 1, "DOWN") + partition("train", "ALL", 2, "UP"));
  EXPECT_THAT(usable_partitions(all, {}), ElementsAre("train", "urgent", "lab"));
  EXPECT_THAT(usable_partitions(all, std::vector<std::string>{"old", "lab"}), ElementsAre("lab"));
}

}  // namespace
}  // namespace backstay::fleet::slurm
