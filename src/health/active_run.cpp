#include "health/active_run.h"

#include <algorithm>
#include <future>

#include "base/text.h"
#include "gpu/keys.h"
#include "health/active_child.h"
#include "health/active_judge.h"
#include "health/active_rdma.h"
#include "health/active_targets.h"
#include "health/judge.h"
#include "os/cgroups.h"
#include "os/cores.h"
#include "os/own_programs.h"
#include "os/threads.h"

namespace backstay::health {
namespace active {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMebibyte = 1 << 20;

struct Plan {
  const ActiveRequest& request;
  const Config& config;
  Key backend;
  Duration load_time;
  Result<std::string> program;

  std::vector<Key> wanted(std::vector<Key> tests) const {
    std::erase_if(tests, [&](Key test) {
      const std::string check = fmt::format("active.{}", test);
      return (request.wants && !request.wants(check)) || !Selection{.skip = config.skip}.wants(check);
    });
    return tests;
  }

  void tell(std::string_view progress) const {
    if (request.on_progress) request.on_progress(progress);
  }
};

Duration load_time_of(const ActiveRequest& request, Key backend) {
  if (request.duration) return *request.duration;
  if (request.level == Level::kBurnIn) return backend == kCuda ? 15min : 5min;
  return backend == kCuda ? 25s : 2s;
}

Result<std::string> program_for(Key backend) {
  if (backend == kCpu) return find_own_program("backstay-burn");
  return find_own_program("backstay-burn-cuda").map_error([](const Error& error) {
    return Error{error.message + " (it is built only where there is a CUDA toolkit)"};
  });
}

// `busy` is about how long the tests take.
std::vector<Reading> run_on(const Plan& plan, const Target& target, const std::vector<Key>& tests,
                            Duration busy, const std::vector<std::string>& options,
                            const Target* peer = nullptr) {
  std::vector<Reading> readings;
  if (!target.state.empty() || !plan.program) {
    const bool is_barred = !target.state.empty();
    for (const Key test : tests) {
      readings.push_back(unfinished(test, target.id, is_barred ? Key(target.state) : kNotRun,
                                    is_barred ? target.why : plan.program.error().message));
    }
  } else {
    const auto seconds = fmt::format("{}", std::chrono::duration<double>(plan.load_time).count());
    // The last three would have cuBLAS compute in another precision than the one asked for.
    Program program{.arguments = {*plan.program, "--device", target.name, "--seconds", seconds},
                    .environment = {{"CUDA_VISIBLE_DEVICES", target.name + (peer ? "," + peer->name : "")},
                                    {"NVIDIA_TF32_OVERRIDE", ""},
                                    {"CUBLAS_EMULATE_SINGLE_PRECISION", ""},
                                    {"CUBLAS_EMULATE_DOUBLE_PRECISION", ""}},
                    .time_limit = busy + plan.config.time(kPatience)};
    if (peer != nullptr) program.arguments.insert(program.arguments.end(), {"--peer", peer->name});
    program.arguments.insert(program.arguments.end(), options.begin(), options.end());
    readings = run_tests(std::move(program), tests, target.id);
  }
  for (Reading& reading : readings) reading.set(kBackend, plan.backend);
  return readings;
}

// All at once, as a job would: that is what shows weak cooling or power.
std::vector<Reading> load(const Plan& plan, std::vector<Target>& targets, const std::vector<Key>& tests,
                          std::size_t at_once, const std::vector<std::string>& options) {
  std::vector<std::vector<Reading>> results(targets.size());
  for_each_index(targets.size(), at_once, [&](std::size_t i, unsigned) {
    results[i] = run_on(plan, targets[i], tests, plan.load_time * 3 / 2, options);
  });
  std::vector<Reading> readings;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (Reading& reading : results[i]) {
      if (reading.text(kTest) == kThroughput)
        reading.set(kGroup, targets[i].model).set(kModel, targets[i].model);
      if (reading.text(kState) == kHung || reading.text(kState) == kFaulted) {
        targets[i].state = kNotRun;
        targets[i].why = "it failed an earlier test";
      }
      readings.push_back(std::move(reading));
    }
  }
  return readings;
}

std::vector<Reading> test_cores(const Plan& plan) {
  const SystemFiles machine;
  auto targets = cpu_targets(machine, allowed_cores());
  const auto tests = plan.wanted({kProducts, kMemory, kThroughput, kHostBandwidth});
  if (tests.empty() || targets.empty()) return {};
  // Half of what is free, of which each program needs some for itself.
  constexpr std::uint64_t kOwnBytes = 16 * kMebibyte;
  const auto budget = std::max(spare_memory_bytes(machine) / 2, 2 * kOwnBytes);
  const auto at_once = std::min<std::uint64_t>(targets.size(), budget / (2 * kOwnBytes));
  const auto most = (plan.request.level == Level::kBurnIn ? 1024 : 64) * kMebibyte;
  const auto bytes = std::min(most, budget / at_once - kOwnBytes);
  plan.tell(
      fmt::format("loading {} for {}", counted(targets.size(), "core"), format_duration(plan.load_time)));
  return load(plan, targets, tests, at_once, {"--memory-bytes", std::to_string(bytes)});
}

// The next GPU that may be loaded, round the ring.
const Target* peer_of(const std::vector<Target>& targets, std::size_t index) {
  for (std::size_t step = 1; step < targets.size(); ++step) {
    const Target& other = targets[(index + step) % targets.size()];
    if (other.state.empty()) return &other;
  }
  return nullptr;
}

// On a thread of its own, which it moves.
std::vector<Reading> test_copies(const Plan& plan, const Target& target, const Target* peer) {
  const bool is_near = move_near(SystemFiles(), target.id + ".0");
  auto readings = run_on(plan, target, plan.wanted({kHostBandwidth, kPeerBandwidth}), {}, {}, peer);
  for (Reading& reading : readings) {
    if (reading.text(kTest) == kHostBandwidth) {
      if (is_near) reading.set(kGroup, target.model + " " + target.link).set(kModel, target.model);
    } else if (peer != nullptr) {
      reading.set(kPeer, peer->id);
      if (target.nvlink && peer->nvlink) reading.set(kGroup, target.model).set(kModel, target.model);
    }
  }
  return readings;
}

std::vector<Reading> test_gpus(const Plan& plan, std::vector<Target> targets) {
  const auto is_free = [](const Target& target) { return target.state.empty(); };
  const auto tests = plan.wanted({kProducts, kMemory, kThroughput});
  if (const auto count = std::ranges::count_if(targets, is_free); count > 0 && plan.program && !tests.empty())
    plan.tell(fmt::format("loading {} for {}", counted(count, "GPU"), format_duration(plan.load_time)));
  auto readings = load(plan, targets, tests, targets.size(), {});
  if (plan.wanted({kHostBandwidth, kPeerBandwidth}).empty()) return readings;
  // One at a time, since GPUs share PCIe switches.
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (is_free(targets[i]) && plan.program) plan.tell("copying to and from " + targets[i].id);
    auto copies =
        std::async(std::launch::async, [&] { return test_copies(plan, targets[i], peer_of(targets, i)); });
    std::ranges::move(copies.get(), back_inserter(readings));
  }
  return readings;
}

Result<Key> backend_for(const ActiveRequest& request, const SensorSetup& setup, const Readings& passive) {
  if (request.backend == kCpu && !request.gpus.empty()) return fail("--gpu does not go with --backend cpu");
  if (request.backend == kCpu) return kCpu;
  if (request.backend == kCuda) return kCuda;
  if (!request.backend.empty()) return fail("--backend: expected cuda or cpu, found \"{}\"", request.backend);
  const bool is_blind = passive.find(kStuckKind, "nvml") != nullptr;
  if (has_gpus(passive) || is_blind || !request.gpus.empty() || setup.config.expect.gpus > 0) return kCuda;
  if (!passive.live) return fail("active checks load this machine, so they cannot be run on a capture");
  return kCpu;
}

}  // namespace
}  // namespace active

Result<std::vector<Reading>> run_active_checks(const ActiveRequest& request, const SensorSetup& setup,
                                               const Readings& passive) {
  using namespace active;
  if (request.duration && *request.duration <= Duration(0)) return fail("--duration must be more than zero");
  const auto backend = backend_for(request, setup, passive);
  if (!backend) return fail(backend.error());
  const Plan plan{request, setup.config, *backend, load_time_of(request, *backend), program_for(*backend)};
  const bool fresh = passive.live && setup.inputs.nvidia_smi.empty();
  std::vector<Reading> readings;
  if (*backend == kCpu) {
    readings = test_cores(plan);
  } else {
    auto targets = gpu_targets(passive, request.gpus, fresh);
    if (!targets) return fail(targets.error());
    readings = test_gpus(plan, std::move(*targets));
  }
  if (passive.live && !plan.wanted({kRdmaBandwidth}).empty()) {
    const auto tell = [&](std::string_view progress) { plan.tell(progress); };
    std::ranges::move(test_ports(setup, passive, request.level == Level::kBurnIn ? 20s : 2s, tell),
                      back_inserter(readings));
  }
  return readings;
}

}  // namespace backstay::health
