// What holds for every command, so that a new one cannot differ by accident.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "agent/complaints.h"
#include "base/text.h"
#include "chaos/holding.h"
#include "cli/commands.h"
#include "cli/usage.h"
#include "controller/api.h"
#include "controller/api_fixture.h"
#include "probe/shell_launcher.h"
#include "support/logs.h"

namespace backstay {
namespace {

using testing::HasSubstr;

// By the words that call it, such as "node list".
std::map<std::string, Command> every_command() {
  std::map<std::string, Command> all;
  for (const Command& command : all_commands()) {
    all.emplace(command.name, command);
    for (const Command& verb : command.verbs)
      all.emplace(fmt::format("{} {}", command.name, verb.name), verb);
  }
  return all;
}

void disarm(std::vector<Command>& commands) {
  for (Command& command : commands) {
    if (command.run != nullptr)
      command.run = [](const Arguments&, const Console&) -> Result<int> { return 0; };
    if (command.run_unparsed != nullptr)
      command.run_unparsed = [](const Names&, const Console&) -> Result<int> { return 0; };
    disarm(command.verbs);
  }
}

// Reads the line, up to a pipe or the like, and carries nothing out.
Outcome only_parse(std::string_view line) {
  auto commands = all_commands();
  disarm(commands);
  Names words = fleet::split_into_words(line).value();
  const auto is_operator = [](const std::string& word) { return word.find_first_of("|&>") == 0; };
  words.erase(std::ranges::find_if(words, is_operator), words.end());
  return run(commands, words);
}

// What follows each "backstay" in the examples, which end at an empty line.
Names example_calls(const Command& command) {
  constexpr std::string_view kProgram = "backstay ";
  const std::string lines =
      replace_all(command.examples.substr(0, command.examples.find("\n\n")), "\\\n", "");
  Names calls;
  for (const auto line : split(lines, '\n')) {
    if (contains(line, kProgram)) calls.emplace_back(line.substr(line.find(kProgram) + kProgram.size()));
  }
  return calls;
}

TEST(CommandTable, EachHasASummaryAndExamplesThatParse) {
  for (const auto& [path, command] : every_command()) {
    EXPECT_THAT(std::string(command.summary), testing::MatchesRegex("[A-Z].{10,80}[^.]")) << path;
    EXPECT_THAT(example_calls(command), testing::Contains(testing::StartsWith(path)));
    for (const std::string& call : example_calls(command)) EXPECT_EQ(only_parse(call).err, "") << call;
  }
}

TEST(CommandTable, EachWayToAskForHelpDescribesEveryArgument) {
  for (const auto& [path, command] : every_command()) {
    if (command.run_unparsed != nullptr) continue;
    const Outcome help = only_parse(path + " --help");
    EXPECT_EQ(help.status, 0) << path;
    EXPECT_EQ(only_parse(path + " --no-such-flag -h").out, help.out);
    EXPECT_EQ(only_parse("help " + path).out, help.out);
    for (const Option& option : command.options) {
      EXPECT_THAT(help.out, HasSubstr("\n  " + heading_of(option)));
      EXPECT_THAT(std::string(option.help), testing::MatchesRegex("[A-Za-z].*")) << path << option.name;
    }
  }
}

// A new word for a value belongs here only if none of these says it.
std::string kind_of_value(std::string_view value) {
  const std::map<std::string, std::string> words_of{
      {"none", ""},
      {"count", "N STEP"},
      {"duration", "DURATION"},
      {"hosts", "HOSTS"},
      {"path", "FILE DIR PATH"},
      {"address", "ADDRESS URL"},
      {"amount", "SIZE RATE SHARE PERCENT DOLLARS"},
      {"command", "COMMAND PROGRAM"},
      {"word",
       "NAME NODE HOST ID TEXT PREFIX STATE STATE,... STATUS LEVEL ROLE MODEL FORMAT VERSION ZONE GPU "
       "IMAGE COLUMN A,B KEY,KEY KEY=VALUE I/N"}};
  for (const auto& [kind, words] : words_of) {
    if (std::ranges::count(split(words, ' '), value) > 0) return kind;
  }
  ADD_FAILURE() << "an unknown kind of value: " << value;
  return "";
}

TEST(CommandTable, AFlagTakesOneKindOfValueEverywhere) {
  std::map<std::string_view, std::string> kinds;
  for (const auto& [path, command] : every_command()) {
    for (const Option& option : command.options) {
      const std::string kind = kind_of_value(option.value);
      EXPECT_EQ(kinds.emplace(option.name, kind).first->second, kind) << path << ' ' << option.name;
      EXPECT_EQ(std::ranges::count(command.options, option.name, &Option::name), 1) << path;
    }
  }
}

void expect_bad_usage(const std::string& path, std::string_view rest, const std::string& reason) {
  const Outcome outcome = only_parse(fmt::format("{} {}", path, rest));
  EXPECT_EQ(outcome.status, 2) << path << ' ' << rest;
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(reason), testing::EndsWith(path + " --help'\n")));
}

TEST(CommandTable, BadUsageIsExitTwoWithAPointerToHelp) {
  for (const auto& [path, command] : every_command()) {
    if (command.run_unparsed != nullptr) continue;
    expect_bad_usage(path, "--no-such-flag", "unknown option --no-such-flag");
    if (!command.verbs.empty()) expect_bad_usage(path, "no-such-verb", "unknown command");
    if (std::ranges::any_of(command.options, is_required)) expect_bad_usage(path, "", "is required");
    const auto flag =
        std::ranges::find_if(command.options, [](const auto& one) { return !one.value.empty(); });
    if (flag != command.options.end()) expect_bad_usage(path, flag->name, "needs a value");
  }
}

// With "@" for the test's folder, in an order in which they work.
constexpr std::string_view kCallsWithResults[] = {
    "demo --nodes 40 --lines 1 --write-only --out @/fleet",
    "diagnose @/n1.log",
    "glyphs @/n1.log",
    "digest @/n1.log --out @/digest",
    "redact @/n1.log --out @/redacted --redact-key @/key",
    "collect --no-ssh --out @/bundle",
    "explain xid 79",
    "correlate @/units.csv --failed failed",
    "check --replay tests/data/health/formats/recording-1.json",
    "probe tests/fuzz/seeds/nccl-tests/run.txt",
    "topology examples/placement/topology.conf",
    "place --topology @/topology.conf --nodes 1 --allow busy",
    "plan --nodes 4 --runs 1",
    "agent complain --agent AGENT slow",
    "controller init --trust @/trust --name head",
    "controller token --trust @/trust --role reader alice",
    "controller backup --state @/state --out @/backup.db",
    "controller replay --trace tests/fuzz/seeds/trace.json --nodes 9",
    "node list",
    "node show n1",
    "node incidents",
    "node quarantine n1",
    "node retest n1",
    "node release n1",
    "node maintenance n1",
    "node forget n1",
    "checkpoint list @/ckpt",
    "checkpoint verify @/ckpt",
    "checkpoint export @/ckpt --out @/tensors",
    "checkpoint prune @/ckpt --keep 1 --dry-run",
    "checkpoint revoke @/ckpt --from 15 --dry-run",
    "checkpoint replicate @/ckpt @/replica --once",
    "checkpoint failover @/replica @/standby --dry-run",
    "chaos list workload.kill",
    "chaos plan examples/chaos/workload.yaml",
    "chaos suite examples/chaos-suites/laptop.yaml --dry-run",
    "chaos history tests/data/chaos/history-1.jsonl",
    "chaos recover"};

TEST(CommandTable, EachResultHasJsonAndIsTriedBelow) {
  const std::set<std::string> services{"agent", "controller"};
  // These need a job to strike and a storm, which their own tests make.
  const std::set<std::string> untried{"chaos run", "node resume"};
  for (const auto& [path, command] : every_command()) {
    if (command.run == nullptr || services.contains(path)) continue;
    EXPECT_EQ(std::ranges::count(command.options, kJsonOption.name, &Option::name), 1) << path;
    if (untried.contains(path)) continue;
    EXPECT_THAT(kCallsWithResults,
                testing::Contains(testing::ResultOf([](std::string_view call) { return std::string(call); },
                                                    testing::StartsWith(path))));
  }
}

void write_inputs_of_calls(const Scratch& scratch) {
  scratch.write("n1.log", "NVRM: Xid (PCI:0000:4c:00): 79, GPU has fallen off the bus.\n");
  scratch.write("units.csv", "bios,failed\na,yes\na,yes\nb,no\nb,no\n");
  scratch.write("topology.conf", "SwitchName=s Nodes=n1\n");
  scratch.write("key", std::string(64, 'a'));
  scratch.write("state/controller.db", read_file("tests/data/controller/store-1.db").value());
  std::filesystem::copy("tests/data/checkpoints/format-1", scratch.path("ckpt"),
                        std::filesystem::copy_options::recursive);
}

TEST(CommandTable, EachJsonResultNamesItsSchema) {
  chaos::Holding node;
  write_inputs_of_calls(node.scratch);
  fleet::PlainEngine engine(fleet::PlainEngine::policy());
  engine.tell({"n1"});
  const auto controller = fleet::serve_api("127.0.0.1:0", std::nullopt, engine, engine.store).value();
  node.set("BACKSTAY_CONTROLLER", "http://" + controller.address());
  fleet::ComplaintDesk desk([](const fleet::Complaint&) { return true; });
  const auto agent =
      HttpServer::listen("127.0.0.1:0", [&](const ServedRequest& request) { return desk.serve(request, {}); },
                         {.body_bytes = 1024})
          .value();
  for (const std::string_view call : kCallsWithResults) {
    Names words;
    for (const auto word : split(call, ' '))
      words.push_back(word == "AGENT" ? agent.address() : replace_all(word, "@", node.scratch.path()));
    words.emplace_back("--json");
    const Outcome outcome = backstay(words);
    EXPECT_THAT(parse_json(outcome.out).value_or(Json())["schema"].text,
                testing::MatchesRegex("backstay\\.[a-z-]+/[0-9]+"))
        << call << '\n'
        << outcome.err;
  }
}

}  // namespace
}  // namespace backstay
