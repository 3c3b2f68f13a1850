#include "base/hosts.h"
#include "placement/fleets.h"
#include "placement/for_schedulers.h"
#include "placement/health_live.h"
#include "topology/reading.h"

namespace backstay::placement {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Place, KeepsAJobUnderAsFewSwitchesAsItCan) {
  EXPECT_EQ(chosen("", "--nodes 4"), "n[01-04]");
  EXPECT_EQ(chosen("", "--nodes 4 --exclude n02"), "n[05-08]");
  EXPECT_EQ(chosen("", "--nodes 8 --exclude n02"), "n[09-16]");
}

TEST(Place, FillsAGapBeforeItBreaksAWholeSwitch) {
  EXPECT_EQ(chosen("", "--nodes 2 --exclude n[05,09,10]"), "n[11-12]");
  EXPECT_EQ(chosen("", "--nodes 4 --exclude n[09-12]"), "n[13-16]");
}

TEST(Place, GivesASensitiveJobTheBlockWhoseSlowestIsFastest) {
  const auto health = sixteen_with("n01,,0.93\nn[05-08],,0.97\nn09,,0.95\nn16,,0.91\n");
  EXPECT_EQ(chosen(health, "--nodes 4"), "n[05-08]");
}

TEST(Place, CrossesTheCoreSoonerThanTakeALaggard) {
  const auto health = sixteen_with("\"n[02-04,06-08,10-12,14-16]\",,0.899\n");
  EXPECT_EQ(chosen(health, "--nodes 4 --level-cost 1000"), "n[01,05,09,13]");
  const Outcome forced = place_on(kSixteen, health, "--nodes 5");
  EXPECT_EQ(forced.status, 0);
  EXPECT_THAT(forced.err, HasSubstr("too few fast nodes are free"));
  EXPECT_THAT(chosen(health, "--nodes 5 --min-speed 0.9"), HasSubstr("12 too slow"));
}

TEST(Place, SteersTolerantAndLowPriorityJobsToTheSlowerNodes) {
  const auto health = sixteen_with("n[09-12],,0.8\n");
  EXPECT_EQ(chosen(health, "--nodes 4 --tolerant"), "n[09-12]");
  EXPECT_EQ(chosen(health, "--nodes 4 --low-priority"), "n[09-12]");
  EXPECT_EQ(chosen(health, "--nodes 4"), "n[01-04]");
}

TEST(Place, CrossesASwitchToAvoidTodaysFaultButNotLastWeeks) {
  EXPECT_EQ(chosen(sixteen_with("n01,,,high\n"), "--nodes 4 --free n[01-05]"), "n[02-05]");
  EXPECT_EQ(chosen(sixteen_with("n01,,,raised\n"), "--nodes 4 --free n[01-05]"), "n[01-04]");
  EXPECT_EQ(chosen(sixteen_with("n01,probation\n"), "--nodes 4"), "n[05-08]");
}

TEST(Place, SteersNoJobToABrokenNode) {
  EXPECT_EQ(chosen(sixteen_with("n01,,0.05\nn09,,0.6\n"), "--nodes 1 --low-priority"), "n09");
}

TEST(Place, PrefersWhatWasMeasuredAndInsistsOnItUnderALimit) {
  const std::string_view health = "host,state,speed\nn[01-12],healthy,\nn[13-16],healthy,1\n";
  EXPECT_EQ(chosen(health, "--nodes 4"), "n[13-16]");
  EXPECT_THAT(chosen(health, "--nodes 5 --min-speed 90%"), HasSubstr("12 not measured"));
}

TEST(Place, TakesAnAllowedStateLastAndSaysSo) {
  const auto health = sixteen_with("n[01-04],busy\n");
  EXPECT_EQ(chosen(health, "--nodes 4 --allow busy"), "n[05-08]");
  EXPECT_THAT(place_on(kSixteen, health, "--nodes 13 --allow busy").out, HasSubstr("take n01 (busy)"));
}

TEST(Place, LeavesABlockForALaggardButNotForAFault) {
  const std::string_view blocks = "BlockName=a Nodes=n[01-04]\nBlockName=b Nodes=n[05-16]\n";
  EXPECT_EQ(chosen(sixteen_with("n01,,,high\n"), "--nodes 4 --free n[01-05]", blocks), "n[01-04]");
  const Outcome split = place_on(blocks, sixteen_with("n01,,0.85\n"), "--nodes 4 --free n[01-05]");
  EXPECT_THAT(split.out, testing::StartsWith("n[02-05]"));
  EXPECT_THAT(split.err, HasSubstr("not within one NVLink domain or block"));
}

TEST(Place, NeverTakesAQuarantinedNode) {
  const auto health = sixteen_with("n01,suspect\nn02,suspect\nn02,Quarantined\n");
  EXPECT_EQ(chosen(health, "--nodes 15 --allow suspect --tolerant"), "n[09-16],n[05-08],n[01,03-04]");
  EXPECT_THAT(chosen(health, "--nodes 16 --allow suspect"), HasSubstr("1 quarantined (n02)"));
  EXPECT_THAT(chosen(health, "--nodes 16 --allow quarantined"), HasSubstr("is never taken"));
}

TEST(Place, SaysWhyNothingFits) {
  const Outcome outcome = place_on(kSixteen, sixteen_with("n[01-03],alloc\nn09,down\n"), "--nodes 13 --json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, IsEmpty());
  EXPECT_THAT(outcome.err, HasSubstr("12 of 16 are free. Left out: 3 busy (n[01-03]), 1 down (n09)"));
  EXPECT_THAT(chosen("", "--nodes 17"), HasSubstr("the topology has only 16"));
  EXPECT_THAT(chosen("", "--nodes 3", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"),
              HasSubstr("4 are free, but no switch joins more than 2"));
}

TEST(Place, SaysWhyItPassedOverTheNearestNodes) {
  const Outcome outcome = place_on(kSixteen, sixteen_with("n02,,0.7\n"), "--nodes 4 --json");
  const Json json = outcome.json();
  EXPECT_THAT(texts(json["nodes"]), ElementsAre("n05", "n06", "n07", "n08"));
  EXPECT_EQ(json["top"].text, "l1");
  EXPECT_THAT(outcome.out, HasSubstr("it would have n[01-04], on switch l0; but n02 runs at 0.70"));
  EXPECT_THAT(texts(json["left_out"].items.at(0)["nodes"]), ElementsAre("n02"));
  EXPECT_THAT(place_on(kSixteen, sixteen_with(""), "--nodes 4").out, Not(HasSubstr("Instead")));
}

TEST(Place, RanksTheFullestSwitchesFirst) {
  EXPECT_EQ(place_on(kSixteen, "", "--nodes 6 --free n[03-08] --format hostfile").out,
            "n05\nn06\nn07\nn08\nn03\nn04\n");
}

TEST(Place, WritesAHostListThatExpandsInRankOrder) {
  const std::vector<std::string> hosts{"n9", "n10", "a1", "n3", "n2", "n4", "n04", "login"};
  EXPECT_EQ(expand_host_list(ordered_host_list(hosts)), hosts);
}

TEST(Place, NamesNodesToSlurmUnderATreeAndExcludesTheRestUnderBlocks) {
  EXPECT_EQ(place_on(kSixteen, "", "--nodes 2 --exclude n01 --format sbatch").out,
            "--nodes=2 --nodelist=n[02-03]\n");
  const std::string_view blocks = "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-8]\nBlockSizes=4,8\n";
  const Outcome whole = place_on(blocks, "", "--nodes 4 --exclude n1 --format sbatch");
  EXPECT_EQ(whole.out, "--nodes=4 --exclude=n[1-4]\n");
  EXPECT_THAT(whole.err, IsEmpty());
  EXPECT_THAT(place_on(blocks, "", "--nodes 4 --exclude n1,n5 --format sbatch").err, HasSubstr("--segment"));
}

TEST(Place, WritesAnAffinityTermForEachNode) {
  const Json json = place_on(kSixteen, "", "--nodes 2 --format affinity").json();
  const Json& terms =
      json["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
  ASSERT_EQ(terms.items.size(), 2);
  EXPECT_THAT(texts(terms.items[1]["matchFields"].items.at(0)["values"]), ElementsAre("n02"));
}

TEST(Place, RefusesWrongArguments) {
  EXPECT_THAT(chosen("", "--nodes 1 --allow suspekt"), HasSubstr("--allow: expected states"));
  EXPECT_THAT(chosen("", "--nodes 0"), HasSubstr("--nodes: expected a whole number"));
  EXPECT_THAT(chosen("", "--nodes 1 --free n[3-1]"), HasSubstr("--free: expected a host list"));
  EXPECT_THAT(chosen("", "--nodes 1 --min-speed 90"), HasSubstr("--min-speed"));
  EXPECT_THAT(chosen("", "--nodes 1 --level-cost nan"), HasSubstr("--level-cost"));
  EXPECT_THAT(place_on(kSixteen, "", "--nodes 1 --format sbatc").err, HasSubstr("did you mean \"sbatch\""));
  EXPECT_THAT(place_on(kSixteen, "", "--nodes 1 --exclude m1").err, HasSubstr("not in the topology: m1"));
}

TEST(Place, JoinsWhatTheControllerAndTheSchedulerSay) {
  const auto topology = topology::parse_topology("SwitchName=s Nodes=n[1-7]", "t").value();
  FleetHealth health = health_of(topology);
  const auto nodes = parse_json(R"({"nodes": [
      {"name": "n1.example.org", "state": "quarantined", "busy": false, "speed": 1, "risk": "high"},
      {"name": "n2", "state": "healthy", "busy": true, "speed": null, "risk": "low"},
      {"name": "n3", "state": "healthy", "busy": false, "speed": 1, "risk": "high"},
      {"name": "n4", "state": "healthy", "busy": false, "speed": 0.97, "risk": "low"}]})");
  ASSERT_TRUE(add_controller_health(nodes.value(), topology, health));
  const std::vector<fleet::SeenNode> seen{
      {"n1"}, {"n2"}, {"n3"}, {"n4"}, {.name = "n5", .others_hold = "fan"}, {.name = "n6", .up = false}};
  ASSERT_TRUE(add_scheduler_states(seen, topology, health));
  EXPECT_THAT(place(topology, health, {.nodes = 1}).value().hosts(), ElementsAre("n4"));
  EXPECT_THAT(place(topology, health, {.nodes = 3}).error().message,
              AllOf(HasSubstr("quarantined (n1)"), HasSubstr("busy (n2)"), HasSubstr("drained (n5)"),
                    HasSubstr("down (n6)"), HasSubstr("foreign (n7)")));
  EXPECT_FALSE(add_controller_health(parse_json(R"({"nodes": [{"name": "m"}]})").value(), topology, health));
}

TEST(Place, LeavesOutKubernetesNodesThatNoTrainingJobCanHave) {
  const std::string_view nodes = R"({"items": [
      {"metadata": {"name": "cp"}, "spec": {"taints": [{"key": "node-role.kubernetes.io/control-plane"}]}},
      {"metadata": {"name": "cpu"}, "status": {"allocatable": {"cpu": "64", "nvidia.com/gpu": "0"}}},
      {"metadata": {"name": "held"}, "spec": {"unschedulable": true, "taints": [{"key": "backstay/hold"}]}},
      {"metadata": {"name": "seven"}, "status": {"allocatable": {"nvidia.com/gpu": "7"}}},
      {"metadata": {"name": "sound"}, "status": {"allocatable": {"nvidia.com/gpu": "8"}},
       "spec": {"taints": [{"key": "nvidia.com/gpu"}]}}]})";
  EXPECT_EQ(chosen("", "--nodes 1", nodes), "sound");
  EXPECT_EQ(chosen("", "--nodes 2 --allow without-gpus,cordoned", nodes), "cpu,sound");
  EXPECT_THAT(chosen("", "--nodes 2", nodes),
              AllOf(HasSubstr("control-plane (cp)"), HasSubstr("quarantined (held)"),
                    HasSubstr("short-of-gpus (seven)")));
}

TEST(Place, ReadsAThousandGpusAsKubernetesWritesIt) {
  const std::string_view nodes = R"({"items": [
      {"metadata": {"name": "short"}, "status": {"allocatable": {"nvidia.com/gpu": "875"}}},
      {"metadata": {"name": "whole"}, "status": {"allocatable": {"nvidia.com/gpu": "1k"}}}]})";
  EXPECT_EQ(chosen("", "--nodes 1", nodes), "whole");
}

TEST(Place, AvoidsTheManagerAndTheHostsThatLackARailInARealFabric) {
  SKIP_WITHOUT_CORPUS();
  const auto fabric = read_file(corpus("cluster/topology/ibnetdiscover-ndr-dgx.out")).value();
  EXPECT_THAT(chosen("", "--nodes 100", fabric),
              AllOf(HasSubstr("dgx"), Not(HasSubstr("UFM")), Not(HasSubstr("a05"))));
}

TEST(Place, PlacesOnEveryPublicTopology) {
  SKIP_WITHOUT_CORPUS();
  for (const auto* name :
       {"topograph-block.conf", "topograph-tree.conf", "nstda-tara.conf", "ibnetdiscover-ndr-dgx.out"}) {
    const auto path = corpus("cluster/topology/") + name;
    const Json json = run({place_command()}, {"place", "--topology", path, "--nodes", "4", "--json"}).json();
    EXPECT_EQ(json["nodes"].items.size(), 4) << name;
    EXPECT_EQ(json["leaves"].text, "1") << name;
  }
}

}  // namespace
}  // namespace backstay::placement
