#include "cli/plan_request.h"

#include <algorithm>
#include <limits>

#include "cli/option_values.h"
#include "cli/plan_history.h"
#include "os/threads.h"

namespace backstay {
namespace {

using planning::FailureModel;
using planning::PlanInputs;

// FP32 master weights and Adam's two moments, beside the BF16 weights.
constexpr double kBytesPerParameter = 14;
constexpr std::size_t kMostRuns = 100'000;

constexpr auto kExclusive = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--nodes", "--gpus"},
    {"--checkpoint-pause", "--write-rate"},
    {"--history", "--controller"},
    {"--node-mtbf", "--history"},
    {"--node-mtbf", "--controller"},
});

struct Quantity {
  std::string_view option;
  Result<double> (*parse)(std::string_view);
  std::string_view usual;
  std::string_view source;  // of the usual value
  bool may_be_zero = false;
};

constexpr Quantity kNodeMtbf{"--node-mtbf", planning::parse_seconds, "5720h", "The public InfiniteHBD trace"};
constexpr Quantity kModelSize{"--model-size", planning::parse_parameters, "70B",
                              "An example. A checkpoint has 14 bytes a parameter"};
constexpr Quantity kWriteRate{"--write-rate", planning::parse_bytes_per_second, "4GB/s",
                              "Unmeasured. Training pauses for the whole write"};
constexpr Quantity kPause{
    .option = "--checkpoint-pause", .parse = planning::parse_seconds, .may_be_zero = true};
constexpr Quantity kFlush{"--checkpoint-flush", planning::parse_seconds, "0s",
                          "A checkpoint is durable when its pause ends", true};
constexpr Quantity kRestart{"--restart", planning::parse_seconds, "5m", "Unmeasured", true};
constexpr Quantity kRepair{"--repair", planning::parse_seconds, "2h",
                           "Unmeasured: a provider's swap. The public trace's repairs took 133h", true};
constexpr Quantity kDuration{"--duration", planning::parse_seconds, "30d", "An example"};
constexpr Quantity kPrice{"--price", planning::parse_amount, "2", "An example, in dollars a GPU-hour"};
constexpr Quantity kOwnInterval{.option = "--interval", .parse = planning::parse_seconds};

// Keeps the first error, and gives 1 in place of a bad value so that reading can go on.
class OptionReader {
 public:
  explicit OptionReader(const Arguments& arguments) : arguments_(arguments) {}

  double operator()(const Quantity& wanted) {
    const auto value = wanted.parse(arguments_.one(wanted.option, wanted.usual));
    if (!arguments_.has(wanted.option)) note(wanted.option, wanted.usual, wanted.source);
    if (value && (*value > 0 || wanted.may_be_zero)) return *value;
    refuse(fmt::format("{}: {}", wanted.option, value ? "must be above zero" : value.error().message));
    return 1;
  }

  std::uint64_t whole(std::string_view option, std::uint64_t usual, std::uint64_t least, std::uint64_t most) {
    const auto value = arguments_.number(option, usual, least, most);
    if (!value) refuse(value.error().message);
    return value.value_or(1);
  }

  bool has(std::string_view option) const { return arguments_.has(option); }
  void note(std::string_view option, std::string_view value, std::string_view source) {
    defaulted_.push_back({std::string(option), std::string(value), std::string(source)});
  }
  void refuse(std::string message) { error_ = error_.value_or(Error{std::move(message)}); }

  const std::vector<planning::Defaulted>& defaulted() const { return defaulted_; }
  const std::optional<Error>& error() const { return error_; }

 private:
  const Arguments& arguments_;
  std::vector<planning::Defaulted> defaulted_;
  std::optional<Error> error_;
};

void read_size(OptionReader& read, PlanInputs& inputs) {
  if (!read.has("--nodes") && !read.has("--gpus")) read.refuse("give the job's size with --nodes or --gpus");
  inputs.gpus_per_node = read.whole("--gpus-per-node", 8, 1, 1024);
  if (!read.has("--gpus-per-node")) read.note("--gpus-per-node", "8", "An example");
  const std::size_t gpus = read.whole("--gpus", 1, 1, kMostPlanNodes * inputs.gpus_per_node);
  inputs.nodes =
      read.whole("--nodes", (gpus + inputs.gpus_per_node - 1) / inputs.gpus_per_node, 1, kMostPlanNodes);
}

void read_job(OptionReader& read, PlanInputs& inputs) {
  inputs.checkpoint_bytes = read(kModelSize) * kBytesPerParameter;
  inputs.pause_s = read.has(kPause.option) ? read(kPause) : inputs.checkpoint_bytes / read(kWriteRate);
  inputs.flush_s = read(kFlush);
  inputs.restart_s = read(kRestart);
  inputs.duration_s = read(kDuration);
  inputs.price_per_gpu_hour = read(kPrice);
  if (read.has(kOwnInterval.option)) inputs.own_interval_s = read(kOwnInterval);
}

void read_simulation(OptionReader& read, const Arguments& arguments, PlanInputs& inputs) {
  const bool history = names_history(arguments);
  const auto& names = planning::kFailureModelNames;
  const auto chosen = choice_of(arguments, "--failures", {names.begin(), names.end()});
  if (!chosen) read.refuse(chosen.error().message);
  inputs.failures = history ? FailureModel::kReplay : FailureModel::kBursts;
  if (chosen && read.has("--failures")) inputs.failures = static_cast<FailureModel>(*chosen);
  if (!history && (inputs.failures == FailureModel::kReplay || read.has("--history-nodes")))
    read.refuse("--failures replay and --history-nodes need --history or --controller");
  if (read.has("--runs")) inputs.runs = read.whole("--runs", 0, 1, kMostRuns);
  inputs.seed = read.whole("--seed", 1, 0, std::numeric_limits<std::uint64_t>::max());
  inputs.threads = available_cores();
}

Result<void> read_failures(OptionReader& read, const Arguments& arguments, PlanInputs& inputs) {
  if (names_history(arguments)) {
    auto history = named_history(arguments);
    if (!history) return fail(history.error());
    inputs.process = planning::fit_process(history->faults, history->statistics.nodes);
    inputs.history = std::move(*history);
  } else {
    inputs.process = planning::bursty_process(read(kNodeMtbf), 0);
  }
  if (!inputs.history || !inputs.history->own_repairs) inputs.process.mean_repair_seconds = read(kRepair);
  if (read.error()) return fail(*read.error());
  return {};
}

}  // namespace

Result<PlanInputs> plan_inputs(const Arguments& arguments) {
  for (const auto& [one, other] : kExclusive) {
    if (arguments.has(one) && arguments.has(other)) return fail("give {} or {}, not both", one, other);
  }
  auto assumed = planning::assumptions_with(arguments.all("--assume"));
  if (!assumed) return fail("--assume: {}", assumed.error().message);
  PlanInputs inputs{.assumed = std::move(*assumed)};
  OptionReader read(arguments);
  read_size(read, inputs);
  read_job(read, inputs);
  read_simulation(read, arguments, inputs);
  if (read.error()) return fail(*read.error());
  if (auto known = read_failures(read, arguments, inputs); !known) return fail(known.error());
  inputs.defaulted = read.defaulted();
  return inputs;
}

}  // namespace backstay
