#include "placement/fleets.h"

namespace backstay::placement {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::string_view kFour = "SwitchName=s Nodes=n[1-4]\n";

std::string best_of_four(std::string_view health, std::string_view flags = "--nodes 1") {
  return chosen(health, flags, kFour);
}

TEST(HealthTable, IsReadAsPeopleSaveIt) {
  for (
      const std::string_view text : {
          "\xEF\xBB\xBFHost;State;Speed\r\nn1;QUARANTINED;1,1\r\nn2;healthy;0,85\r\nn3;healthy;1,000\r\nn4;"
          "OK;0,95\r\n",
          "speed,node,status\n\"1,1\",N1.example.org,quarantined\n\"0,85\",n2,idle\n1,n3,idle\n\"0,95\",n4,"
          "idle\n",
          "Hostname\tHealth\tSpeed (%)\nn1\tquarantined\t110\nn2\tok\t85\nn3\tok\t100\nn4\tok\t95,5 %\n",
          "NODELIST STATE speed\nn1 drain 1.1\nn2 idle 85%\nn3 idle 1e0\nn4 idle .95\n",
          "unit,quarantined,speed\nn1,yes,1.1\nn2,no,0.85\nn3,FALSE,1\nn4,,0.95\n",
          R"([{"name": "n1", "state": "unknown", "speed": 1.1}, {"name": "n2", "state": "healthy", "speed": 0.85},
               {"name": "n3", "state": "healthy", "speed": 1}, {"name": "n4", "state": "healthy", "speed": 0.95}])",
      }) {
    EXPECT_EQ(best_of_four(text), "n3") << text;
  }
}

TEST(HealthTable, HeedsAQuarantineHoweverItIsWritten) {
  for (
      const std::string_view text : {
          "host,gpu,gpu_state\nn[1-2],0,quarantined\nn[3-4],0,ok\n",
          "host,state,is_quarantined\nn[1-2],healthy,yes\nn[3-4],healthy,no\n",
          "host,healthy,busy\nn[1-2],false,no\nn[3-4],true,no\n",
          "host,verdict,speed\nn[1-2],Quarantined,1\nn[3-4],fine,1\n",
          "host,state\nn1 n2,quarantined\nn[1-4],healthy\n",
          "host,state\nn1; n[2-2],quarantined\nn[1-4],healthy\nn4,healthy\n",
          R"([{"host": "n[1-2]", "health": {"state": "quarantined"}}, {"host": "n3", "health": {"state": "ok"}}])",
      }) {
    EXPECT_EQ(best_of_four(text, "--nodes 2"), "n[3-4]") << text;
  }
}

TEST(HealthTable, IsRefusedIfARowAboutANodeWouldBeSkipped) {
  EXPECT_THAT(best_of_four("host,state,speed\nn[1-4],healthy,1\nn1 quarantined\n"),
              HasSubstr("health.csv:3: "));
  EXPECT_THAT(
      best_of_four("host,state\nn1,quarantined\nhost,state,speed\nn1,ok,1\nn2,ok,1\nn3,ok,1\nn4,ok,1\n"),
      HasSubstr("health.csv:2: \"n1\" names a node"));
}

TEST(HealthTable, RejoinsADecimalCommaThatWasNotQuoted) {
  EXPECT_EQ(best_of_four("host,state,speed\nn1,ok,0,55\nn2,ok,0,93\nn3,ok,0,97\nn4,ok,0,95\n"), "n3");
  EXPECT_EQ(best_of_four("host,speed,state\nn1,1,ok\nn2,1,ok\nn3,1,05,ok\nn4,1,ok\n"), "n3");
  EXPECT_EQ(best_of_four("host,speed,state\nn1,0,99,down\nn2,0,91,ok\nn3,0,95,ok\nn4,1,down\n"), "n3");
  EXPECT_THAT(best_of_four("host,speed,speed_a\nn1,1,1\nn2,1,1,05\n"),
              HasSubstr("health.csv:3: it has more cells"));
}

TEST(HealthTable, IgnoresOtherSpeedsAndWarnsOfASlip) {
  EXPECT_EQ(best_of_four("host,speed,speed_source,mem_speed\nn[1-4],1,probe,3200\nn1,0.8,probe,3200\n"),
            "n2");
  EXPECT_THAT(place_on(kFour, "host,state,sped\nn1,ok,0.5\n", "--nodes 1").err,
              HasSubstr("\"sped\" is ignored"));
}

TEST(HealthTable, MatchesNamesWithMoreOrLessOfTheirDomain) {
  const std::string_view dotted = "SwitchName=s Nodes=gpu.a.dc,gpu.b.dc,gpu.c.dc,cpu.a.dc\n";
  EXPECT_EQ(chosen("host,state\nGPU.a.dc.example.org,down\ngpu.b,down\ncpu,down\n", "--nodes 1", dotted),
            "gpu.c.dc");
}

TEST(HealthTable, NamesTheRowOfAValueThatItCannotRead) {
  EXPECT_THAT(best_of_four("host,speed\nn1,1\nn2,fast\n"),
              HasSubstr("health.csv:3: \"fast\" in column \"speed\""));
  EXPECT_THAT(best_of_four("host,speed\nn1,98\n"), HasSubstr("such as 0.95 or 95%"));
  EXPECT_THAT(best_of_four("host,speed\nn1,-1\n"), HasSubstr("health.csv:2:"));
  EXPECT_THAT(best_of_four("host,speed\nn1,inf\n"), HasSubstr("health.csv:2:"));
  EXPECT_THAT(best_of_four("host,risk\nn1,some\n"), HasSubstr("low, raised or high"));
  EXPECT_THAT(best_of_four("host,state\nn1,ok\nn[1-99999999],down\n"), HasSubstr("health.csv:3:"));
  EXPECT_THAT(best_of_four("host,state\nn1,ok\n,down\n"), HasSubstr("health.csv:3: the row names no host"));
}

TEST(HealthTable, IsRefusedIfItCouldKeepNothingOut) {
  EXPECT_THAT(best_of_four("host,state\nn001,quarantined\nn[2-4],ok\n"),
              HasSubstr("it has n001 where the topology has n1"));
  EXPECT_EQ(best_of_four("host,state\nn10,quarantined\nn1,ok\n"), "n1");
  EXPECT_THAT(best_of_four("host,state\nm1,quarantined\n"),
              HasSubstr("none of its hosts (m1) is in the topology"));
  EXPECT_THAT(best_of_four("host,rack\nn1,a\n"), HasSubstr("expected columns"));
  EXPECT_THAT(place_on(kFour, "host,stat,speed\nn1,quarantined,1\n", "--nodes 1").err,
              HasSubstr("no column is headed \"state\""));
}

TEST(HealthTable, TakesAnUnknownWordForUnfit) {
  const Outcome outcome = place_on(kFour, "host,state\nn1,helthy\nn2,idle*\nn[3-4],healthy\n", "--nodes 3");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("\"helthy\" is no state"), HasSubstr("2 of 4 are free")));
}

TEST(HealthTable, PrefersListedNodesAndWarnsOfTheOthers) {
  EXPECT_EQ(best_of_four("host,state,speed\nn1,,\nn3,healthy,0.97\n"), "n3");
  const Outcome outcome =
      place_on(kFour, "host,state,speed\nn1,healthy,0.7\n", "--nodes 3 --format hostlist");
  EXPECT_EQ(outcome.out, "n[2-4]\n");
  EXPECT_THAT(outcome.err, HasSubstr("the state of n[2-4] is not known"));
}

TEST(HealthTable, GivesANodeTheSpeedOfItsSlowestGpu) {
  EXPECT_EQ(best_of_four("host,gpu,speed\nn[1-4],0,1\nn1,1,0.8\nn2,1,0.95\nn3,1,0.99\nn4,GPU1,0.9\n"), "n3");
  EXPECT_EQ(best_of_four("host,gpu,speed\nn1,H100,0.95\nn[2-4],H100,0.99\n"), "n2");
}

TEST(HealthTable, HasSpeedsForEachClassInColumnsOrRows) {
  for (const std::string_view text :
       {"host,speed_ResNet,Speed (bert)\nn1,1,0.92\nn2,0.8,1\nn3,0.96,0.96\nn4,0.9,\n",
        "host,class,speed\nn1,resnet,1\nn1,bert,0.92\nn2,resnet,0.8\nn2,BERT,1\nn3,,0.96\nn4,resnet,0.9\n"}) {
    EXPECT_EQ(best_of_four(text, "--nodes 1 --class resnet"), "n1");
    EXPECT_EQ(best_of_four(text, "--nodes 1 --class bert"), "n2");
    EXPECT_EQ(best_of_four(text), "n3");
    EXPECT_THAT(best_of_four(text, "--nodes 1 --class berd"), HasSubstr("did you mean \"bert\""));
  }
}

TEST(HealthTable, WeighsAFaultByItsAge) {
  const std::string_view health =
      "host,last_fault\nn1,3h\nn2,2d\nn3,2020-01-01T00:00:00Z\nn4,2200-01-01T00:00:00Z\n";
  EXPECT_EQ(best_of_four(health), "n3");
  EXPECT_EQ(best_of_four(health, "--nodes 2"), "n[2-3]");
  EXPECT_EQ(best_of_four("host,recent_faults\nn1,2\nn2,1\nn3,5\nn4,0\n", "--nodes 2"), "n[2,4]");
}

}  // namespace
}  // namespace backstay::placement
