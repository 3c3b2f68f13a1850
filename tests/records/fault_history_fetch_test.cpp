#include "base/hosts.h"
#include "controller/api.h"
#include "controller/api_fixture.h"
#include "records/fault_history.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Finding changed(Finding finding, void (*change)(Finding&)) {
  change(finding);
  return finding;
}

// The real lifecycle, store and API, over a past of ten days. The parameter is whether it enforces.
class FetchedHistory : public testing::TestWithParam<bool> {
 protected:
  void enrol(std::string_view list) {
    const auto names = expand_host_list(list).value();
    std::vector<Input> inputs;
    inputs.reserve(names.size());
    for (const auto& name : names) inputs.push_back({start, name, Reported{report_at(0h, {})}});
    engine.apply_all(inputs);
  }

  AgentReport report_at(Duration when, const std::vector<Finding>& faults) {
    return {.stream = "s",
            .sequence = ++sequence,
            .time = start + when,
            .status = faults.empty() ? Status::kHealthy : faults.front().status,
            .faults = faults,
            .busy = true};
  }

  void at(Duration when, const std::string& node, decltype(Input::what) what) {
    engine.apply_all({{start + when, node, std::move(what)}});
  }
  void fails(Duration when, const std::string& node, const Finding& fault = gpu_off_bus()) {
    at(when, node, Reported{report_at(when, {fault})});
  }
  // An enforcing controller would wait for a retest.
  void returns(Duration when, const std::string& node) {
    at(when, node, Reported{report_at(when, {})});
    if (GetParam()) at(when, node, Order{.verb = Order::Verb::kRelease});
  }

  Result<FaultHistory> fetch(const ApiLimits& limits = {}) {
    const auto server = serve_api("127.0.0.1:0", std::nullopt, engine, engine.store, limits).value();
    auto client = ControllerClient::to({.url = "http://" + server.address()}).value();
    return fetch_fault_history(client);
  }

  // "n1 at 2h for 3h"
  std::vector<std::string> faults() {
    const FaultHistory history = fetch().value();
    std::vector<std::string> lines;
    lines.reserve(history.faults.size());
    for (const auto& fault : history.faults) {
      lines.push_back(fmt::format("{} at {} for {}", history.names.at(fault.node),
                                  format_duration(fault.start - start),
                                  fault.end ? format_duration(*fault.end - fault.start) : "ever"));
    }
    return lines;
  }

  PlainEngine engine{PlainEngine::policy(GetParam())};
  Time start = wall_clock() - 240h;
  std::uint64_t sequence = 0;
};

TEST_P(FetchedHistory, HasEachFatalFaultUntilItsNodeReturns) {
  enrol("n[1-5]");
  fails(2h, "n2");
  fails(3h, "n2", changed(gpu_off_bus(), [](Finding& fault) { fault.component = "0000:1b:00"; }));
  fails(4h, "n1");
  returns(5h, "n2");
  fails(7h, "n2");
  returns(8h, "n2");
  EXPECT_THAT(faults(), ElementsAre("n2 at 2h for 3h", "n1 at 4h for ever", "n2 at 7h for 1h"));
  const FaultHistory history = fetch().value();
  EXPECT_EQ(history.nodes, 5);
  EXPECT_EQ(history.start, start);
  EXPECT_GE(history.end, start + 240h);
  EXPECT_EQ(history.faults.at(0).kind, "gpu.off_bus");
}

TEST_P(FetchedHistory, LeavesOutWhatWasInjectedOrOrderedOrStoppedNothing) {
  enrol("n[1-5]");
  fails(1h, "n1", changed(gpu_off_bus(), [](Finding& fault) { fault.injected = true; }));
  fails(2h, "n2", changed(gpu_off_bus(), [](Finding& fault) { fault.status = Status::kDegraded; }));
  at(3h, "n3", Order{.verb = Order::Verb::kQuarantine});
  fails(4h, "n3");
  at(5h, "n4", Order{.verb = Order::Verb::kMaintain, .length = 24h});
  fails(6h, "n4");
  returns(7h, "n4");
  at(8h, "n5", AgentLost{});
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_THAT(fetch().value().warnings, ElementsAre(HasSubstr("fell silent 1 time")));
}

// The history knows a suspension by the controller's words for it.
TEST_P(FetchedHistory, ExcusesOnlyTheFaultsWellInsideSomeoneElsesHold) {
  enrol("n[1-9]");
  for (const auto* node : {"n1", "n2", "n3"})
    at(1h, node, Seen{SeenNode{.name = node, .others_hold = "a new cable"}});
  fails(1h + 5min, "n1");
  at(2h, "n3", Seen{SeenNode{.name = "n3"}});
  fails(3h, "n2");
  fails(4h, "n3");
  EXPECT_THAT(fetch().value().names, testing::UnorderedElementsAre("n1", "n3"));
}

TEST_P(FetchedHistory, CountsADegradedNodeFromWhenItFailsAndThoseThatTheBreakerLeavesIn) {
  enrol("n[1-5]");
  fails(1h, "n5", changed(gpu_off_bus(), [](Finding& fault) { fault.status = Status::kDegraded; }));
  fails(2h, "n5");
  for (int i = 1; i <= 4; ++i) fails(i * 10h, fmt::format("n{}", i));
  EXPECT_THAT(faults(), ElementsAre("n5 at 2h for ever", "n1 at 10h for ever", "n2 at 20h for ever",
                                    "n3 at 30h for ever", "n4 at 40h for ever"));
}

TEST_P(FetchedHistory, DatesAFaultThatWasReportedLateAndCountsItOnce) {
  enrol("n[1-2]");
  for (const auto* node : {"n1", "n2"}) at(9h, node, Reported{report_at(6h, {gpu_off_bus()}), false});
  at(9h, "n1", Reported{report_at(9h, {})});
  fails(9h, "n2");
  EXPECT_THAT(faults(), ElementsAre("n1 at 6h for 3h", "n2 at 6h for ever"));
}

TEST_P(FetchedHistory, EndsTheFaultOfANodeThatIsForgotten) {
  enrol("n[1-2]");
  fails(1h, "n1");
  at(2h, "n1", AgentLost{});
  at(5h, "n1", Order{.verb = Order::Verb::kForget});
  EXPECT_THAT(faults(), ElementsAre("n1 at 1h for 4h"));
}

TEST_P(FetchedHistory, TurnsThePagesAndWaitsForTheRateLimit) {
  enrol("n[0001-1001]");
  fails(1h, "n1001");
  const FaultHistory history = fetch({.reads = {.every = 30ms, .burst = 1}}).value();
  EXPECT_EQ(history.nodes, 1001);
  EXPECT_THAT(history.names, ElementsAre("n1001"));
}

TEST_P(FetchedHistory, SaysThatANewControllerHasNone) {
  EXPECT_THAT(fetch().error().message, HasSubstr("has no history yet"));
}

INSTANTIATE_TEST_SUITE_P(Controller, FetchedHistory, testing::Bool(),
                         [](const auto& test) { return test.param ? "Enforcing" : "Advising"; });

}  // namespace
}  // namespace backstay::fleet
