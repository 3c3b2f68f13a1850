#include "chaos/dcgm_injection.h"

#include "base/text.h"
#include "chaos/dcgm_fields.h"
#include "chaos/gpu_reader.h"
#include "gpu/keys.h"
#include "os/deadline.h"
#include "os/interrupt.h"
#include "os/process.h"

namespace backstay::chaos::dcgm {
namespace {

using namespace std::chrono_literals;

// The sample with the latest stamp is the field's value. So each is stamped ahead of what the engine can take
// before the next, and the undo's ahead of them all.
constexpr int kAheadSeconds = 2;
constexpr int kUndoAheadSeconds = 3;

std::string true_fact(const Field& field) { return fmt::format("true value of {}", field.id); }
std::string false_fact(const Field& field) { return fmt::format("false value of {}", field.id); }

std::uint64_t falsified(const Field& field, const health::Reading& gpu) {
  const std::uint64_t count = gpu.count(field.key).value_or(0);
  if (field.change == Field::Change::kAdd) return count + field.amount;
  return field.change == Field::Change::kSetBits ? count | field.amount : field.amount;
}

Result<void> note_values(const Field& field, const health::Reading& gpu, Survey& survey) {
  const auto truth = gpu.number(field.key);
  if (!truth) return fail("DCGM has no {} for GPU {}, so none could be put back", field.what, gpu.id);
  const std::uint64_t value = falsified(field, gpu);
  if (static_cast<double>(value) == *truth)
    return fail("in DCGM the {} of GPU {} is {} already", field.what, gpu.id, value);
  if (field.id == kXidField && *truth != 0) {
    survey.notes.push_back(
        fmt::format("The undo puts back the GPU's earlier Xid {}, which readers may take for new.", *truth));
  }
  survey.facts.known[true_fact(field)] = gpu.text(field.key);
  survey.facts.known[false_fact(field)] = std::to_string(value);
  return {};
}

// DCGM numbers GPUs in its own way, so they are matched by UUID.
Result<health::Reading> in_engine(const Fault& fault) {
  const auto gpu =
      read_nvml(30s).and_then([&](const auto& nvml) { return find_gpu(nvml, fault.text("gpu")); });
  if (!gpu) return fail(gpu.error());
  return read_dcgm(fault.text("engine"), gpu->text(health::gpu::kUuid), 15s);
}

std::vector<std::string> injection(const Fault& fault, const Facts& facts, const Field& field,
                                   const std::string& value, int ahead_seconds) {
  const std::string engine = fault.text("engine");
  return {"dcgmi",
          "test",
          "--host",
          engine.starts_with('/') ? "unix://" + engine : engine,
          "--inject",
          "--gpuid",
          facts["DCGM's id"],
          "-f",
          std::to_string(field.id),
          "-v",
          value,
          "--offset",
          std::to_string(ahead_seconds)};
}

// A real Xid that has come since would be lost. Any other field is soon sampled again.
Op restoring(const Fault& fault, const Facts& facts, const Field& field) {
  auto words = injection(fault, facts, field, facts[true_fact(field)], kUndoAheadSeconds);
  if (field.id != kXidField) return run_op(std::move(words));
  words.insert(words.begin(), {fault.text("engine"), facts["uuid"], facts[false_fact(field)]});
  return {std::string(kIfXidOp), std::move(words)};
}

Action injecting(const Fault& fault, const Facts& facts, const Field& field) {
  const std::string value = facts[false_fact(field)];
  const std::string truth = facts[true_fact(field)];
  return {.says = fmt::format("tell DCGM that the {} of GPU {} is {}", field.what, fault.text("gpu"), value),
          .op = run_op(injection(fault, facts, field, value, kAheadSeconds)),
          .undo_says = fmt::format("tell it that it is {}, as before{}", truth,
                                   field.id == kXidField ? ", unless another Xid has come" : ""),
          .undo = {restoring(fault, facts, field)}};
}

Action renewing(const Fault& fault, const Facts& facts, const Field& field) {
  auto words = injection(fault, facts, field, facts[false_fact(field)], kAheadSeconds);
  words.insert(words.begin(), std::to_string(fault.duration / 1s + 5));
  return {.says = "repeat that each second, or the engine's next sample would replace it",
          .op = {std::string(kRepeatOp), std::move(words)},
          .undo_says = "stop repeating it",
          .in_background = true};
}

}  // namespace

Result<void> look(const Fault& fault, Survey& survey) {
  const auto gpu = in_engine(fault);
  if (!gpu) return fail(gpu.error());
  for (const Field& field : fields_of(fault)) {
    if (auto noted = note_values(field, *gpu, survey); !noted) return noted;
  }
  survey.facts.known["uuid"] = gpu->text(health::gpu::kUuid);
  survey.facts.known["DCGM's id"] = gpu->text(health::gpu::kIndex);
  survey.notes.push_back(
      fmt::format("The GPU at {} is number {} to DCGM.", gpu->id, survey.facts["DCGM's id"]));
  survey.targets = {"GPU " + gpu->id};
  survey.gpus = 1;
  survey.components = {gpu->id};
  return glyphs_of(fault).map([&](std::vector<std::string> glyphs) { survey.glyphs = std::move(glyphs); });
}

std::vector<Action> actions(const Fault& fault, const Facts& facts) {
  std::vector<Action> all;
  for (const Field& field : fields_of(fault)) {
    all.push_back(injecting(fault, facts, field));
    // Xids are events, which no sample replaces; and each repeat would be one more.
    if (field.id != kXidField) all.push_back(renewing(fault, facts, field));
  }
  return all;
}

Result<Hits> hits(const Fault& fault, const Facts& facts) {
  const auto gpu = read_dcgm(fault.text("engine"), facts["uuid"], 2s);
  if (!gpu) return fail(gpu.error());
  Hits found{.of = "injected values read back from DCGM"};
  std::vector<std::string> values;
  for (const Field& field : fields_of(fault)) {
    if (gpu->number(field.key) == parse_double(facts[false_fact(field)])) ++found.count;
    values.push_back(fmt::format("the {} is {}", field.what, gpu->text(field.key)));
  }
  found.detail = fmt::format("In the engine's cache {}.", join(values, ", and "));
  return found;
}

Result<void> run_if_xid(std::span<const std::string> arguments) {
  if (arguments.size() < 4) return fail("{} takes an engine, a UUID, an Xid and a command", kIfXidOp);
  const auto gpu = read_dcgm(arguments[0], arguments[1], 15s);
  if (!gpu) return fail(gpu.error());
  if (gpu->number(health::gpu::kXid) != parse_double(arguments[2])) return {};
  return carry_out(run_op({arguments.begin() + 3, arguments.end()}));
}

Result<void> repeat(std::span<const std::string> arguments) {
  const auto seconds = arguments.size() < 2 ? std::nullopt : parse_u64(arguments.front());
  if (!seconds) return fail("{} takes a number of seconds and a command", kRepeatOp);
  // So that no dcgmi outlives this, to inject after the undo.
  const InterruptGuard guard;
  const Program command{.arguments = {arguments.begin() + 1, arguments.end()}, .time_limit = 10s};
  for (const Deadline end{std::chrono::seconds(*seconds)}; !end.passed() && !interrupted(); pause_for(1s)) {
    if (const auto done = output_of(command); !done && !interrupted()) return fail(done.error());
  }
  return {};
}

}  // namespace backstay::chaos::dcgm
