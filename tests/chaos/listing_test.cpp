#include "chaos/listing.h"

#include <filesystem>

#include "chaos/gpu_reader.h"
#include "chaos/holding.h"
#include "cli/chaos_list.h"

namespace backstay::chaos {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<FaultKind>& made_up_kinds() {
  static const std::vector<FaultKind> kinds{
      {.name = "numa.easy"},
      {.name = "tea.spill",
       .nature = FaultKind::Nature::kSynthetic,
       .caveat = "Nothing gets wet.",
       .parameters = {{.name = "cup", .help = "Which", .otherwise = "red", .choices = {"red", "blue"}}},
       .obstacle = [] { return std::string("needs a kettle"); }},
      {.name = "tea.stir", .scope = FaultKind::Scope::kOwnCheck}};
  return kinds;
}

TEST(ChaosListing, GivesEachReasonWhyThisMachineCannot) {
  const Holding node;
  const auto listed = list_kinds(made_up_kinds(), "").value();
  EXPECT_THAT(listed.at(0).obstacles, IsEmpty());
  EXPECT_THAT(listed.at(1).obstacles, ElementsAre("needs a kettle", "this node has not opted in"));
  EXPECT_THAT(listed.at(2).obstacles, IsEmpty());
  Page page({.columns = 500});
  show_kinds(page, listed);
  EXPECT_THAT(page.text(),
              AllOf(HasSubstr("can do 2 of 3 kinds"), HasSubstr("tea.spill  synthetic  no: needs a kettle"),
                    HasSubstr("add a line \"tea.spill\"")));
}

TEST(ChaosListing, TakesAKindOrAStrategy) {
  const Holding node;
  EXPECT_EQ(list_kinds(made_up_kinds(), "tea").value().size(), 2);
  Page page({});
  show_kind(page, list_kinds(made_up_kinds(), "tea.spill").value().at(0));
  EXPECT_THAT(page.text(),
              AllOf(HasSubstr("Nothing gets wet."), HasSubstr("cup        red|blue  red      Which")));
  EXPECT_THAT(list_kinds(made_up_kinds(), "tea.spil").error().message,
              HasSubstr("did you mean \"tea.spill\"?"));
}

TEST(ChaosListing, ANodeCanBeFailedOnlyWhereSlurmIsSetUp) {
  Holding node;
  for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST"}) node.set(name, "");
  for (const char* name : {"HOME", "PATH"}) node.set(name, node.scratch.path());
  std::filesystem::permissions(node.scratch.write("scontrol", ""), std::filesystem::perms::owner_all);
  const auto obstacles = [] { return list_kinds(all_kinds(), "workload.fail-node").value().at(0).obstacles; };
  node.set("SLURM_CONF", node.scratch.path("slurm.conf"));
  EXPECT_THAT(obstacles(), ElementsAre("needs a slurm.conf, or a kubeconfig"));
  node.scratch.write("slurm.conf", "");
  EXPECT_THAT(obstacles(), IsEmpty());
}

TEST(ChaosListing, NcclNeedsAGpu) {
  if (lacking_nvml().empty()) GTEST_SKIP() << "this machine has an NVIDIA driver";
  EXPECT_THAT(list_kinds(all_kinds(), "nccl.timeout").value().at(0).obstacles,
              ElementsAre(HasSubstr("needs an NVIDIA GPU")));
}

TEST(ChaosListing, EveryRealKindSaysWhatItIs) {
  const Holding node;
  const Json json = run({chaos_list_command()}, {"list", "--json"}).json();
  ASSERT_EQ(json["kinds"].items.size(), all_kinds().size());
  for (const Json& kind : json["kinds"].items) {
    EXPECT_NE(kind["summary"].text, "") << kind["kind"].text;
    for (const Json& parameter : kind["parameters"].items)
      EXPECT_NE(parameter["help"].text, "") << kind["kind"].text;
  }
}

}  // namespace
}  // namespace backstay::chaos
