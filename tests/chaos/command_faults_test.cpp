#include "chaos/workload_jobs.h"
#include "os/file_status.h"

namespace backstay::chaos {
namespace {

Fault touching_command(const std::string& file, std::vector<std::vector<std::string>> more = {}) {
  more.insert(more.begin(), {{"apply", "touch", file}, {"undo", "rm", "-f", file}});
  return fault_of("command", more);
}

TEST(CommandFault, AppliesCountsAndUndoes) {
  Holding node;
  const std::string file = node.scratch.path("harm");
  const Fault fault =
      touching_command(file, {{"hits", "sh", "-c", R"(test -e "$0" && echo 12 || echo 5)", file}});
  ASSERT_EQ(refusal_of(node.inject(fault)), "");
  EXPECT_TRUE(path_exists(file));
  EXPECT_EQ(hits_in(node.end()), 7);
  EXPECT_FALSE(path_exists(file));
}

TEST(CommandFault, HasNoHitsUnlessACommandPrintsACount) {
  Holding node;
  ASSERT_EQ(refusal_of(node.inject(touching_command(node.scratch.path("harm")))), "");
  EXPECT_THAT(detail_in(node.end()), testing::HasSubstr("no hits command"));
}

TEST(CommandFault, HasNoHitsUnlessTheCountRises) {
  for (const std::string during : {"7", "2"}) {
    Holding node;
    const std::string file = node.scratch.path("harm");
    ASSERT_TRUE(node.inject(touching_command(
        file, {{"hits", "sh", "-c", R"(test -e "$0" && echo $1 || echo 7)", file, during}})));
    const FaultStatus status = node.end();
    EXPECT_EQ(hits_in(status), 0);
    EXPECT_EQ(detail_in(status), "The count was 7 before the fault, and " + during + " in it.");
  }
}

TEST(CommandFault, DoesNotCountARiseBetweenTheLookAndTheFault) {
  Holding node;
  const Fault fault =
      touching_command(node.scratch.path("harm"), {{"hits", "cat", node.scratch.write("count", "1")}});
  const auto injector = make_injector(new_run_id(), fault, {}, {});
  ASSERT_TRUE(injector->prepare());
  node.scratch.write("count", "9");
  ASSERT_TRUE(injector->inject([] { return false; }));
  EXPECT_EQ(hits_in(injector->end()), 0);
}

TEST(CommandFault, DoesNoHarmIfItsCountCannotBeRead) {
  Holding node;
  const std::string file = node.scratch.path("harm");
  EXPECT_THAT(refusal_of(node.inject(touching_command(file, {{"hits", "echo", "many"}}))),
              testing::HasSubstr("expected a count, found \"many\""));
  EXPECT_THAT(refusal_of(node.inject(touching_command(file, {{"hits", "cat", file}}))),
              testing::HasSubstr("must print a count before the fault too"));
  EXPECT_FALSE(path_exists(file));
}

TEST(CommandFault, DoesNoHarmIfItsUndoCannotRun) {
  Holding node;
  const std::string file = node.scratch.path("harm");
  EXPECT_THAT(refusal_of(node.inject(touching_command(file, {{"undo", "no-such-program"}}))),
              testing::HasSubstr("undo: cannot run"));
  EXPECT_FALSE(path_exists(file));
}

TEST(CommandFault, UndoesWhatFailedHalfWay) {
  Holding node;
  const std::string file = node.scratch.path("harm");
  EXPECT_FALSE(node.inject(touching_command(file, {{"apply", "sh", "-c", R"(touch "$0"; exit 3)", file}})));
  node.end();
  EXPECT_FALSE(path_exists(file));
}

TEST(CommandFault, EndsAndIsUndoneWhenTheRunnerDies) {
  Holding node;
  const std::string file = node.scratch.path("harm");
  Companion holder = Holding::inject_unattended(touching_command(
      file, {{"apply", "sh", "-c", R"(printf $$ >"$0"; exec sleep 600)", file}, {"background", "true"}}));
  ASSERT_TRUE(eventually([&] { return !read_file(file).value_or("").empty(); }));
  const std::string program = "/proc/" + read_file(file).value() + "/cmdline";
  lose_runner(holder);
  EXPECT_TRUE(eventually([&] { return !path_exists(file); }));
  EXPECT_EQ(read_file(program).value_or(""), "");
}

}  // namespace
}  // namespace backstay::chaos
