#include "controller/webhooks.h"

#include <future>

#include "base/hosts.h"
#include "base/text.h"
#include "controller/api_fixture.h"
#include "controller/feed.h"
#include "controller/fleet_metrics.h"
#include "net/http_server.h"
#include "view/folded.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<std::string> hosts(std::string_view list) { return expand_host_list(list).value(); }

class Feeds : public testing::Test {
 protected:
  FeedSetup setup() {
    return {.key = "hook", .post = [this](const std::string& json) -> Result<void> {
              if (is_down) return fail("no answer");
              posts.push_back(parse_json(json).value());
              return {};
            }};
  }
  void start_slack() { feed = slack_feed(setup(), engine->store).value(); }
  void start_alerts() { feed = alertmanager_feed(setup(), *engine, engine->store).value(); }

  // What was posted meanwhile.
  std::vector<Json> pass(Duration time) {
    for (const Time end = now + time; now < end;) std::ignore = feed->step(now += 1s);
    return std::exchange(posts, {});
  }

  std::string one_message() {
    const auto messages = pass(10s);
    EXPECT_EQ(messages.size(), 1);
    return messages.empty() ? "" : messages.front()["text"].text;
  }

  // Of the one request that is made: "n1 firing", "storm resolved".
  std::vector<std::string> alerts_within(Duration time) {
    const auto requests = pass(time);
    EXPECT_LE(requests.size(), 1);
    std::vector<std::string> alerts;
    if (requests.empty()) return alerts;
    for (const Json& alert : requests.front().items) {
      const Json& labels = alert["labels"];
      alerts.push_back(labels["node"].text + labels["kind"].text + (labels.has("advice") ? " advice" : "") +
                       (labels.has("injected") ? " injected" : "") +
                       (alert["endsAt"].text > format_time(now) ? " firing" : " resolved"));
    }
    return alerts;
  }

  std::optional<PlainEngine> engine{PlainEngine::policy()};
  std::unique_ptr<Feed> feed;
  std::vector<Json> posts;
  bool is_down = false;
  Time now = wall_clock() + 1min;
};

TEST_F(Feeds, SlackStartsWithWhatHappensNextAndLeavesOutRoutine) {
  engine->tell({"n1"}, {gpu_off_bus()});
  start_slack();
  engine->tell(hosts("n[2-9]"));
  EXPECT_THAT(pass(10s), IsEmpty());
  engine->tell({"n2"}, {gpu_off_bus()});
  EXPECT_EQ(one_message(), "*Quarantined* `n2`: `gpu.lost 0000:9b:00: the GPU has fallen off the bus`");
}

TEST_F(Feeds, SlackLosesNothingToAnOutageAndARestartAndRepeatsNothing) {
  start_slack();
  is_down = true;
  engine->tell({"n1"}, {gpu_off_bus()});
  pass(5min);
  engine->apply("n1", Order{.verb = Order::Verb::kRelease, .by = "ann"});
  pass(10s);
  start_slack();
  is_down = false;
  EXPECT_THAT(one_message(), testing::ContainsRegex("Quarantined.* ago.*\n.*Order by ann.*\n.*Released"));
  start_slack();
  EXPECT_THAT(pass(10s), IsEmpty());
}

TEST_F(Feeds, SlackSaysWhoseTextItQuotesAndWhatAJobComplainedOf) {
  start_slack();
  engine->tell({"n1"}, {gpu_off_bus("one")});
  engine->tell({"n2"}, {gpu_off_bus("two")});
  AgentReport report{.stream = "s", .sequence = 1, .status = Status::kHealthy, .busy = true};
  report.complaint.emplace().job = "77";
  report.complaint->text = "NaN";
  engine->apply("n3", Reported{report});
  EXPECT_THAT(one_message(), testing::AllOf(HasSubstr("(2 nodes), such as `n1`: `gpu.lost 0000:9b:00: one`"),
                                            HasSubstr("*Complaint* `n3`: `job 77 reported it: NaN`")));
}

TEST_F(Feeds, SlackHearsOfAStormOnce) {
  engine->tell(hosts("m[001-050]"), {}, {{"bios", "1"}});
  start_slack();
  Finding fault = gpu_off_bus();
  fault.injected = true;
  for (int second = 0; second < 10; ++second) {
    engine->tell(hosts(fmt::format("n[{}-{}]", 100 + (second * 15), 114 + (second * 15))), {fault},
                 {{"bios", "2"}});
    EXPECT_THAT(pass(2s), IsEmpty());
  }
  engine->apply("", Tick{});
  const std::string text = one_message();
  EXPECT_THAT(text, testing::StartsWith("*Incident 1 (storm)* [injected fault]: 150 nodes failed together"));
  EXPECT_THAT(text, HasSubstr("`n[100-249]` (150 nodes)"));
  EXPECT_THAT(text, HasSubstr("In common: `bios = 2`"));
  EXPECT_LT(text.size(), 1000);
}

TEST_F(Feeds, SlackIsToldEvenIfThingsNeverGoQuiet) {
  engine->tell({"n1"});
  start_slack();
  std::vector<Json> messages;
  for (int i = 0; i < 25 && messages.empty(); ++i) {
    engine->apply(
        "n1", Order{.verb = Order::Verb::kMaintain, .by = "ann", .reason = std::to_string(i), .length = 1h});
    messages = pass(3s);
  }
  ASSERT_EQ(messages.size(), 1);
  EXPECT_THAT(messages[0]["text"].text, HasSubstr("And 9 more"));
}

TEST_F(Feeds, SlackGetsNoMarkupFromANodeAndIsToldOfAdvice) {
  engine.emplace(PlainEngine::policy(false));
  start_slack();
  engine->tell({"n1"}, {gpu_off_bus("<!channel> & `*x*`")});
  EXPECT_EQ(one_message(),
            "*Quarantined* [advice only: nothing was changed] `n1`: `gpu.lost 0000:9b:00: &lt;!channel&gt; "
            "&amp; '*x*'`");
}

TEST_F(Feeds, AnAlertIsSentAgainWhileItFiresAndResolvedAfterARestart) {
  start_alerts();
  EXPECT_THAT(pass(2min), IsEmpty());
  engine->tell({"n1"}, {gpu_off_bus()});
  EXPECT_THAT(alerts_within(50s), ElementsAre("n1 firing"));
  EXPECT_THAT(alerts_within(50s), ElementsAre("n1 firing"));
  is_down = true;
  engine->apply("n1", Order{.verb = Order::Verb::kRelease, .by = "ann"});
  pass(5s);
  start_alerts();
  pass(5s);
  is_down = false;
  EXPECT_THAT(alerts_within(3min), ElementsAre("n1 resolved"));
}

TEST_F(Feeds, AStoreThatCannotBeReadResolvesNoAlert) {
  start_alerts();
  engine->tell({"n1"}, {gpu_off_bus()});
  pass(2s);
  engine->apply("n1", Order{.verb = Order::Verb::kForget});
  engine->vitals.store_error = "disk I/O error";
  EXPECT_THAT(alerts_within(90s), ElementsAre("n1 firing"));
}

TEST_F(Feeds, AStormIsOneAlertBesideThoseThatFiredFirst) {
  engine.emplace(PlainEngine::policy(false));
  start_alerts();
  Finding fault = gpu_off_bus();
  fault.injected = true;
  engine->tell({"n001"}, {fault});
  EXPECT_THAT(alerts_within(2s), ElementsAre("n001 advice injected firing"));
  engine->tell(hosts("n[002-150]"), {gpu_off_bus()});
  EXPECT_THAT(alerts_within(2s), ElementsAre("storm advice firing", "n001 advice injected firing"));
}

TEST_F(Feeds, ReadsTheAlertsThatVersionOneStored) {
  ASSERT_TRUE(engine->store.set_value(
      "hook",
      R"({"schema":"backstay.alerts/1","firing":[{"labels":{"alertname":"BackstayNodeOut","node":"n1"},)"
      R"("annotations":{"summary":"n1: gone"},"startsAt":"2020-03-03T10:00:00Z"}]})"));
  start_alerts();
  EXPECT_THAT(alerts_within(2s), ElementsAre("n1 resolved"));
}

TEST_F(Feeds, ASilentReceiverDelaysNoOtherAndNoSecretIsLogged) {
  std::promise<std::string> logged;
  std::promise<HttpServer::Respond> held;
  const auto receive = [&](const ServedRequest& request, const HttpServer::Respond& respond) {
    if (request.path == "/silent/api/v2/alerts") return held.set_value(respond);
    respond({.status = 404, .body = "there is no " + request.path});
  };
  const auto server = HttpServer::listen("127.0.0.1:0", receive, {.body_bytes = 9999}, std::nullopt).value();
  const std::string origin = "http://" + server.address();
  const Settings settings{.webhooks = {{.shape = Webhook::Shape::kAlertmanager, .url = origin + "/silent/"},
                                       {.shape = Webhook::Shape::kAlertmanager,
                                        .url_file = engine->scratch.write("url", origin + "/secret\n")}}};
  engine->tell({"n1"}, {gpu_off_bus()});
  const auto hooks = Webhooks::start(settings, *engine, engine->store,
                                     [&](std::string_view line) { logged.set_value(std::string(line)); });
  ASSERT_TRUE(hooks);
  EXPECT_EQ(logged.get_future().get(),
            "webhook 2 (Alertmanager): it answered with status 404; will keep trying");
  const std::string page = FleetMetrics(*engine, engine->store, &*hooks).page({});
  EXPECT_THAT(page, HasSubstr("webhook_up{webhook=\"2\",shape=\"alertmanager\"} 0\n"));
  EXPECT_THAT(page, HasSubstr("webhook_failures_total{webhook=\"1\",shape=\"alertmanager\"} 0\n"));
  held.get_future().get()({});
}

TEST_F(Feeds, RefusesAMalformedUrlWithoutShowingIt) {
  const auto hooks =
      Webhooks::start({.webhooks = {{.url = "hooks.example/secret"}}}, *engine, engine->store, {});
  ASSERT_FALSE(hooks);
  EXPECT_THAT(hooks.error().message,
              testing::AllOf(HasSubstr("webhook 1 (Slack)"), Not(HasSubstr("secret"))));
}

TEST(Folded, CountsTheNamesThatDoNotFit) {
  EXPECT_EQ(folded({"n3", "n1", "n2", "x"}), "n[1-3],x");
  EXPECT_EQ(folded({"ant", "bee", "cat", "dog"}, 8), "ant,bee and 2 more");
  EXPECT_EQ(folded({}), "");
}

}  // namespace
}  // namespace backstay::fleet
