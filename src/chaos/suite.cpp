#include "chaos/suite.h"

#include <algorithm>
#include <filesystem>

#include "catalog/fields.h"
#include "chaos/history_trend.h"
#include "planning/dice.h"

namespace backstay::chaos {
namespace {

constexpr std::size_t kMostInSuite = 1000;
// An experiment's own seed is short, since people type it to run that one again.
constexpr std::uint64_t kExperimentSeeds = 1'000'000'000;

std::vector<std::string> suite_paths(const Yaml& list, const std::string& file, Fields& fields) {
  const bool are_paths = std::ranges::all_of(
      list.items, [](const Yaml& item) { return item.kind == Yaml::Kind::kScalar && !item.text.empty(); });
  if (list.kind != Yaml::Kind::kList || list.items.empty() || list.items.size() > kMostInSuite || !are_paths)
    fields.refuse("experiments", fmt::format("experiments: expected a list of 1 to {} files", kMostInSuite));
  std::vector<std::string> paths;
  paths.reserve(list.items.size());
  for (const Yaml& item : list.items) paths.push_back(std::filesystem::path(file).parent_path() / item.text);
  return paths;
}

std::string reason_to_stop(const Outcome& outcome) {
  const std::string& name = outcome.experiment.name;
  if (!outcome.timeline.fault.left_behind.empty()) return name + " may not have been undone";
  if (outcome.timeline.was_interrupted) return name + " was interrupted";
  return outcome.verdict == Outcome::Verdict::kAborted ? name + " was aborted" : "";
}

}  // namespace

Result<SuiteFile> parse_suite(std::string_view text, const std::string& file) {
  const auto yaml = parse_yaml(text, file);
  if (!yaml) return fail(yaml.error());
  if (yaml->find("fault") != nullptr)
    return fail("{}:1:1: this is an experiment; give it to 'chaos run'", file);
  Fields fields(file, *yaml, {"name", "experiments", "choose"});
  fields.require({"experiments"});
  SuiteFile suite;
  suite.name = std::filesystem::path(file).stem().string();
  fields.text("name", suite.name);
  if (const Yaml* list = yaml->find("experiments")) suite.experiments = suite_paths(*list, file, fields);
  std::uint64_t choose = suite.experiments.size();
  fields.number("choose", choose);
  if (choose == 0 || choose > suite.experiments.size())
    fields.refuse("choose",
                  fmt::format("choose: expected from 1 to {}, found {}", suite.experiments.size(), choose));
  suite.choose = choose;
  return fields.result().map([&] { return suite; });
}

std::uint64_t weekly_seed(Time now) {
  // A week belongs to the year of its Thursday.
  const auto thursday = std::chrono::floor<std::chrono::days>(monday_of(now)) + std::chrono::days(3);
  const auto year = std::chrono::year_month_day(thursday).year();
  const auto weeks = (thursday - std::chrono::sys_days(year / 1 / 1)) / std::chrono::weeks(1);
  return 100 * static_cast<std::uint64_t>(static_cast<int>(year)) + static_cast<std::uint64_t>(weeks) + 1;
}

Result<Drill> draw_drill(const SuiteFile& suite, std::uint64_t seed) {
  Drill drill{.name = suite.name, .seed = seed};
  planning::Dice dice(seed);
  std::size_t left = suite.experiments.size();
  for (const std::string& path : suite.experiments) {
    auto experiment = load_experiment(path, dice.bits() % kExperimentSeeds);
    if (!experiment) return fail(experiment.error());
    // Selection sampling: each is taken with the chance of those still wanted among those left.
    if (dice.bits() % left-- < suite.choose - drill.experiments.size())
      drill.experiments.push_back(std::move(*experiment));
  }
  return drill;
}

void run_drill(Drill& drill, const std::function<Outcome(const Experiment&)>& run) {
  while (drill.stopped.empty() && !drill.not_run().empty()) {
    drill.outcomes.push_back(run(drill.not_run().front()));
    drill.stopped = reason_to_stop(drill.outcomes.back());
  }
}

int Drill::exit_status() const {
  const auto any = [&](Outcome::Verdict verdict) {
    return std::ranges::count(outcomes, verdict, &Outcome::verdict) > 0;
  };
  if (!stopped.empty()) return 2;
  if (any(Outcome::Verdict::kFailed)) return 1;
  return any(Outcome::Verdict::kInconclusive) ? 2 : 0;
}

}  // namespace backstay::chaos
