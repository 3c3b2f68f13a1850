#include "cli/node.h"

#include "base/hosts.h"
#include "controller/api.h"
#include "controller/api_fixture.h"

namespace backstay::fleet {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> hosts(std::string_view list) { return expand_host_list(list).value(); }

class NodeCommand : public testing::Test {
 protected:
  backstay::Outcome node(std::vector<std::string> words) {
    const auto server = serve_api("127.0.0.1:0", std::nullopt, *engine, engine->store).value();
    words.insert(words.begin(), "node");
    words.insert(words.end(), {"--controller", "http://" + server.address()});
    return run({node_command()}, words);
  }

  std::optional<PlainEngine> engine{PlainEngine::policy()};
};

TEST_F(NodeCommand, ListsTroubleFirstAndFoldsTheRest) {
  engine->tell(hosts("n[01-20]"));
  engine->tell({"n03", "n04"}, {gpu_off_bus("gone \x1b[2J")});
  engine->apply("n09", AgentLost{});
  const std::string out = node({"list"}).out;
  EXPECT_THAT(
      out,
      StartsWith(
          "Enforcing with no scheduler: 18 of 20 nodes in service, 2 out for faults (limit 3), 2 short"));
  EXPECT_THAT(out, ContainsRegex("\n\nn\\[03-04\\]  quarantined for up to [0-9ms ]+ \\(2 nodes\\)\n"
                                 "  Reason     gpu.lost 0000:9b:00: gone .*\n"
                                 "  Waits for  a process to let go of its GPUs\n\n"
                                 "n09  unknown\n"
                                 "  Agent      has fallen silent\n\n"
                                 "  healthy    n\\[01-02,05-08,10-20\\] \\(17\\)\n$"));
  EXPECT_THAT(out, Not(HasSubstr("\x1b")));
}

TEST_F(NodeCommand, FitsAStormOnAScreenAndTellsOfTheControllersOwnTrouble) {
  for (const std::string& name : hosts("n[001-030]")) engine->tell({name}, {gpu_off_bus("serial " + name)});
  engine->vitals.scheduler = "slurm";
  engine->vitals.scheduler_error = "scontrol timed out";
  engine->vitals.store_error = "the disk is full";
  const std::string out = node({"list"}).out;
  EXPECT_THAT(out, AllOf(HasSubstr("breaker has stopped"), HasSubstr("1 open incident"),
                         HasSubstr("scontrol timed out"), HasSubstr("the disk is full"),
                         HasSubstr("faulty (21 more; --all")));
  EXPECT_LT(std::ranges::count(out, '\n'), 50) << out;
  EXPECT_THAT(node({"list", "--all"}).out, HasSubstr("serial n005"));
  EXPECT_THAT(node({"incidents"}).out, AllOf(StartsWith("Incident 1  storm, open for"), HasSubstr("To do")));
  EXPECT_THAT(node({"resume"}).out, StartsWith("The breaker is closed"));
  EXPECT_THAT(node({"incidents", "--all"}).out, HasSubstr("Incident 1  storm, closed"));
}

TEST_F(NodeCommand, GivesPlacementOnlyFitNodesAsHealthy) {
  engine->tell(hosts("n[8-12]"));
  engine->apply("n8", Probed{{.name = "n8", .status = Status::kHealthy, .speed = 0.97}});
  engine->apply("n9", AgentLost{});
  engine->tell({"n10"}, {gpu_off_bus()});
  EXPECT_THAT(node({"maintenance", "n11", "--for", "2h"}).out, StartsWith("Suspended action on n11 until 2"));
  EXPECT_EQ(node({"list", "--csv"}).out,
            "host,state,speed,busy,risk\nn8,healthy,0.970,true,low\nn9,unknown,,false,low\n"
            "n10,quarantined,,true,high\nn11,maintenance,,true,low\nn12,healthy,,true,low\n");
  EXPECT_EQ(node({"maintenance", "n11", "--end"}).status, 0);
  EXPECT_EQ(node({"list", "n[10-11]", "--only", "healthy", "--csv"}).out,
            "host,state,speed,busy,risk\nn11,healthy,,true,low\n");
  EXPECT_THAT(node({"show", "n8"}).out, AllOf(HasSubstr(" ago; fast\n"), HasSubstr("Risk       low\n")));
  EXPECT_THAT(node({"show", "n10"}).out, HasSubstr("Risk       high; it has a fault"));
  EXPECT_EQ(node({"release", "n10"}).status, 0);
  EXPECT_THAT(node({"show", "n10"}).out, HasSubstr("Risk       high; its last fault ended "));
  EXPECT_EQ(node({"release", "n10"}).out,
            "Released n10.\nCleared the risk of n10, which backstay had not taken out.\n");
  EXPECT_THAT(node({"release", "n10"}).out, StartsWith("Nothing changed for n10"));
}

TEST_F(NodeCommand, NamesReleasedNodesThatTheSchedulerStillHolds) {
  FleetState state;
  for (const std::string& name : hosts("n[1-3]")) state.nodes[name] = {.name = name};
  state.nodes["n1"].seen.emplace();
  state.nodes["n2"].seen.emplace().hold = Hold::kOut;
  engine.emplace(PlainEngine::policy(), state);
  EXPECT_THAT(node({"list"}).out, HasSubstr("still held in the scheduler: n2."));
}

TEST_F(NodeCommand, JoinsPagesAndFiltersByLabel) {
  FleetState state;
  for (const std::string& name : hosts("n[1-2001]")) state.nodes[name] = {.name = name};
  engine.emplace(PlainEngine::policy(), state);
  engine->tell({"n5"}, {}, {{"room", "a&b"}});
  EXPECT_EQ(std::ranges::count(node({"list", "--csv"}).out, '\n'), 2002);
  const Json listed = node({"list", "--label", "room=a&b", "--json"}).json();
  EXPECT_EQ(listed["schema"].text, "backstay.nodes/1");
  ASSERT_EQ(listed["nodes"].items.size(), 1);
  EXPECT_EQ(listed["nodes"].items[0]["name"].text, "n5");
}

TEST_F(NodeCommand, ShowsEvidenceAndHistoryAndFetchesTheBundle) {
  Finding fault = gpu_off_bus("2 + 2 gave 5");
  fault.glyph = "gpu.wrong_result";
  engine->apply("n1", Reported{{.stream = "s", .sequence = 1, .status = Status::kFailed, .faults = {fault}}});
  const std::string bytes("\x1f\x8b\0\xff", 4);
  const std::string path = engine->scratch.write("n1.tar.gz", bytes);
  engine->apply("n1", TaskEnded{.task = Task::kBundle, .succeeded = true, .result = path});
  EXPECT_THAT(node({"show", "n1"}).out,
              AllOf(StartsWith("n1  needs-human for "),
                    HasSubstr("Evidence   gpu.lost 0000:9b:00 failed: 2 + 2 gave 5 [gpu.wrong_result]\n"),
                    HasSubstr("To do      Reseat it."), HasSubstr("Bundle     " + path),
                    HasSubstr("quarantined > needs-human"), Not(HasSubstr("Faults now"))));
  const std::vector<std::string> save{"show", "n1", "--bundle", engine->scratch.path("copy")};
  EXPECT_THAT(node(save).out, StartsWith("Saved the bundle of n1 as "));
  EXPECT_THAT(node(save).err, HasSubstr("is there already"));
  EXPECT_EQ(read_file(engine->scratch.path("copy")).value(), bytes);
  EXPECT_EQ(node({"show", "n1", "--bundle", engine->scratch.path("other"), "--json"}).json()["schema"].text,
            "backstay.saved-bundle/1");
}

TEST_F(NodeCommand, OrdersAllOfAHostListOrNone) {
  engine->tell(hosts("n[1-4]"));
  const auto refused = node({"quarantine", "n[3-5]"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("no node \"n5\""));
  EXPECT_EQ(node({"quarantine", "n[1-2]", "n4", "--reason", "a leak", "--evict"}).out,
            "Quarantined n[1-2,4]; running work is being moved.\n");
  EXPECT_THAT(node({"show", "n4", "--json"}).json()["reason"].text, HasSubstr(": a leak"));
  EXPECT_EQ(node({"release", "n1"}).out, "Released n1.\n");
  EXPECT_EQ(node({"retest", "n2"}).out, "Asked for a retest of n2.\n");
  EXPECT_EQ(node({"forget", "n4"}).out, "Forgot n4.\n");
  EXPECT_EQ(node({"list", "--csv"}).out,
            "host,state,speed,busy,risk\nn1,healthy,,true,low\nn2,retest,,true,low\nn3,healthy,,true,low\n");
  EXPECT_THAT(node({"list", "n[3-5]"}).err, HasSubstr("has no node n[4-5]"));
  EXPECT_THAT(node({"release", "n[1-"}).err, HasSubstr("host list"));
}

TEST_F(NodeCommand, SaysThatAnAdvisorChangesNothing) {
  engine.emplace(PlainEngine::policy(false));
  engine->tell({"n1"});
  EXPECT_THAT(node({"quarantine", "n1"}).out, HasSubstr("nothing will be changed in the scheduler"));
  EXPECT_THAT(node({"quarantine", "n1", "--json"}).err,
              HasSubstr("nothing will be changed in the scheduler"));
  EXPECT_THAT(node({"list"}).out, StartsWith("Advising only"));
  EXPECT_THAT(node({"show", "n1"}).out, HasSubstr("only advises"));
}

TEST_F(NodeCommand, TellsOfNamesThatDoNotMatchAndOfAnUnreadableInventory) {
  engine->tell({"n3", "n04"});
  for (const std::string name : {"n3", "n4"}) engine->apply(name, Seen{SeenNode{.name = name}});
  EXPECT_THAT(node({"list"}).out, Not(HasSubstr("unknown to the scheduler")));
  engine->vitals.last_look = wall_clock();
  engine->vitals.inventory_error = "gone";
  EXPECT_THAT(node({"list"}).out,
              HasSubstr("1 agent is unknown to the scheduler: n04\n1 node has no agent: n4\n"
                        "The inventory cannot be read, so labels stay as they were: gone\n"));
}

TEST_F(NodeCommand, SaysWhatAnOrderWaivedLeftOutOrDidNotChange) {
  engine->tell({"n1"});
  engine->tell({"n2"}, {gpu_off_bus()});
  engine->apply("n2", Seen{SeenNode{.name = "n2", .others_hold = "cabling"}});
  EXPECT_THAT(node({"release", "n2"}).out, AllOf(HasSubstr("Waived on n2: gpu.lost 0000:9b:00"),
                                                 ContainsRegex("n2 is not back in service yet; .*cabling")));
  EXPECT_EQ(node({"release", "n1"}).out, "Nothing changed for n1, which backstay had not taken out.\n");
  EXPECT_THAT(node({"maintenance", "n1", "--end"}).out, StartsWith("Nothing changed for n1"));
  EXPECT_THAT(node({"maintenance", "n1", "--for", "2"}).err, HasSubstr("has no unit"));
  EXPECT_EQ(node({"maintenance", "n1"}).status, 0);
  EXPECT_EQ(node({"maintenance", "n1", "--end"}).out, "Ended the maintenance of n1.\n");
}

TEST_F(NodeCommand, TakesAnySpellingOfANodeAndHelpsWithSlips) {
  engine->tell({"n1", "gpu010"}, {gpu_off_bus()});
  for (const std::string name : {"N1", "n1.cluster"}) {
    EXPECT_THAT(node({"show", name}).out, AllOf(StartsWith("n1  "), HasSubstr("> quarantined")));
    EXPECT_THAT(node({"list", name, "--csv"}).out, HasSubstr("\nn1,"));
  }
  EXPECT_THAT(node({"show", "gpu10"}).err, HasSubstr(R"(did you mean "gpu010"?)"));
  EXPECT_THAT(node({"show", "n2"}).err, Not(HasSubstr("did you mean")));
  EXPECT_THAT(node({"--controller", "URL", "list"}).err, HasSubstr("put options after 'backstay node list'"));
}

}  // namespace
}  // namespace backstay::fleet
