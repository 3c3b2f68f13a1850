#include "cluster/kubernetes_plan.h"

#include "cluster/kubernetes_probe_end.h"
#include "cluster/kubernetes_probe_pod.h"
#include "support/support.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// With ' for ".
Json json_of(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return parse_json(text).value();
}

KubeNode node_with(const std::string& metadata, const std::string& spec = "",
                   const KubernetesSettings& settings = {}) {
  return read_node(json_of("{'metadata': {" + metadata + (metadata.empty() ? "" : ",") +
                           "'name': 'n1'}, 'spec': {" + spec +
                           "}, 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}],"
                           "'allocatable': {'cpu': '9', 'nvidia.com/gpu': '8', 'rdma/ib': '1k'}}}"),
                   settings)
      .value();
}

std::string cordoned_by(const std::string& manager) {
  return "'managedFields': [{'manager': '" + manager + "', 'fieldsV1': {'f:spec': {'f:unschedulable': {}}}}]";
}
std::string our_note() { return "'annotations': {'backstay/cordoned': 'true'}"; }
std::string cordon() { return "'unschedulable': true"; }
std::string our_taint(const std::string& value = "out") {
  return "'taints': [{'key': 'theirs', 'effect': 'PreferNoSchedule', 'timeAdded': '2026-03-03T10:00:00Z'},"
         "{'key': 'backstay/hold', 'effect': 'NoSchedule', 'value': '" +
         value + "'}]";
}
KubeNode held_node(const std::string& manager = "backstay", const std::string& value = "out") {
  return node_with(our_note() + "," + cordoned_by(manager), cordon() + "," + our_taint(value));
}

std::vector<std::string> did(const KubeNode& node, Hold hold) {
  return plan_marks(node, {.hold = hold}).value_or(KubePatch()).did;
}

TEST(KubeMarks, AHoldIsATaintAndACordonAndIsMadeOnce) {
  EXPECT_THAT(did(node_with(""), Hold::kOut), ElementsAre("tainted backstay/hold=out", "cordoned"));
  EXPECT_FALSE(plan_marks(held_node(), {.hold = Hold::kOut}));
  EXPECT_THAT(did(held_node(), Hold::kTesting), ElementsAre("tainted backstay/hold=testing"));
  EXPECT_FALSE(plan_marks(node_with(""), {}));
}

TEST(KubeMarks, AReleaseTakesOnlyOurs) {
  const auto patch = plan_marks(held_node(), {.phase = "probation"}).value();
  EXPECT_THAT(patch.did, ElementsAre("removed the taint backstay/hold", "uncordoned"));
  const Json body = parse_json(patch.body).value();
  ASSERT_EQ(body["spec"]["taints"].items.size(), 1);
  EXPECT_EQ(body["spec"]["taints"].items[0]["timeAdded"].text, "2026-03-03T10:00:00Z");
  EXPECT_EQ(body["metadata"]["labels"]["backstay/phase"].text, "probation");
  EXPECT_FALSE(body["metadata"]["annotations"].has("backstay/cordoned"));
}

TEST(KubeMarks, SomeoneElsesCordonStaysWhetherItCameBeforeOursOrAfter) {
  EXPECT_EQ(node_with("", cordon()).seen.others_hold, "cordoned");
  EXPECT_FALSE(plan_marks(node_with("", cordon()), {.hold = Hold::kOut}));
  EXPECT_FALSE(plan_marks(node_with("", cordon()), {}));
  EXPECT_EQ(held_node().seen.others_hold, "");
  EXPECT_EQ(held_node("kubectl").seen.others_hold, "cordoned by kubectl");
  EXPECT_THAT(did(held_node("kubectl"), Hold::kNone), ElementsAre("removed the taint backstay/hold"));
}

TEST(KubeMarks, WhatIsMissingOfAHoldIsPutBack) {
  EXPECT_EQ(node_with(our_note(), our_taint()).seen.hold, Hold::kNone);
  EXPECT_THAT(did(node_with(our_note(), our_taint()), Hold::kOut), ElementsAre("cordoned"));
  EXPECT_THAT(did(node_with(our_note(), cordon()), Hold::kOut), ElementsAre("tainted backstay/hold=out"));
}

TEST(KubeMarks, TheConditionIsSetOnlyOnNodesThatHaveHadAFault) {
  KubeNode node = node_with("");
  EXPECT_FALSE(plan_condition(node, {.hold = Hold::kOut, .phase = "spare"}, {}));
  const WantedNode faulty{.reason = std::string(2000, 'x'), .phase = "needs-human", .is_faulty = true};
  EXPECT_THAT(plan_condition(node, faulty, {}).value().did, ElementsAre("set BackstayFault=True"));
  node.fault = {"True", "NeedsHuman", std::string(1024, 'x')};
  EXPECT_FALSE(plan_condition(node, faulty, {}));
  EXPECT_THAT(plan_condition(node, {}, {}).value().did, ElementsAre("set BackstayFault=False"));
}

TEST(KubeNodes, MaintenanceIsWorkUnderWayAndNotAQueue) {
  const auto upgrade = [](const std::string& state) {
    return node_with("'labels': {'nvidia.com/gpu-driver-upgrade-state': '" + state + "'}");
  };
  for (const auto* state : {"", "upgrade-required", "upgrade-done"})
    EXPECT_EQ(upgrade(state).seen.maintenance, "");
  EXPECT_EQ(upgrade("drain-required").seen.maintenance, "a GPU Operator driver upgrade (drain-required)");
  EXPECT_NE(node_with("'labels': {'backstay/maintenance': ''}").seen.maintenance, "");
  EXPECT_EQ(node_with("'labels': {'backstay/maintenance': 'false'}").seen.maintenance, "");
  EXPECT_NE(node_with("", "'taints': [{'key': 'karpenter.sh/disrupted'}]").seen.maintenance, "");
}

TEST(KubeNodes, KeepsUsefulLabelsAndWorksOutTheRack) {
  const KubeNode node = node_with(
      "'labels': {'cloud.google.com/gce-topology-block': 'b', 'cloud.google.com/gce-topology-subblock': 's',"
      "'nvidia.com/gfd.timestamp': '17', 'backstay/phase': 'new', 'pdu': '4', 'site.example/ok': 'yes'}",
      "", {.labels = {"site.example/ok"}});
  EXPECT_THAT(node.seen.labels,
              ElementsAre(Pair("cloud.google.com/gce-topology-block", "b"), Pair("pdu", "4"),
                          Pair("rack", "b/s"), Pair("site.example/ok", "yes")));
  const KubeNode racked = node_with("'labels': {'rack': 'r1', 'fabric.topograph.run/tier-0': 'leaf2'}");
  EXPECT_EQ(racked.seen.labels.at("rack"), "r1");
  EXPECT_EQ(racked.leaf, "leaf2");
}

TEST(KubePods, OnlyUnfinishedGpuPodsThatCanMoveAreWork) {
  const auto pod = [](const std::string& spec, const std::string& metadata = "",
                      const std::string& phase = "") {
    return read_pod(json_of("{'metadata': {" + metadata + "'name': 'p', 'namespace': 'ml'}, 'spec': {" +
                            spec + "}, 'status': {'phase': '" + phase + "'}}"),
                    {});
  };
  const std::string gpu = "'containers': [{}, {'resources': {'limits': {'amd.com/gpu': '1'}}}]";
  EXPECT_TRUE(pod(gpu));
  EXPECT_TRUE(pod("'initContainers': [{'resources': {'requests': {'nvidia.com/mig-1g.10gb': '1'}}}]"));
  EXPECT_TRUE(pod("'resourceClaims': [{'name': 'gpu'}]"));
  EXPECT_TRUE(
      pod("'containers': [{'resources': {'limits': {'deviceclass.resource.kubernetes.io/gpu.nvidia.com': "
          "'8'}}}]"));
  EXPECT_TRUE(read_pod(json_of("{'metadata': {'name': 'p', 'namespace': 'ml'}, "
                               "'status': {'extendedResourceClaimStatus': {'resourceClaimName': 'c'}}}"),
                       {}));
  EXPECT_FALSE(pod("'containers': [{'resources': {'limits': {'cpu': '1', 'nvidia.com/gpu': '0'}}}]"));
  EXPECT_FALSE(pod(gpu, "", "Succeeded"));
  EXPECT_FALSE(pod(gpu, "'ownerReferences': [{'kind': 'DaemonSet'}],"));
  EXPECT_FALSE(pod(gpu, "'annotations': {'kubernetes.io/config.mirror': 'x'},"));
  EXPECT_FALSE(pod(gpu, "'labels': {'backstay/probe': 'x'},").value().is_probe);
}

auto named(const std::string& name) { return Field(&KubePod::name, name); }

TEST(KubeDrain, EachNamespaceHasItsOwnTimeAndWaitingIsNoObstacle) {
  const KubernetesSettings settings{.eviction_by_namespace = {{"late", {Eviction::When::kByDeadline, 1h}},
                                                              {"never", {Eviction::When::kWhenFinished}}}};
  const std::vector<KubePod> pods{{"ml", "a"}, {"late", "b"}, {"never", "c"}};
  WantedNode wanted{.hold = Hold::kOut, .evict = true, .since = Time(1h)};
  const DrainPlan early = plan_drain(held_node(), pods, wanted, settings, Time(2h - 1s));
  EXPECT_THAT(early.evict, ElementsAre(named("a")));
  EXPECT_THAT(early.work, ElementsAre("ml/a", "late/b", "never/c"));
  EXPECT_THAT(early.obstacles, IsEmpty());
  EXPECT_THAT(plan_drain(held_node(), pods, wanted, settings, Time(2h)).evict,
              ElementsAre(named("a"), named("b")));
  EXPECT_THAT(plan_drain(node_with(""), pods, wanted, settings, Time(2h)).evict, IsEmpty());
  EXPECT_THAT(plan_drain(held_node("kubectl"), pods, wanted, settings, Time(2h)).evict, IsEmpty());
  wanted.evict = false;
  EXPECT_THAT(plan_drain(held_node(), pods, wanted, settings, Time(2h)).evict, IsEmpty());
}

TEST(KubeDrain, MaintenanceThatHasJustBegunStopsAllButAnOrderedHold) {
  const std::string label = "'labels': {'backstay/maintenance': 'yes'}";
  const KubeNode held = node_with(label + "," + our_note(), cordon() + "," + our_taint());
  EXPECT_THAT(did(held, Hold::kNone), IsEmpty());
  EXPECT_THAT(did(held, Hold::kTesting), IsEmpty());
  const WantedNode faulty{.hold = Hold::kOut, .evict = true, .is_faulty = true};
  EXPECT_FALSE(plan_marks(node_with(label), faulty));
  EXPECT_THAT(plan_drain(held, std::vector<KubePod>{{"ml", "a"}}, faulty, {}, {}).evict, IsEmpty());
  EXPECT_THAT(did(node_with(label), Hold::kOut), testing::Contains("cordoned"));
}

TEST(KubeDrain, ATerminatingPodIsWorkAndAnObstacleOnceItIsOverdue) {
  const std::vector<KubePod> pods{{.name_space = "ml", .name = "a", .ends_by = Time(1h), .finalizer = "x/y"}};
  const WantedNode wanted{.hold = Hold::kOut, .evict = true};
  const DrainPlan plan = plan_drain(held_node(), pods, wanted, {}, Time(1h));
  EXPECT_THAT(plan.work, ElementsAre("ml/a"));
  EXPECT_TRUE(plan.evict.empty() && plan.obstacles.empty());
  EXPECT_THAT(plan_drain(held_node(), pods, wanted, {}, Time(61min)).obstacles,
              ElementsAre("pod ml/a is still terminating after its grace period, with the finalizer x/y"));
}

TEST(KubeDrain, OurProbeIsNoWorkAndStaysOnlyOnANodeUnderTest) {
  const std::vector<KubePod> pods{{.name = "probe", .is_probe = true}};
  const DrainPlan out = plan_drain(held_node(), pods, {.hold = Hold::kOut}, {}, {});
  EXPECT_THAT(out.evict, ElementsAre(named("probe")));
  EXPECT_THAT(out.work, IsEmpty());
  EXPECT_THAT(plan_drain(held_node(), pods, {.hold = Hold::kTesting, .evict = true}, {}, {}).evict,
              IsEmpty());
}

TEST(KubeProbe, AFreeNodeIsIdleAndInServiceOrUnderTest) {
  const auto free = [](const KubeNode& node, const std::vector<KubePod>& pods = {}) {
    return free_among({&node, 1}, pods, {});
  };
  EXPECT_THAT(free(node_with("", "'taints': [{'key': 'nvidia.com/gpu'}]")),
              ElementsAre(Field(&FreeNode::gpus, 8)));
  EXPECT_THAT(free(held_node("backstay", "testing")), ElementsAre(Field(&FreeNode::testing, true)));
  EXPECT_THAT(free(held_node("kubectl", "testing")), IsEmpty());
  EXPECT_THAT(free(held_node()), IsEmpty());
  EXPECT_THAT(free(node_with("", "'taints': [{'key': 'theirs', 'effect': 'NoSchedule'}]")), IsEmpty());
  EXPECT_THAT(free(node_with(""), {{.node = "n1"}}), IsEmpty());
  EXPECT_THAT(free(node_with(""), {{.nominated = "n1"}}), IsEmpty());
}

GroupJob pair_job() { return {.nodes = {{"n1"}, {"n2"}}, .arguments = {"sh", "-c", "echo $(id) $$"}}; }

TEST(KubeProbe, APodHasTheNodesDevicesAndItsWordsAsTheyWere) {
  const Json pod =
      parse_json(probe_pod_json({.rank = 1, .master_address = "192.0.2.7"}, pair_job(), node_with(""), {}))
          .value();
  const Json& container = pod["spec"]["containers"].items.at(0);
  EXPECT_THAT(texts(container["command"]), ElementsAre("sh", "-c", "echo $$(id) $$$$"));
  EXPECT_EQ(container["resources"]["limits"]["nvidia.com/gpu"].text, "8");
  EXPECT_EQ(container["resources"]["limits"]["rdma/ib"].text, "1");
  EXPECT_FALSE(container["resources"]["limits"].has("cpu"));
  EXPECT_EQ(container["env"].items.at(0)["value"].text, "192.0.2.7");
}

using End = GroupOutcome::End;

ProbePodState state_of(const std::string& status, const std::string& container = "") {
  return probe_pod_state(json_of("{'status': {" + status +
                                 ", 'containerStatuses': [{'name': 'probe', 'state': {" + container +
                                 "}}]}}"));
}
ProbePodState running_since(const std::string& minute) {
  return state_of("'phase': 'Running'", "'running': {'startedAt': '2026-03-03T10:" + minute + ":00Z'}");
}
ProbePodState ended_with(const std::string& reason) {
  return state_of("'phase': 'Failed'", "'terminated': {'exitCode': 3, 'reason': '" + reason +
                                           "', 'startedAt': '2026-03-03T10:00:00Z',"
                                           "'finishedAt': '2026-03-03T10:02:00Z'}");
}
std::optional<End> end_of(const std::vector<ProbePodState>& pods, const GroupClock& clock) {
  const auto end = judge_group(pair_job(), pods, clock);
  return end ? std::optional(end->end) : std::nullopt;
}

TEST(KubeProbe, OnlyWhatHappensOnceAllPodsRunCountsAgainstNodes) {
  const auto running = running_since("00");
  const auto done = state_of("'phase': 'Succeeded'");
  EXPECT_EQ(end_of({done, done}, {1min, 1min}), End::kSucceeded);
  EXPECT_EQ(end_of({done, running}, {20min, 5min}), std::nullopt);
  EXPECT_EQ(end_of({done, running}, {20min, 6min}), End::kTimedOut);
  EXPECT_EQ(judge_group(pair_job(), std::vector{running, ended_with("Error")}, {1min, 1min}).value().why,
            "n2: exit status 3");
  EXPECT_EQ(end_of({ended_with("Error"), running}, {1min, 1min}), End::kFailed);
  EXPECT_EQ(end_of({ended_with("Error"), running_since("03")}, {3min, 1s}), End::kNotRun);
  EXPECT_EQ(end_of({ended_with("StartError"), running}, {1min}), End::kNotRun);
  EXPECT_EQ(end_of({running, state_of("'phase': 'Failed', 'reason': 'UnexpectedAdmissionError'")}, {1s}),
            End::kNotRun);
}

TEST(KubeProbe, WaitsForAnImageButNotForOneThatCannotBeHad) {
  const auto waiting = [](const std::string& reason) {
    return state_of("'phase': 'Pending'", "'waiting': {'reason': '" + reason + "'}");
  };
  EXPECT_EQ(end_of({waiting("ContainerCreating")}, {9min}), std::nullopt);
  EXPECT_EQ(end_of({waiting("ContainerCreating")}, {11min}), End::kNotRun);
  EXPECT_THAT(judge_group(pair_job(), std::vector{waiting("ImagePullBackOff")}, {1s}).value().why,
              HasSubstr("ImagePullBackOff"));
  const auto homeless = state_of("'conditions': [{'type': 'PodScheduled', 'reason': 'Unschedulable'}]");
  EXPECT_EQ(end_of({homeless}, {5s}), std::nullopt);
  EXPECT_EQ(end_of({homeless}, {20s}), End::kNotRun);
  const auto preempted =
      state_of("'phase': 'Failed', 'conditions': [{'type': 'DisruptionTarget', 'status': 'True'}]");
  EXPECT_EQ(end_of({ended_with("Error"), preempted}, {1min, 1min}), End::kGaveWay);
}

}  // namespace
}  // namespace backstay::fleet
