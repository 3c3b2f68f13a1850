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
  ASSERT_EQ(refusal_of(node.inject(touching_command(file, {{"hits", "echo", "7"}}))), "");
  EXPECT_TRUE(path_exists(file));
  EXPECT_EQ(hits_in(node.end()), 7);
  EXPECT_FALSE(path_exists(file));
}

TEST(CommandFault, HasNoHitsUnlessACommandPrintsACount) {
  Holding node;
  ASSERT_EQ(refusal_of(node.inject(touching_command(node.scratch.path("harm")))), "");
  EXPECT_THAT(detail_in(node.end()), testing::HasSubstr("no hits command"));
  EXPECT_THAT(refusal_of(find_kind("command")->hits(fault_of("command", {{"hits", "echo", "many"}}), {})),
              testing::HasSubstr("expected a count, found \"many\""));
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
