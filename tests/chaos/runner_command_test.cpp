#include <filesystem>
#include <thread>

#include "chaos/holding.h"
#include "chaos/recovery.h"
#include "cli/chaos.h"
#include "os/file_status.h"
#include "os/process_table.h"

namespace backstay::chaos {
namespace {

using testing::HasSubstr;

// The fault is a file: while it is there, the measure is 0.
std::string write_flag_experiment(Holding& node, std::string_view expected) {
  node.set("TMPDIR", node.scratch.path());
  node.scratch.write("site/pace.sh", "test -e \"$1\"/flag && echo 0 || echo 9");
  return node.scratch.write("site/flag.yaml", fmt::format(R"(
steady_state: {{command: [sh, pace.sh, "${{work}}"], at_least: 5, every: 50ms, hold: 100ms}}
fault:
  kind: command
  node: localhost
  duration: 200ms
  apply: [sh, -c, "touch ${{work}}/flag; echo ${{work}} >>{0}"]
  undo: [rm, -f, "${{work}}/flag"]
  hits: [sh, -c, "ls ${{work}} | grep -cx flag || true"]
expect: [{{link: detected, within: 60s, {1}}}, {{link: recovered, within: 60s}}]
safety: {{blast_radius: {{nodes: 1, processes: 0, gpus: 0}}, max_duration: 1m, max_temperature: none, max_power: none, abort: []}}
placement: {{unchanged: true, command: [echo, n1]}}
)",
                                                          node.scratch.path("site/log"), expected));
}

TEST(ChaosRunCommand, RunsFromTheExperimentsFolderAndRemovesItsOwn) {
  Holding node;
  const std::string before = real_path(".");
  const auto ran =
      run({chaos_command()}, {"chaos", "run", write_flag_experiment(node, "log: log, matches: chaos")});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("detected after"));
  const std::string work = read_file(node.scratch.path("site/log")).value();
  EXPECT_FALSE(path_exists(work.substr(0, work.size() - 1)));
  EXPECT_EQ(real_path("."), before);
}

TEST(ChaosRunCommand, LeavesNoFolderAndNoEarlierPassWhenItIsKilled) {
  Holding node;
  const std::string file = write_flag_experiment(node, "command: ['false']");
  const std::string junit = node.scratch.write("old.xml", "<testsuites errors=\"0\"/>");
  const auto runner = Companion::start(
      {.arguments = {own_programs_folder() + "/backstay", "chaos", "run", file, "--junit", junit}},
      "/dev/null");
  std::string work;
  ASSERT_TRUE(eventually([&] {
    work = read_file(node.scratch.path("site/log")).value_or("");
    return work.ends_with('\n');
  }));
  work.pop_back();
  ASSERT_TRUE(path_exists(work));
  ASSERT_TRUE(send_signal(runner.value().pid(), "KILL"));
  EXPECT_TRUE(eventually([&] { return !path_exists(work) && recover_all().empty(); }));
  EXPECT_THAT(read_file(junit).value(), HasSubstr("errors=\"1\""));
}

// A killed runner's guardian looks for the fault's folder just as the holder makes it.
TEST(ChaosRunCommand, TakesNoFolderThatIsJustAppearingForAFailedUndo) {
  const Holding node;
  for (int i = 0; i < 300; ++i) {
    const std::string folder = node.scratch.path(std::to_string(i));
    const std::jthread holder([&] { std::filesystem::create_directory(folder); });
    for (int look = 0; look < 50; ++look) ASSERT_THAT(recover_fault(folder).left_behind, testing::IsEmpty());
  }
}

TEST(ChaosRunCommand, NeitherAPlanNorARefusedRunInjects) {
  Holding node;
  const std::string file = write_flag_experiment(node, "command: ['true']");
  const auto files = list_files(node.scratch.path()).value().paths;
  const auto planned = run({chaos_command()}, {"chaos", "plan", file, "--json"});
  EXPECT_EQ(planned.json()["fault"]["kind"].text, "command") << planned.err;
  EXPECT_EQ(list_files(node.scratch.path()).value().paths, files);
  EXPECT_EQ(run({chaos_command()}, {"chaos", "run", file}).status, 2);
  EXPECT_FALSE(path_exists(node.scratch.path("site/log")));
}

}  // namespace
}  // namespace backstay::chaos
