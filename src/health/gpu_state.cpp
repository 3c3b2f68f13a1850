#include "health/gpu_state.h"

#include <algorithm>

#include "base/text.h"

namespace backstay::health::gpu {
namespace {

using enum Status;

struct Recovery {
  std::string_view name;
  Status status;
  std::string_view action;
};

// By NVML's number, from 1. The last stands for any that is newer than this table.
constexpr Recovery kRecoveries[] = {
    {"a GPU reset", kFailed, "Drain the node and reset the GPU with nvidia-smi -r."},
    {"a reboot of the node", kFailed, "Drain the node and reboot it."},
    {"a drain of peer-to-peer traffic", kFailed,
     "Stop the jobs that use this GPU's peers, then check again."},
    {"a drain and a reset", kFailed, "Drain the node, and reset the GPU once its jobs have ended."},
    {"a recovery of the IMEX domain", kDegraded, "Restart nvidia-imex on the nodes of this NVLink domain."},
    {"a reset of the GPU's PCIe bus", kFailed, "Drain the node and reboot it, which resets the bus too."},
    {"a reboot of the system", kFailed, "Drain the node and reboot it."},
    {"a recovery action", kDegraded, "Do what nvidia-smi -q shows as GPU Recovery Action."},
};

// As against a missing permission, or a gap in a capture.
bool is_drivers_error(std::string_view why) {
  return lower(why).starts_with("unknown error") || why == "ERR!";
}

// A GPU whose firmware has stopped is still listed, but gives not even its temperature.
bool has_stopped(const Reading& gpu) {
  return is_drivers_error(gpu.error(kTemperature)) &&
         std::ranges::count_if(gpu.errors, [](const auto& error) { return is_drivers_error(error.second); }) >
             1;
}

}  // namespace

Finding judge_lost(const Examined& gpu) {
  if (gpu.is_set(kLost)) {
    return {.status = kFailed,
            .detail = "the GPU is lost: the driver cannot reach it",
            .reading = "lost",
            .limit = "present",
            .glyph = "gpu.unreachable"};
  }
  if (has_stopped(gpu.reading)) {
    return {.status = kFailed,
            .detail = "the GPU is listed, but answers with errors",
            .reading = std::string(gpu.reading.error(kTemperature)),
            .limit = "an answer",
            .glyph = "gpu.unreadable",
            .may_pass = true};
  }
  return gpu.errs(kTemperature).value_or(Finding{.status = kHealthy, .detail = "the GPU answers"});
}

Finding judge_model(const Examined& gpu) {
  const std::string& wanted = gpu.evidence.config.expect.gpu_model;
  const std::string model(gpu.reading.text(kModel));
  if (wanted.empty()) return {.status = kSkipped, .detail = "expect.gpu_model is not set", .reading = model};
  if (auto lack = gpu.lacks({kModel}, "its model")) return *lack;
  if (contains(lower(model), lower(wanted)))
    return {.status = kHealthy, .detail = "the model is as expected", .reading = model, .limit = wanted};
  return {.status = kDegraded,
          .detail = fmt::format("the model is {}, not {}", model, wanted),
          .reading = model,
          .limit = wanted,
          .glyph = "gpu.unexpected"};
}

Finding judge_recovery(const Examined& gpu) {
  std::uint64_t number = gpu.reading.count(kRecoveryAction).value_or(0);
  if (number == 0 && gpu.is_set(kResetRequired)) number = 1;
  if (number == 0) {
    return gpu.lacks({kRecoveryAction, kResetRequired}, "a recovery action")
        .value_or(Finding{.status = kHealthy,
                          .detail = "the driver asks for no recovery",
                          .reading = "none",
                          .limit = "none"});
  }
  const Recovery& recovery = kRecoveries[std::min<std::uint64_t>(number, std::size(kRecoveries)) - 1];
  return {.status = recovery.status,
          .detail = fmt::format("the driver asks for {}", recovery.name),
          .reading = std::string(recovery.name),
          .limit = "none",
          .glyph = "gpu.needs_reset",
          .action = fmt::format("{} The cause is this GPU's last Xid in the kernel log.", recovery.action)};
}

Finding judge_inforom(const Examined& gpu) {
  if (!gpu.is_set(kInforomCorrupt)) {
    return gpu.lacks({kInforomCorrupt}, "the infoROM's checksum")
        .value_or(Finding{.status = kHealthy, .detail = "the infoROM is sound"});
  }
  return {.status = kDegraded,
          .detail = "the infoROM is corrupt",
          .reading = "corrupt",
          .limit = "valid",
          .glyph = "gpu.inforom"};
}

}  // namespace backstay::health::gpu
