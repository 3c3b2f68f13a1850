#include "chaos/workload_jobs.h"
#include "chaos/workload_kinds.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;

TEST(WorkloadKill, EndsThatRankAndNoOther) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string spared = rank_id(job, 0);
  const std::string struck = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.kill", {}, job))), "");
  EXPECT_TRUE(eventually([&] { return still_running(struck).empty(); }));
  EXPECT_EQ(hits_in(node.end()), 1);
  EXPECT_EQ(still_running(spared).size(), 1);
}

TEST(WorkloadKill, CountsNoHitOnARankThatIgnoresTheSignal) {
  Holding node;
  const std::string ready = node.scratch.path("ready");
  const Workload job = start_two_ranks(node, R"(trap "" TERM; : >"$0"; sleep 600; :)", ready);
  ASSERT_TRUE(eventually([&] { return read_file(ready).has_value(); }));
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.kill", {{"signal", "TERM"}}, job))), "");
  EXPECT_EQ(hits_in(node.end()), 0);
}

TEST(WorkloadKill, CountsNoHitOnARankThatHadEnded) {
  const Scratch scratch;
  const Facts facts{{{"scratch", scratch.path()}, {"processes", "4194303:1"}}};
  const Fault fault = fault_of("workload.kill");
  ASSERT_TRUE(carry_out(kill_ranks_action(fault, facts).op));
  EXPECT_EQ(find_kind(fault.kind)->hits(fault, facts).value().count, 0);
}

TEST(WorkloadFreeze, StopsARankUntilTheUndo) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.freeze", {}, job))), "");
  EXPECT_EQ(count_stopped(rank), 1);
  EXPECT_EQ(count_stopped(rank_id(job, 0)), 0);
  EXPECT_EQ(hits_in(node.end()), 1);
  EXPECT_EQ(count_stopped(rank), 0);
}

TEST(WorkloadFreeze, TakesChildrenAlongIfAsked) {
  Holding node;
  const Workload job = start_two_ranks(node, "sleep 600; :");
  ASSERT_TRUE(eventually([&] {
    const auto found = find_workload({.workload = job});
    return found && found->back().command == "sleep 600";
  }));
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.freeze", {{"children", "true"}}, job))), "");
  EXPECT_EQ(hits_in(node.end()), 2);
}

TEST(WorkloadFreeze, RefusesARankThatSomeoneElseHasStopped) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_TRUE(carry_out(signal_op("STOP", rank)));
  ASSERT_EQ(count_stopped(rank, std::chrono::minutes(1)), 1);
  EXPECT_THAT(refusal_of(node.inject(fault_of("workload.freeze", {}, job))), HasSubstr("already stopped"));
  EXPECT_EQ(count_stopped(rank), 1);
}

TEST(WorkloadSlow, StopsAndWakesARankByTurns) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.slow", {{"by", "50%"}}, job))), "");
  for (const std::size_t stopped : {1U, 0U, 1U, 0U, 1U})
    ASSERT_TRUE(eventually([&] { return count_stopped(rank) == stopped; }));
  EXPECT_GE(hits_in(node.end()), 2);
  EXPECT_EQ(count_stopped(rank), 0);
}

TEST(WorkloadSlow, SplitsThePeriodByTheShare) {
  const Fault fault = fault_of("workload.slow", {{"period", "1s"}});
  EXPECT_THAT(find_kind(fault.kind)->actions(fault, {}).front().op.arguments,
              testing::ElementsAre("<processes>", "300ms", "700ms", "<scratch>"));
  EXPECT_THAT(check_refusal(fault_of("workload.slow", {{"by", "100%"}})), HasSubstr("workload.freeze"));
  EXPECT_THAT(check_refusal(fault_of("workload.slow", {{"period", "1ms"}})), HasSubstr("at least 1ms"));
}

TEST(WorkloadCollectiveTimeout, HitsOnceTheRankWasHeldThatLong) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.collective-timeout", {{"timeout", "50ms"}}, job))), "");
  EXPECT_TRUE(eventually([&] { return hits_in(node.status()) == 1; }));
  EXPECT_EQ(count_stopped(rank), 1);
  node.end();
  EXPECT_EQ(count_stopped(rank), 0);
}

TEST(WorkloadCollectiveTimeout, CountsNoHitBeforeThat) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  ASSERT_EQ(refusal_of(node.inject(fault_of("workload.collective-timeout", {{"timeout", "4m"}}, job))), "");
  ASSERT_TRUE(eventually([&] { return count_stopped(rank) == 1; }));
  EXPECT_EQ(hits_in(node.end()), 0);
}

TEST(WorkloadCollectiveTimeout, NeedsARankAndTimeEnough) {
  const auto kind = "workload.collective-timeout";
  EXPECT_THAT(check_refusal(fault_of(kind, {{"timeout", "1s"}})), HasSubstr("workload.rank"));
  EXPECT_THAT(check_refusal(fault_of(kind, {{"timeout", "10m"}}, {.rank = 0})), HasSubstr("longer than"));
}

TEST(WorkloadFaults, LetTheRankGoOnWhenTheRunnerDies) {
  for (const auto* kind : {"workload.freeze", "workload.slow", "workload.collective-timeout"}) {
    Holding node;
    const Workload job = start_two_ranks(node);
    const std::string rank = rank_id(job, 1);
    Companion holder =
        Holding::inject_unattended(fault_of(kind, {{"period", "20m"}, {"timeout", "4m"}}, job));
    ASSERT_TRUE(eventually([&] { return count_stopped(rank) == 1; })) << kind;
    lose_runner(holder);
    EXPECT_TRUE(eventually([&] { return count_stopped(rank) == 0; })) << kind;
    EXPECT_EQ(still_running(rank).size(), 1) << kind;
  }
}

TEST(WorkloadKernelLine, AppendsAMarkedXidAndKillsTheRank) {
  Holding node;
  const Workload job = start_two_ranks(node);
  const std::string rank = rank_id(job, 1);
  const std::string log = node.scratch.write("kern.log", "earlier\n");
  const auto prepared = node.inject(fault_of(
      "workload.kernel-line", {{"xid", "79"}, {"gpu", "9B:00.0"}, {"log", log}, {"kill", "true"}}, job));
  ASSERT_EQ(refusal_of(prepared), "");
  EXPECT_THAT(read_file(log).value(),
              testing::MatchesRegex(R"(earlier.NVRM: Xid \(PCI:0000:9b:00\): 79, .* off the bus\. )"
                                    R"(\[injected by backstay chaos [a-zA-Z0-9]{12}\].)"));
  EXPECT_TRUE(eventually([&] { return still_running(rank).empty(); }));
  EXPECT_EQ(hits_in(node.end()), 1);
}

TEST(WorkloadKernelLine, WritesToNoOtherDeviceAndCreatesNoFile) {
  Holding node;
  const auto to = [&](const std::string& log) {
    return refusal_of(node.inject(fault_of("workload.kernel-line", {{"line", "hello"}, {"log", log}})));
  };
  EXPECT_THAT(to("/dev/null"), HasSubstr("nor a regular file"));
  EXPECT_THAT(to(node.scratch.path("missing")), HasSubstr("cannot be written"));
}

TEST(WorkloadKernelLine, RefusesWhatMakesNoLine) {
  const auto with = [](const std::vector<std::vector<std::string>>& parameters) {
    return check_refusal(fault_of("workload.kernel-line", parameters));
  };
  EXPECT_THAT(with({}), HasSubstr("either xid or line"));
  EXPECT_THAT(with({{"xid", "79"}}), HasSubstr("go together"));
  EXPECT_THAT(with({{"xid", "79"}, {"gpu", "first"}}), HasSubstr("PCI address"));
  EXPECT_THAT(with({{"line", "one\ntwo"}}), HasSubstr("one line"));
  EXPECT_THAT(with({{"line", "one"}, {"kill", "true"}}), HasSubstr("needs a workload"));
}

TEST(WorkloadCluster, LeavesTheUndoOfATaintToItsOwnCluster) {
  Holding node;
  node.set("KUBECONFIG", node.scratch.write("config", R"(current-context: b
contexts: [{name: b, context: {cluster: b, user: b}}]
clusters: [{name: b, cluster: {server: "unused://b"}}]
users: [{name: b, user: {token: t}}]
)"));
  const Fault fault = fault_of("workload.fail-node", {{"scheduler", "kubernetes"}});
  const auto actions = find_kind(fault.kind)->actions(fault, {.known = {{"server", "unused://a"}}});
  EXPECT_THAT(refusal_of(carry_out(actions.at(0).undo.at(0))),
              testing::HasSubstr("is of the cluster at unused://a"));
}

TEST(WorkloadCluster, NeedsAScheduler) {
  Holding node;
  for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST"}) node.set(name, "");
  for (const char* name : {"HOME", "PATH"}) node.set(name, node.scratch.path());
  for (const char* kind : {"workload.delete-pod", "workload.fail-node"})
    EXPECT_THAT(find_kind(kind)->obstacle(), testing::HasSubstr("a kubeconfig"));
  node.scratch.write(".kube/config", "");
  for (const char* kind : {"workload.delete-pod", "workload.fail-node"})
    EXPECT_EQ(find_kind(kind)->obstacle(), "");
}

}  // namespace
}  // namespace backstay::chaos
