#include "base/text.h"
#include "cli/option_values.h"
#include "support/support.h"

namespace backstay {
namespace {

using testing::HasSubstr;

// Prints what it was given, or fails with the text of --fail.
Result<int> echo_arguments(const Arguments& arguments, const Console& console) {
  if (arguments.has("--fail")) return fail("{}", arguments.one("--fail"));
  const auto timeout = duration_of(arguments, "--timeout", {});
  if (!timeout) return fail(timeout.error());
  for (const auto& [name, values] : arguments.given) console.out(name + "=" + join(values, "|") + " ");
  return 0;
}

Outcome run_toy(const std::vector<std::string>& words) {
  const Command echo{.name = "echo",
                     .summary = "Echo",
                     .options = {{"FIRST", "", "One", Option::Count::kOne},
                                 {"REST", "", "More", Option::Count::kAny},
                                 {"--out", "FILE", "Where"},
                                 {"--hosts", "HOSTS", "Which", Option::Count::kAny},
                                 {"--timeout", "DURATION", "How long"},
                                 {"--fail", "TEXT", "Fail so"},
                                 kJsonOption},
                     .run = echo_arguments};
  return run({{.name = "toy", .summary = "Toy", .verbs = {echo}}}, words);
}

Outcome run_echo(std::vector<std::string> words) {
  words.insert(words.begin(), {"toy", "echo"});
  return run_toy(words);
}

TEST(Dispatch, TakesFlagsAnywhereAndValuesAsTheyAre) {
  EXPECT_EQ(run_echo({"a", "--hosts", "x", "b", "--hosts=y=z", "-o", "-", "--json", "-"}).out,
            "--hosts=x|y=z --json=true --out=- FIRST=a REST=b|- ");
  EXPECT_EQ(run_echo({"--out=", "a", "[1.5] mce: a, b [x]"}).out, "--out= FIRST=a REST=[1.5] mce: a, b [x] ");
  EXPECT_EQ(run_echo({"--out", "-3", "--", "--help", "--"}).out, "--out=-3 FIRST=--help REST=-- ");
}

TEST(Dispatch, SaysWhatIsWrongWithTheWords) {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"a", "--jsno"}, "unknown option --jsno; did you mean --json? See 'backstay toy echo --help'"},
      {{"a", "--nodes=n1"}, "did you mean --hosts?"},
      {{"a", "--time"}, "did you mean --timeout?"},
      {{"a", "--out", "--json"}, "--out needs a value: --out FILE"},
      {{"--out", "--", "a"}, "--out needs a value: --out FILE"},
      {{"a", "--out", "x", "-o", "y"}, "--out may be given only once"},
      {{"a", "--json=false"}, "--json takes no value"},
      {{"a", "--timeout", "5"}, "write 5s, 5m, 5h or 5d; see 'backstay toy echo --help'"},
      {{"a", "--timeout", "0s"}, "--timeout: must be above zero"},
      {{"--json"}, "FIRST is required"}};
  for (const auto& [words, message] : cases) EXPECT_THAT(run_echo(words).err, HasSubstr(message));
}

TEST(Dispatch, FindsTheCommandThatWasMeant) {
  EXPECT_THAT(run_toy({"toy", "eco"}).err, HasSubstr(R"(did you mean "echo"? See 'backstay toy --help')"));
  EXPECT_THAT(run_toy({"echo"}).err, HasSubstr(R"(did you mean "toy echo"?)"));
  EXPECT_THAT(run_toy({"version"}).err, HasSubstr(R"(did you mean "--version"?)"));
  EXPECT_THAT(run_toy({"--json", "toy"}).err, HasSubstr("put options after 'backstay toy'"));
  EXPECT_EQ(run_toy({"--version"}).out, "backstay 0\n");
}

TEST(Dispatch, WithoutAVerbTheHelpIsAnError) {
  const Outcome outcome = run_toy({"toy"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err, run_toy({"toy", "help"}).out);
}

TEST(Dispatch, AddsTheNextStepToAnErrorThatHasNone) {
  const auto said = [](const std::string& file, const std::string& error) {
    return run_echo({file, "--fail", error}).err;
  };
  EXPECT_EQ(said("f", "f: No such file or directory"),
            "backstay: f: No such file or directory; check the path\n");
  EXPECT_EQ(said("-", "-: is empty"),
            "backstay: standard input: is empty; see FIRST in 'backstay toy echo --help'\n");
  EXPECT_THAT(said("", ": No such file or directory"), HasSubstr("FIRST: the value is empty"));
  EXPECT_EQ(said("f", "f: is empty; fill it"), "backstay: f: is empty; fill it\n");
  EXPECT_EQ(said("f", "interrupted"), "backstay: interrupted\n");
}

}  // namespace
}  // namespace backstay
