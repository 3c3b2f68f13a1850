#pragma once

#include <sys/resource.h>

#include <csignal>
#include <future>
#include <map>
#include <mutex>

#include "controller/engine_parts.h"
#include "support/support.h"

namespace backstay::fleet::engine {

using namespace std::chrono_literals;

inline const Finding kOffBus{.status = Status::kFailed,
                             .component = "0000:9b:00",
                             .detail = "fell off the bus",
                             .glyph = "gpu.off_bus",
                             .name = "gpu.bus",
                             .gpu_uuid = "GPU-1234"};

// A scheduler's state, and what it has been asked.
struct FakeCluster {
  std::mutex mutex;
  std::map<std::string, SeenNode> nodes;
  std::map<std::string, std::string> phases;
  Standings standings;
  Refusals refusals;                      // of a standing
  std::vector<std::size_t> publications;  // the size of each
  bool is_down = false;
  std::vector<std::vector<std::string>> calls;
  std::function<void()> during_look;  // after it has read the nodes
  std::function<void()> after_drain;
};

class FakeScheduler final : public Scheduler {
 public:
  explicit FakeScheduler(FakeCluster& cluster) : cluster_(cluster) {}

  std::string_view name() const override { return "fake"; }

  Result<std::vector<SeenNode>> look() override {
    std::vector<SeenNode> nodes;
    {
      const std::scoped_lock lock(cluster_.mutex);
      if (cluster_.is_down) return fail("no answer");
      for (const auto& entry : cluster_.nodes) nodes.push_back(entry.second);
      standings_.clear();
      for (const auto& entry : cluster_.nodes) standings_[entry.first] = cluster_.standings[entry.first];
    }
    if (cluster_.during_look) std::exchange(cluster_.during_look, nullptr)();
    return nodes;
  }

  std::vector<Reconciled> reconcile(std::span<const WantedNode> wanted) override {
    const std::scoped_lock lock(cluster_.mutex);
    auto& call = cluster_.calls.emplace_back();
    std::vector<Reconciled> results;
    for (const WantedNode& node : wanted) {
      call.push_back(node.name);
      const bool answers = !cluster_.is_down && cluster_.nodes.contains(node.name);
      results.push_back(answers ? bring_about(node) : Reconciled{.name = node.name, .obstacle = "no answer"});
    }
    return results;
  }

  Standings standings() const override { return standings_; }

  Refusals publish(const Standings& wanted) override {
    const std::scoped_lock lock(cluster_.mutex);
    cluster_.publications.push_back(wanted.size());
    Refusals refusals;
    for (const auto& [name, standing] : wanted) {
      if (cluster_.refusals.contains(name)) {
        refusals[name] = cluster_.refusals[name];
      } else {
        cluster_.standings[name] = standing;
      }
    }
    return refusals;
  }

 private:
  Reconciled bring_about(const WantedNode& wanted) {
    SeenNode& node = cluster_.nodes[wanted.name];
    Reconciled result{.name = wanted.name};
    if (std::exchange(node.hold, wanted.hold) != wanted.hold)
      result.did.emplace_back(wanted.hold == Hold::kNone ? "resumed" : "drained");
    if (node.busy && node.hold != Hold::kNone) result.work = {"job 1"};
    if (node.hold == Hold::kOut && cluster_.after_drain) std::exchange(cluster_.after_drain, nullptr)();
    cluster_.phases[wanted.name] = wanted.phase;
    result.seen = node;
    return result;
  }

  FakeCluster& cluster_;
  Standings standings_;
};

class FakeLauncher final : public Launcher {
 public:
  explicit FakeLauncher(FakeCluster& cluster) : cluster_(cluster) {}

  Result<std::vector<FreeNode>> free_nodes() override {
    std::vector<FreeNode> free;
    for (const auto& [name, node] : cluster_.nodes) {
      if (!node.busy && node.hold != Hold::kOut) free.push_back({.name = name});
    }
    return free;
  }
  std::vector<GroupOutcome> run(const std::vector<GroupJob>& jobs) override {
    return {jobs.size(), GroupOutcome{}};
  }

 private:
  FakeCluster& cluster_;
};

// While this lives, the process can write no byte of any file.
class FullDisk {
 public:
  FullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

// The engine on a real store, without its threads. The scheduler has n1 to n4.
class EngineRig : public testing::Test {
 protected:
  EngineRig() {
    settings.scheduler = Settings::SchedulerKind::kSlurm;
    settings.policy.enforce = true;
    settings.policy.tests.bootstrap = false;
    settings.policy.breaker.fleet = {3, 0};
    settings.lost_after = 24h * 1000;
    add_nodes(4);
  }

  void add_nodes(int last) {
    for (int i = 1; i <= last; ++i) cluster.nodes[fmt::format("n{}", i)].name = fmt::format("n{}", i);
  }

  // What was not stored is lost, as after SIGKILL.
  void build() {
    parts.reset();
    Surroundings around{
        .clock = {[this] { return wall; }, [this] { return steady; }},
        .launcher = std::make_unique<FakeLauncher>(cluster),
        .run_program = [this](const Program& program) { return run_program(programs.emplace_back(program)); },
        .run_probe = [this](const ProbeRequest& request,
                            Launcher& launcher) { return probe(request, launcher); }};
    if (settings.scheduler != Settings::SchedulerKind::kNone) {
      around.for_looks = std::make_unique<FakeScheduler>(cluster);
      around.for_publishing = std::make_unique<FakeScheduler>(cluster);
      around.for_changes = std::make_unique<FakeScheduler>(cluster);
    }
    parts = std::make_unique<Parts>(settings, std::move(around), store, store.load().value(),
                                    scratch.path("bundles"),
                                    [this](std::string_view line) { log.emplace_back(line); });
  }

  void start() {
    build();
    look();
  }

  void look() {
    parts->looker().turn();
    parts->core().turn();
  }

  void settle() {
    do {
      parts->core().turn();
    } while (parts->reconciler().turn() == 0s);
  }

  void pass(Duration length) {
    for (; length > 0s; length -= 1s) {
      wall += 1s;
      steady += 1s;
      settle();
    }
  }

  std::future<Outcome<Reply>> post(const std::string& name, std::vector<AgentReport> sent) {
    auto promise = std::make_shared<std::promise<Outcome<Reply>>>();
    parts->report(name, std::move(sent),
                  [promise](Outcome<Reply> outcome) { promise->set_value(std::move(outcome)); });
    return promise->get_future();
  }

  // The agent's last report again.
  Outcome<Reply> repeat(const std::string& name) {
    auto reply = post(name, {reports[name]});
    parts->core().turn();
    return reply.get();
  }

  const AgentReport& next_report(const std::string& name, std::vector<Finding> faults,
                                 std::optional<Answer> given = {}) {
    AgentReport& last = reports[name];
    last = {.stream = "s",
            .sequence = last.sequence + 1,
            .time = wall,
            .boot_id = "b",
            .status = faults.empty() ? Status::kHealthy : faults.front().status,
            .faults = std::move(faults),
            .hardware = "8 H100",
            .answer = std::move(given)};
    return last;
  }

  Outcome<Reply> report(const std::string& name, std::vector<Finding> faults = {}) {
    next_report(name, std::move(faults));
    return repeat(name);
  }

  // Answers the request that a sign of life brings, which must be of this kind.
  void answer(const std::string& name, Request::Kind kind, std::vector<Finding> faults = {}) {
    settle();
    const auto request = repeat(name).value().request;
    ASSERT_TRUE(request && request->kind == kind);
    const bool fails = kind == Request::Kind::kRetest && !faults.empty();
    next_report(name, std::move(faults),
                Answer{request->id, fails ? Answer::Outcome::kFailed : Answer::Outcome::kPassed});
    ASSERT_TRUE(repeat(name));
  }

  Outcome<void> order(std::vector<std::string> names, Order::Verb verb) {
    std::optional<Outcome<void>> outcome;
    parts->order(std::move(names), {.verb = verb, .by = "ann", .length = 24h},
                 [&](Outcome<void> given) { outcome = std::move(given); });
    parts->core().turn();
    return outcome.value();
  }

  Nodes nodes() const {
    Nodes copy;
    parts->read([&](const Fleet& fleet, const Vitals&) { copy = fleet.state().nodes; });
    return copy;
  }
  Node node(const std::string& name) const { return nodes().at(name); }
  Vitals vitals() const {
    Vitals copy;
    parts->read([&](const Fleet&, const Vitals& now) { copy = now; });
    return copy;
  }

  template <typename What>
  std::size_t stored() const {
    std::size_t count = 0;
    EXPECT_TRUE(store.each_input(
        [&](const Input& input) { count += std::holds_alternative<What>(input.what) ? 1 : 0; }));
    return count;
  }

  Scratch scratch;
  Store store = Store::open(scratch.path("state")).value();
  Settings settings;
  FakeCluster cluster;
  Time wall = to_time({.year = 2026}).value();
  Duration steady = 1h;
  std::map<std::string, AgentReport> reports;
  std::vector<Program> programs;
  ProbeRunner probe;
  std::vector<std::string> log;
  std::unique_ptr<Parts> parts;
};

}  // namespace backstay::fleet::engine
