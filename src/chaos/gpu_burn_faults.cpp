#include "base/text.h"
#include "chaos/families.h"
#include "chaos/gpu_burn_output.h"
#include "chaos/gpu_burn_survey.h"
#include "chaos/gpu_burn_victims.h"
#include "chaos/gpu_reader.h"
#include "os/deadline.h"
#include "os/exec.h"
#include "os/files.h"
#include "os/interrupt.h"

namespace backstay::chaos {
namespace gpu_burn {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;
using Type = Parameter::Type;

constexpr std::string_view kWatchOp = "gpu-burn.watch";

bool takes_memory(const Fault& fault) { return fault.has("share"); }
std::string output_path(const Facts& facts) { return facts.scratch() + "/output"; }
// After this the load ends by itself, even if nothing is left to end it.
std::string most_seconds(const Fault& fault) { return std::to_string(fault.duration / 1s + 5); }

Result<Progress> progress_at(const std::string& path) { return read_file(path, 256 << 20).map(progress_in); }

std::string real_fault(const Progress& progress) {
  return fmt::format("The GPU is really faulty, and this was not injected: {}.", progress.fault);
}

// Neither program ends at a wrong result, and gpu_burn exits 0 after one.
Result<void> watch(std::span<const std::string> arguments) {
  const auto seconds = arguments.size() == 2 ? parse_u64(arguments[0]) : std::nullopt;
  if (!seconds) return fail("{} takes a number of seconds and a file", kWatchOp);
  for (const Deadline end{std::chrono::seconds(*seconds)}; !end.passed() && !interrupted(); pause_for(1s)) {
    const auto progress = progress_at(arguments[1]);
    if (!progress) return fail(progress.error());
    if (!progress->fault.empty()) return fail("{}", real_fault(*progress));
  }
  return {};
}

Action burning(std::string says, Words command) {
  return {.says = std::move(says),
          .op = run_op(std::move(command)),
          .undo_says = "end that program",
          .in_background = true};
}

Words own_command(const Fault& fault, const Facts& facts, const Words& more) {
  Words words{"env",         "-u",        "CUDA_VISIBLE_DEVICES", facts["program"], "--device",
              facts["uuid"], "--seconds", most_seconds(fault)};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// It seeks its kernel in the current folder, and by default takes nine tenths of the free memory.
Words gpu_burn_command(const Fault& fault, const Facts& facts) {
  return {"env", "-C",   facts["folder"],    "CUDA_VISIBLE_DEVICES=" + facts["uuid"], facts["program"],
          "-m",  "2048", most_seconds(fault)};
}

std::string gpu_name(const Fault& fault, const Facts& facts) {
  return "GPU " + (fault.has("gpu") ? fault.text("gpu") : facts["gpu"]);
}

Action watching(const Fault& fault, const Facts& facts) {
  return {.says = "end the fault if a product is wrong",
          .op = {std::string(kWatchOp), {most_seconds(fault), output_path(facts)}},
          .undo_says = "stop watching",
          .in_background = true};
}

std::vector<Action> compute(const Fault& fault, const Facts& facts) {
  return {
      burning(fmt::format("keep {} busy with matrix products", gpu_name(fault, facts)),
              uses_gpu_burn(fault) ? gpu_burn_command(fault, facts) : own_command(fault, facts, {"load"})),
      watching(fault, facts)};
}

std::vector<Action> neighbour(const Fault& fault, const Facts& facts) {
  const double period = std::chrono::duration<double>(fault.length("period")).count();
  return {burning(fmt::format("keep {} busy for {} of each {}", gpu_name(fault, facts), fault.text("busy"),
                              fault.text("period")),
                  own_command(fault, facts,
                              {"--share", fmt::to_string(fault.share("busy")), "--period",
                               fmt::to_string(period), "load"})),
          watching(fault, facts)};
}

std::vector<Action> memory(const Fault& fault, const Facts& facts) {
  return {
      burning(fmt::format("take {} of the free memory of {}", fault.text("share"), gpu_name(fault, facts)),
              own_command(fault, facts, {"--share", fmt::to_string(fault.share("share")), "hold"}))};
}

std::vector<Action> fragment(const Fault& fault, const Facts& facts) {
  return {burning(fmt::format("take {} of the free memory of {} in blocks of {}, and free every other one",
                              fault.text("share"), gpu_name(fault, facts), fault.text("block")),
                  own_command(fault, facts,
                              {"--share", fmt::to_string(fault.share("share")), "--block-bytes",
                               std::to_string(fault.bytes("block")), "fragment"}))};
}

std::string work_done(const Fault& fault, const Progress& progress) {
  const auto work = takes_memory(fault) ? fmt::format("held {} MiB", with_commas(progress.amount))
                                        : "did " + counted(progress.amount, "matrix product");
  const auto more = progress.fault.empty() ? progress.detail : real_fault(progress);
  return fmt::format("The load {}.{}{}", work, more.empty() ? "" : " ", more);
}

// The load's work is read first, so that whoever is then found on the GPU has shared it with the load.
Result<Hits> hits(const Fault& fault, const Facts& facts) {
  const auto progress = progress_at(output_path(facts));
  if (!progress) return fail(progress.error());
  const auto victims = progress->amount > 0 ? count_victims(fault, facts) : Result<std::uint64_t>(0U);
  if (!victims) return fail(victims.error());
  return Hits{*victims, "processes on the GPU with the load", work_done(fault, *progress)};
}

Result<void> check(const Fault& fault) {
  if (!fault.has("gpu") && !fault.workload.is_given()) return fail("name a gpu, or a workload that uses one");
  for (const std::string_view name : {"share", "busy"}) {
    if (fault.has(name) && fault.share(name) <= 0) return fail("{} must be over 0%", name);
  }
  if (fault.has("period") && fault.length("period") < 10ms) return fail("period must be at least 10ms");
  // The driver hands out smaller blocks from pages of this size, and frees only whole pages.
  if (fault.has("block") && (fault.bytes("block") == 0 || fault.bytes("block") % (2 << 20) != 0))
    return fail("block must be a multiple of 2MiB");
  return {};
}

FaultKind kind(std::string_view name, std::string_view summary, decltype(FaultKind::actions) actions,
               std::vector<Parameter> parameters) {
  parameters.insert(
      parameters.begin(),
      {"gpu", Type::kText,
       "Its index as nvidia-smi gives it, PCI address or UUID; by default the workload's first"});
  return {.name = name,
          .summary = summary,
          .caveat = "Every process on the GPU suffers it.",
          .parameters = std::move(parameters),
          .loads_gpus = true,
          .check = check,
          .obstacle = obstacle,
          .look = look,
          .actions = actions,
          .hits = hits};
}

std::vector<FaultKind> kinds() {
  const Parameter share{"share", Type::kShare, "Of the memory that is free at the start", "100%"};
  const Parameter program{.name = "program",
                          .help = "What makes the load",
                          .otherwise = "backstay",
                          .choices = {"backstay", "gpu_burn"}};
  FaultKind computing = kind("gpu-burn.compute", "Saturate a GPU with matrix products", compute, {program});
  computing.obstacle = [] { return find_on_path("gpu_burn") ? lacking_nvml() : obstacle(); };
  FaultKind holding = kind("gpu-burn.memory", "Take a GPU's free memory", memory, {share});
  holding.caveat = "A job notices only when it asks for more memory; PyTorch keeps what it once had.";
  FaultKind scattering = kind("gpu-burn.fragment", "Leave a GPU's free memory in small pieces", fragment,
                              {share, {"block", Type::kBytes, "The size of each piece", "16MiB"}});
  scattering.caveat =
      "For a moment it takes the whole share. The driver can map scattered pages as one block, so a large "
      "allocation may still succeed.";
  return {computing, holding, scattering,
          kind("gpu-burn.neighbour", "Load a GPU in bursts, as another tenant would", neighbour,
               {{"busy", Type::kShare, "Of each period", "50%"},
                {"period", Type::kDuration, "From one burst to the next", "2s"}})};
}

}  // namespace
}  // namespace gpu_burn

Family gpu_burn_faults() { return {gpu_burn::kinds(), {{gpu_burn::kWatchOp, gpu_burn::watch}}}; }

}  // namespace backstay::chaos
