#include "catalog/catalog.h"
#include "cli/probe.h"
#include "os/process.h"
#include "probe/figures.h"
#include "probe/history.h"
#include "probe/made_up_fabric.h"
#include "probe/shell_launcher.h"
#include "probe/wiring.h"
#include "topology/reading.h"

namespace backstay::fleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using End = GroupOutcome::End;

Outcome probe(std::vector<std::string> words) {
  words.insert(words.begin(), "probe");
  return run({probe_command()}, words);
}

// Stands in for Python: a group is slow if n3 is in it. Its second node tells its first through a file.
std::vector<std::string> four_nodes(const Scratch& scratch) {
  const std::string python = scratch.write("python", R"(#!/bin/sh
note=$(dirname "$0")/$MASTER_PORT.$MASTER_ADDR
[ "$NODE_RANK" = 0 ] || { echo "$NODE" >"$note.new"; exec mv "$note.new" "$note"; }
until [ -e "$note" ]; do sleep 0.01; done
case $NODE$(cat "$note") in *n3*) rate=1e9 ;; *) rate=4e9 ;; esac
rm "$note"
echo 'backstay-probe {"event": "joined", "backend": "gloo", "hardware": ["CPU", "CPU"], "ranks": [1, 1]}'
echo 'backstay-probe {"event": "payload", "collective": "all_reduce", "bytes": 4194304, "time_s": 0.001, "bus_bytes_s": '$rate'}'
echo 'backstay-probe {"event": "done"}'
)");
  EXPECT_TRUE(output_of({.arguments = {"chmod", "+x", python}}));
  return {"--hosts",  "n[1-4]", "--launch",  "env NODE={node}",
          "--python", python,   "--history", scratch.path("history")};
}

TEST(ProbeCommand, PutsTheVerdictFirstAndKeepsHistory) {
  const Scratch scratch;
  auto words = four_nodes(scratch);
  const Outcome page = probe(words);
  EXPECT_EQ(page.status, 1) << page.err;
  EXPECT_TRUE(page.out.starts_with("degraded: n3: slow collectives; 3 nodes healthy\n")) << page.out;
  EXPECT_THAT(page.out, HasSubstr("1.00 GB/s at best, 25% of the 4.00 GB/s expected"));
  EXPECT_THAT(page.out, HasSubstr("swap its cables"));
  EXPECT_THAT(page.out, HasSubstr("4 MiB    1.00 ms"));
  EXPECT_THAT(page.err, HasSubstr("retesting n3"));

  words.emplace_back("--json");
  const Outcome json = probe(words);
  EXPECT_EQ(parse_json(json.out).value()["groups"].items.back()["purpose"].text, "control");
  const auto history = read_probe_history(scratch.path("history")).value();
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history[0], parse_probe(json.out).value());
}

TEST(ProbeCommand, CannotTellWithoutPython) {
  const Outcome outcome =
      probe({"--hosts", "n[1-3]", "--launch", "env N={node}", "--python", "no-such-python"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("unknown: cannot tell of n[1-3]"), HasSubstr("no-such-python")));
}

TEST(ProbeCommand, SaysWhatIsWrongWithItsOptions) {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"--ssh"}, "give --hosts"},
      {{"--ssh", "--launch", "x {node}"}, "only one of"},
      {{"--hosts", "n[1-2]", "--launch", "env"}, "expected {node}"},
      {{"--hosts", "n[1-"}, "expected a host list"},
      {{"--max-bytes", "lots"}, "expected a size"},
      {{"--min-bytes", "2M", "--max-bytes", "1M"}, "below --min-bytes"},
      {{"--workload", "train 'x"}, "not closed"},
      {{"--scheduler", "kubernetes"}, "--image"},
      {{"n1", "--canary"}, "named by --hosts"},
      {{"README.md"}, "README.md"}};
  for (const auto& [words, complaint] : cases) {
    const Outcome outcome = probe(words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
}

TEST(ProbeCommand, JudgesAFolderOfSavedRuns) {
  const Scratch scratch;
  MadeUpFabric fabric(4);
  fabric.has_nccl_tests = true;
  fabric[2].link = 0.5;
  const auto nodes = fabric.free_nodes().value();
  for (const FreeNode& node : nodes)
    scratch.write(node.name + "/all_reduce.log", fabric.run({{.nodes = {node}, .mpi = true}})[0].output);
  scratch.write("notes.txt", "not a run\n");
  const Outcome outcome = probe({scratch.path(), "--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(findings_in(parse_probe(outcome.out).value()), "n2 fabric.slow_node");
  EXPECT_THAT(outcome.err, HasSubstr("notes.txt"));
}

GroupOutcome run_on_two(const std::string& script, std::string_view prefix = "env NODE={node}",
                        Duration time_limit = std::chrono::minutes(5)) {
  const auto launcher = shell_launcher({"a", "b"}, shell_behind(prefix).value(), {{"a", "10.0.0.1"}});
  return launcher->run({{.nodes = launcher->free_nodes().value(),
                         .arguments = {"sh", "-c", script, "sh", "it's $HOME\n\"x\""},
                         .port = 7,
                         .time_limit = time_limit}})[0];
}

TEST(ShellLauncher, PassesWordsIntactAndGivesEachNodeItsPlace) {
  const auto outcome =
      run_on_two(R"(echo "$1"; echo "$NODE $NODE_RANK/$NNODES $MASTER_ADDR:$MASTER_PORT" >&2)");
  EXPECT_EQ(outcome.end, End::kSucceeded);
  EXPECT_EQ(outcome.output, "it's $HOME\n\"x\"\n");
  EXPECT_EQ(outcome.errors, "a: a 0/2 10.0.0.1:7\nb: b 1/2 10.0.0.1:7\n");
}

TEST(ShellLauncher, TellsAFailureFromATimeOutAndFromNotGettingThere) {
  const auto failed = run_on_two("[ $NODE = a ] && exec sleep 200; exit 3");
  EXPECT_EQ(failed.end, End::kFailed);
  EXPECT_EQ(failed.errors, "b: exit status 3\n");
  EXPECT_EQ(run_on_two("sleep 200", "env NODE={node}", std::chrono::seconds(1)).end, End::kTimedOut);
  EXPECT_EQ(run_on_two("true", "false {node}").end, End::kNotRun);
  EXPECT_THAT(run_on_two("true", "true {node}").errors, HasSubstr("standard input"));
}

TEST(ProbeWiring, ReadsSlurmsTopologyAndAnInventory) {
  const auto tree = topology::parse_topology(
      "SwitchName=s1 Nodes=n[1-2]\nSwitchName=s2 Nodes=n3\nSwitchName=top Switches=s[1-2]\n", "tree");
  EXPECT_THAT(leaves_of(tree.value()), ElementsAre(Pair("n1", "s1"), Pair("n2", "s1"), Pair("n3", "s2")));

  const Scratch scratch;
  const auto path = scratch.write("hosts.csv", "host,Rack,address\nN1.example.com,r1,10.0.0.1\nn2,r2,\n");
  const auto listed = read_wiring_inventory(path, {"n1", "n2"}).value();
  EXPECT_THAT(listed.leaves, ElementsAre(Pair("n1", "r1"), Pair("n2", "r2")));
  EXPECT_THAT(listed.addresses, ElementsAre(Pair("n1", "10.0.0.1")));
}

TEST(ProbeFigures, PayloadsAreSizesAboveZero) {
  EXPECT_EQ(parse_payload("4G"), 4ULL << 30);
  EXPECT_EQ(parse_payload("64 KiB"), 65536);
  for (const auto* text : {"", "0", "G", "1.5", "-1", "8ib", "99999999999G"})
    EXPECT_FALSE(parse_payload(text)) << text;
  EXPECT_EQ(format_payload(3 << 20), "3 MiB");
  EXPECT_EQ(format_bandwidth(999.7e6), "1.00 GB/s");
}

TEST(ProbeRecord, ReadsTheStoredSampleAndWritesItBack) {
  const std::string sample = read_file("tests/data/probe/probe-1.json").value();
  const ProbeResult result = parse_probe(sample).value();
  EXPECT_EQ(findings_in(result), "n3 fabric.slow_node, leaf2 uplink");
  EXPECT_EQ(result.nodes[0].canary.value().loss, "3.25");
  EXPECT_EQ(probe_json(result), sample);
}

TEST(ProbeRecord, ThinsOutALongSweepAndKeepsItsEnds) {
  ProbeResult sweep = parse_probe(read_file("tests/data/probe/probe-1.json").value()).value();
  sweep.payloads.clear();
  for (std::uint64_t bytes = 1; bytes <= 1024; ++bytes)
    sweep.payloads.push_back({"all_reduce", bytes, 0.5, 2.0});
  const ProbeResult kept = parse_probe(probe_json(sweep)).value();
  ASSERT_EQ(kept.payloads.size(), 500U);
  EXPECT_EQ(kept.payloads.front().bytes, 1U);
  EXPECT_EQ(kept.payloads.back().bytes, 1024U);
}

TEST(ProbeRecord, RefusesWhatItCannotTrust) {
  const auto complaint = [](std::string_view nodes) {
    const auto text = fmt::format(
        R"({{"schema": "backstay.probe/1", "time": "2026-03-03T10:00:00Z", "status": "healthy", "nodes": {}}})",
        nodes);
    return parse_probe(text).error().message;
  };
  EXPECT_THAT(complaint(R"([{"name": "n 1", "status": "failed"}])"), HasSubstr("name"));
  EXPECT_THAT(complaint(R"([{"name": "n1", "status": "fine"}])"), HasSubstr("fine"));
  EXPECT_THAT(complaint(R"([{"name": "n1", "status": "failed"}, {"name": "n1", "status": "healthy"}])"),
              HasSubstr("two verdicts"));
  EXPECT_THAT(complaint("7"), HasSubstr("not a list"));
}

TEST(ProbeRecord, AHistoryKeepsTheNewestAndIsNotWrittenOverSomeOtherFile) {
  const Scratch scratch;
  std::string full;
  for (std::size_t i = 0; i < kProbesRemembered; ++i)
    full += fmt::format(
        R"({{"schema":"backstay.probe/1","time":"2026-03-03T10:00:00Z","status":"healthy","summary":"{}"}})"
        "\n",
        i);
  const auto path = scratch.write("history", full);
  ASSERT_TRUE(add_to_probe_history(path, {.summary = "new"}));
  const auto history = read_probe_history(path).value();
  EXPECT_EQ(history.front().summary + history.back().summary, "new1");
  EXPECT_THAT(add_to_probe_history(scratch.write("notes", "mine\n"), {}).error().message,
              HasSubstr("notes:1"));
}

TEST(ProbeGlyphs, AreInTheCatalogue) {
  MadeUpFabric fabric(15);
  fabric[1].hangs = fabric[4].miscomputes = true;
  fabric[7].wrong_chance = 1;
  fabric[10].link = fabric[13].compute = 0.5;
  const Catalog catalog = Catalog::load().value();
  for (const ProbedNode& node : fabric.probe({.settings = {.canary = true}}).nodes)
    EXPECT_EQ(catalog.find(node.glyph) != nullptr, is_fault(node.status)) << node.name;
}

TEST(PythonPackage, HasTheProgramsVersion) {
  const auto printed = output_of({.arguments = {own_programs_folder() + "/backstay", "--version"}}).value();
  EXPECT_THAT(read_file("python/backstay/__init__.py").value(),
              HasSubstr(fmt::format("__version__ = \"{}\"", split(trim(printed), ' ').back())));
}

}  // namespace
}  // namespace backstay::fleet
