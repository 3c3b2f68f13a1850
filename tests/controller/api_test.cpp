#include "controller/api.h"

#include <future>
#include <latch>

#include "base/hosts.h"
#include "base/text.h"
#include "controller/api_fixture.h"
#include "controller/api_json.h"
#include "controller/api_routes.h"
#include "controller/trust_folder.h"
#include "net/http.h"
#include "records/agent_report_json.h"

namespace backstay::fleet {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Headers = std::vector<std::string>;

std::vector<std::string> hosts(std::string_view list) { return expand_host_list(list).value(); }

std::string a_report() {
  const AgentReport report{.stream = "t", .sequence = 1, .time = wall_clock(), .status = Status::kHealthy};
  return reports_json({&report, 1});
}

std::vector<std::string> column(const Json& array, std::string_view key) {
  std::vector<std::string> values;
  values.reserve(array.items.size());
  for (const Json& item : array.items) values.push_back(item[key].text);
  return values;
}

class Api : public testing::Test {
 protected:
  void serve(const ApiLimits& limits = {}, std::optional<Gate> gate = std::nullopt) {
    const std::string scheme = gate ? "https://" : "http://";
    server.emplace(serve_api("127.0.0.1:0", std::move(gate), engine, engine.store, limits).value());
    origin = scheme + server->address();
  }

  HttpResponse send(std::string method, std::string target, std::string body = "",
                    Headers headers = {}) const {
    if (method == "POST" && !contains(join(headers, ""), "Content-Type"))
      headers.emplace_back("Content-Type: application/json");
    return send({std::move(method), std::move(target), std::move(headers), std::move(body)});
  }

  HttpResponse send(const HttpRequest& request) const {
    const auto response = HttpClient(origin, trust, {.retries = false}).send(request, Deadline(60s));
    return response ? *response : HttpResponse{.body = response.error().message};
  }

  Json get(const std::string& path) const {
    const HttpResponse response = send("GET", "/api/v1/" + path);
    EXPECT_EQ(response.status, 200) << response.body;
    return parse_json(response.body).value_or(Json());
  }

  HttpResponse order(std::string body, Headers headers = {}) const {
    return send("POST", "/api/v1/orders", std::move(body), std::move(headers));
  }
  HttpResponse report(const std::string& node, Headers headers = {}) const {
    return send("POST", "/api/v1/nodes/" + node + "/reports", a_report(), std::move(headers));
  }

  PlainEngine engine{PlainEngine::policy()};
  std::optional<HttpServer> server;
  std::string origin;
  Trust trust;
};

void expect_error(const HttpResponse& response, long status, const std::string& words) {
  EXPECT_EQ(response.status, status) << response.body;
  const Json error = parse_json(response.body).value_or(Json());
  EXPECT_EQ(error["schema"].text, "backstay.error/1") << response.body;
  EXPECT_THAT(error["error"].text, HasSubstr(words));
}

TEST_F(Api, NeedsTokensOffLoopback) {
  // An address of no machine: were the guard gone, this would still not listen.
  const auto refused = serve_api("192.0.2.1:0", std::nullopt, engine, engine.store);
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, HasSubstr("controller init"));
}

TEST_F(Api, EnrolsANodeAndKeepsItsConnection) {
  serve();
  const HttpResponse response = report("n1");
  EXPECT_TRUE(parse_reply(response.body)) << response.body;
  EXPECT_EQ(response.header("connection"), "keep-alive");
  EXPECT_EQ(response.header("x-content-type-options"), "nosniff");
  EXPECT_THAT(response.header("content-security-policy"), HasSubstr("default-src 'none'"));
  EXPECT_EQ(get("nodes/n1")["phase"].text, "healthy");
}

TEST_F(Api, NamesWhatIsWrongWithARequest) {
  engine.tell({"n1"});
  serve({.body_values = 100});
  expect_error(send("GET", "/api/v1/nodez"), 404, "no route");
  expect_error(send("GET", "/api/v1/nodes/n2"), 404, "no node \"n2\"");
  expect_error(send("GET", "/api/v1/nodes/n1/bundle"), 404, "no bundle");
  expect_error(send("GET", "/api/v1/incidents/1"), 404, "no incident");
  expect_error(send("GET", "/api/v1/incidents/x"), 400, "not a number");
  expect_error(send("GET", "/api/v1/nodes?stat=healthy"), 400, "state phase");
  expect_error(send("GET", "/api/v1/nodes?state=ill"), 400, "quarantined");
  expect_error(send("GET", "/api/v1/nodes?label=rack"), 400, "KEY=VALUE");
  expect_error(send("GET", "/api/v1/audit?limit=0"), 400, "from 1 to 1000");
  expect_error(send("GET", "/api/v1/audit?since=today"), 400, "since");
  expect_error(send("DELETE", "/api/v1/probes"), 405, "GET and POST");
  EXPECT_EQ(send("GET", "/api/v1/orders").header("allow"), "POST");
  expect_error(send("POST", "/api/v1/nodes/n1/reports", "{"), 400, "JSON");
  expect_error(order("[" + std::string(200, ',') + "]"), 413, "100 values");
  expect_error(order(R"({"verb":"release","nodes":["n1","n2"]})"), 404, "n2");
  expect_error(order(R"({"verb":"resume"})"), 409, "no storm");
  for (const std::string& name : {"-n1"s, "n%2F1"s, "n;1"s, ""s, std::string(254, 'n')})
    expect_error(report(name), 400, "not the name");
}

TEST_F(Api, RefusesALargeBody) {
  serve({.body_bytes = 100});
  expect_error(order(std::string(101, ' ')), 413, "100 bytes");
}

TEST_F(Api, AsksAnAgentToTryAgainWhenItCannotStore) {
  serve();
  engine.is_full = true;
  expect_error(report("n1"), 503, "disk is full");
  EXPECT_EQ(report("n1").header("retry-after"), "2");
}

TEST_F(Api, FiltersAndPagesNodes) {
  engine.tell(hosts("n[001-400]"), {}, {{"rack", "a"}});
  engine.tell(hosts("n[401-450]"), {}, {{"rack", "b b"}});
  engine.tell({"n007", "n300"}, {gpu_off_bus()}, {{"rack", "a"}});
  engine.apply("n402", AgentLost{});
  serve();
  EXPECT_EQ(column(get("nodes")["nodes"], "name"), hosts("n[001-450]"));
  EXPECT_THAT(column(get("nodes?state=quarantined,unknown")["nodes"], "name"),
              ElementsAre("n007", "n300", "n402"));
  EXPECT_EQ(get("nodes?phase=healthy&label=rack%3Db%20b")["nodes"].items.size(), 50);
  std::vector<std::string> ends;
  do {
    ends.push_back(get("nodes?limit=225&after=" + (ends.empty() ? "" : ends.back()))["next"].text);
  } while (!ends.back().empty() && ends.size() < 5);
  EXPECT_THAT(ends, ElementsAre("n225", ""));
  EXPECT_EQ(get("status")["states"]["healthy"].text, "447");
}

TEST_F(Api, PagesTheAuditBothWays) {
  engine.tell(hosts("n[1-5]"));
  serve();
  const Json newest = get("audit?kind=phase&limit=3");
  EXPECT_THAT(column(newest["records"], "node"), ElementsAre("n5", "n4", "n3"));
  const Json older = get("audit?kind=phase&limit=2&before=" + newest["next"].text);
  EXPECT_THAT(column(older["records"], "node"), ElementsAre("n2", "n1"));
  EXPECT_FALSE(older.has("next"));
  EXPECT_THAT(column(get("audit?kind=phase&limit=2&after=0")["records"], "node"), ElementsAre("n1", "n2"));
  EXPECT_THAT(column(get("audit?kind=phase&node=n4")["records"], "to"), ElementsAre("healthy"));
  EXPECT_TRUE(get("audit?since=2200-01-01T00:00:00Z")["records"].items.empty());
}

TEST_F(Api, GivesIncidentsAndProbes) {
  engine.tell(hosts("n[01-40]"), {}, {{"bios", "1"}});
  engine.tell(hosts("m[01-12]"), {gpu_off_bus()}, {{"bios", "2"}});
  serve();
  EXPECT_EQ(get("incidents/1")["common_causes"].items.at(0)["where"]["bios"].text, "2");
  EXPECT_THAT(column(get("incidents")["incidents"], "kind"), ElementsAre("storm"));
  EXPECT_EQ(order(R"({"verb":"resume"})").status, 200);
  EXPECT_THAT(column(get("incidents?open=true")["incidents"], "kind"), Not(testing::Contains("storm")));
  EXPECT_TRUE(get("incidents")["incidents"].items.back().has("closed"));

  const ProbeResult probe{.time = wall_clock(),
                          .method = "gloo",
                          .status = Status::kHealthy,
                          .nodes = {{.name = "n01", .status = Status::kHealthy, .speed = 0.75}}};
  EXPECT_EQ(send("POST", "/api/v1/probes", probe_json(probe)).status, 200);
  EXPECT_EQ(probe_from(get("probes")["probes"].items.at(0)).value(), probe);
  EXPECT_EQ(get("nodes/n01")["speed"].text, "0.75");
  EXPECT_EQ(get("nodes/n01")["speed_class"].text, "slow");
}

TEST_F(Api, LetsNoWebPageDriveItWithoutTokens) {
  engine.tell({"n1"});
  serve();
  const std::string body = R"({"verb":"quarantine","nodes":["n1"],"by":"ann"})";
  expect_error(order(body, {"Content-Type: text/plain"}), 415, "application/json");
  expect_error(order(body, {"Origin: http://site.example"}), 403, "another site");
  expect_error(order(body, {"Origin: null"}), 403, "another site");
  for (const std::string host : {"site.example:9478", "localhost.site.example", "127.0.0.1.site.example:1"})
    expect_error(send("GET", "/api/v1/nodes", "", {"Host: " + host}), 403, "only as localhost");
  for (const std::string host : {"localhost", "LocalHost:8000", "[::1]", "[::1]:1"})
    EXPECT_EQ(send("GET", "/api/v1/nodes", "", {"Host: " + host}).status, 200) << host;
  EXPECT_EQ(get("nodes/n1")["phase"].text, "healthy");
  EXPECT_EQ(order(body, {"Content-Type: Application/JSON; charset=utf-8", "Origin: " + origin}).status, 200);
  EXPECT_THAT(column(get("audit?kind=order")["records"], "by"), ElementsAre("ann"));
}

TEST_F(Api, LimitsEachNodeAloneAndTheirNumber) {
  engine.tell({"n1"});
  serve({.reports = {1h, 2}, .reads = {1h, 1}, .nodes = 2});
  EXPECT_EQ(report("n1").status, 200);
  EXPECT_EQ(report("n1").status, 200);
  expect_error(report("n1"), 429, "n1");
  EXPECT_GT(parse_u64(report("n1").header("retry-after")), 60);
  EXPECT_EQ(report("n2").status, 200);
  get("status");
  expect_error(send("GET", "/api/v1/status"), 429, "127.0.0.1");
  EXPECT_EQ(send("GET", "/healthz").status, 200);
  expect_error(report("n3"), 409, "limit of 2 nodes");
  EXPECT_EQ(order(R"({"verb":"forget","nodes":["n2"]})").status, 200);
}

TEST_F(Api, MakesRoomForANodeOnceAnotherIsForgotten) {
  engine.tell({"n1"});
  Roll roll(engine, 1);
  const Time now = wall_clock();
  EXPECT_FALSE(roll.admit("n2", now));
  engine.apply("n1", Order{.verb = Order::Verb::kForget});
  EXPECT_TRUE(roll.admit("n2", now + 1min));
}

TEST_F(Api, TakesReportsAndOrdersWhileAReadIsStuck) {
  serve();
  std::promise<void> stuck;
  std::latch go_on(1);
  engine.before_read = [&] {
    stuck.set_value();
    go_on.wait();
  };
  auto read = std::async(std::launch::async, [&] { return send("GET", "/api/v1/nodes"); });
  stuck.get_future().wait();
  EXPECT_EQ(report("n1").status, 200);
  EXPECT_EQ(order(R"({"verb":"quarantine","nodes":["n1"]})").status, 200);
  go_on.count_down();
  EXPECT_THAT(read.get().body, HasSubstr("quarantined"));
}

TEST_F(Api, CountsInItsMetricsWhatHappenedSinceItStarted) {
  engine.tell(hosts("n[1-3]"));
  serve();
  Finding injected = gpu_off_bus();
  injected.injected = true;
  engine.tell({"n1"}, {gpu_off_bus()});
  engine.tell({"n2"}, {injected});
  engine.apply("n3", Probed{{.name = "n3", .status = Status::kHealthy, .speed = 0.5}});
  ASSERT_TRUE(engine.store.commit({}, {.audit = {{.kind = AuditRecord::Kind::kCapacity, .took = 90s}}}, {}));
  send("GET", "/metrics");
  const std::string page = send("GET", "/metrics").body;
  for (const std::string line :
       {R"(nodes{phase="quarantined"} 2)", "lost_nodes 2", "breaker_limit_nodes 3",
        R"(phase_changes_total{phase="quarantined"} 1)", R"(phase_changes_total{phase="healthy"} 0)",
        R"(injected_phase_changes_total{phase="quarantined"} 1)", "recovery_seconds_total 90",
        R"(node_state{node="n1",state="quarantined",glyph="gpu.off_bus"} 1)",
        R"(node_speed_ratio{node="n3"} 0.5)"})
    EXPECT_THAT(page, HasSubstr("\nbackstay_fleet_" + line + "\n"));
  EXPECT_THAT(page, Not(HasSubstr(R"(node_state{node="n3")")));
}

class GatedApi : public Api {
 protected:
  void serve_with_tokens(const ApiLimits& limits = {}) {
    const std::string folder = engine.scratch.path("trust");
    ASSERT_TRUE(create_trust_folder(folder, {}, wall_clock()));
    const TokenBook book = read_token_book(folder).value();
    for (const Caller& caller : std::vector<Caller>{
             {Role::kOperator, "ann"}, {Role::kReader, "screen"}, {Role::kAgent, "n1"}, {Role::kAgent, "n2"}})
      tokens[caller.name] = book.token_for(caller);
    trust.ca_file = trust_file(folder, kCaCertificateFile);
    serve(limits, Gate::load(folder).value());
  }

  Headers as(const std::string& who) const { return {"Authorization: Bearer " + tokens.at(who)}; }

  std::map<std::string, std::string> tokens;
};

TEST_F(GatedApi, LetsEachRoleDoOnlyItsOwn) {
  engine.tell({"n1"});
  serve_with_tokens();
  std::vector<Route> routes(api_routes().begin(), api_routes().end());
  routes.push_back(dashboard_route());
  for (const Route& route : routes) {
    std::string path(route.path);
    if (const auto at = path.find("NAME"); at != std::string::npos) path.replace(at, 4, "n1");
    if (const auto at = path.find("ID"); at != std::string::npos) path.replace(at, 2, "1");
    const auto status = [&](const Headers& headers) {
      return send(std::string(route.method), path, route.method == "POST" ? "{}" : "", headers).status;
    };
    std::vector<std::string> let_in;
    for (const auto& [who, token] : tokens) {
      const long got = status(as(who));
      EXPECT_THAT(got, testing::AnyOf(200, 400, 403, 404)) << path;
      if (got != 403) let_in.push_back(who);
    }
    // By the path, so that a wrong row in the table shows.
    const std::string expected = path == "/healthz"          ? "ann n1 n2 screen"
                                 : path.ends_with("reports") ? "n1"
                                 : route.method == "POST"    ? "ann"
                                                             : "ann screen";
    EXPECT_EQ(join(let_in, " "), expected) << route.method << " " << path;
    EXPECT_EQ(status({}), path == "/healthz" ? 200 : 401) << path;
  }
  expect_error(send("GET", "/api/v1/nodez"), 401, "needs a token");
}

TEST_F(GatedApi, GoesByTheTokensNameAndLetsABrowserOnlyRead) {
  engine.tell({"n1"});
  serve_with_tokens();
  const std::string body = R"({"verb":"quarantine","nodes":["n1"],"by":"someone else"})";
  const Credentials login{"anyone", tokens["ann"]};
  EXPECT_THAT(send("GET", "/").header("www-authenticate"), testing::StartsWith("Basic "));
  EXPECT_EQ(send({"POST", "/api/v1/orders", {"Content-Type: application/json"}, body, login}).status, 401);
  EXPECT_EQ(order(body, as("ann")).status, 200);
  const auto audit = parse_json(send({.target = "/api/v1/audit?kind=order", .basic = login}).body);
  EXPECT_THAT(column(audit.value()["records"], "by"), ElementsAre("ann"));
}

TEST_F(GatedApi, LetsNobodyUseUpAnothersLimit) {
  serve_with_tokens({.reports = {1h, 1}, .reads = {1h, 1}, .failed_logins = {1h, 1}});
  const Headers wrong{"Authorization: Bearer " + tokens["ann"] + "x"};
  expect_error(send("GET", "/metrics", "", wrong), 401, "not this controller's");
  expect_error(send("GET", "/metrics", "", wrong), 429, "not valid");
  EXPECT_EQ(send("GET", "/").status, 401);
  expect_error(report("n1", as("n2")), 403, "only report about n2");
  EXPECT_EQ(report("n1", as("n1")).status, 200);
  EXPECT_EQ(send("GET", "/metrics", "", as("screen")).status, 200);
  EXPECT_EQ(send("GET", "/metrics", "", as("screen")).status, 429);
  EXPECT_THAT(send("GET", "/metrics", "", as("ann")).body, HasSubstr("certificate_expiry"));
}

void collect_keys(const Json& value, std::set<std::string>& keys) {
  for (const Json& item : value.items) {
    if (!item.key.empty()) keys.insert(item.key);
    // These are the site's own, or are those of another page.
    if (item.key != "labels" && item.key != "evidence" && item.key != "faults" && item.key != "common_causes")
      collect_keys(item, keys);
  }
}

TEST_F(Api, HasEveryRouteAndKeyInTheManual) {
  const std::string manual = read_file("docs/api.md").value();
  std::set<std::string> keys;
  for (const Route& route : api_routes()) {
    EXPECT_THAT(manual, HasSubstr(fmt::format("| `{} {}` | {} |", route.method, route.path,
                                              Route::kNeedsNames.at(static_cast<std::size_t>(route.needs)))));
    for (const auto key : split(route.query, ' ')) keys.emplace(key);
  }
  const auto is_route = [](std::string_view line) {
    return line.starts_with("| `GET") || line.starts_with("| `POST");
  };
  EXPECT_EQ(std::ranges::count_if(split(manual, '\n'), is_route), api_routes().size() + 1);
  engine.tell(hosts("n[01-12]"), {gpu_off_bus()});
  serve();
  for (const std::string path : {"status", "nodes", "nodes/n01", "audit", "incidents", "probes"}) {
    collect_keys(get(path), keys);
    keys.insert(get(path)["schema"].text);
  }
  collect_keys(parse_json(order(R"({"verb":"resume"})").body).value(), keys);
  keys.erase("");
  for (const std::string& key : keys) EXPECT_TRUE(contains(manual, "`" + key + "`")) << key;
}

TEST(ParseOrder, RefusesWhatItCouldOnlyGuessAt) {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"[]", "object"},
           {R"({"verb":"drain","nodes":["n1"]})", "quarantine, release"},
           {R"({"verb":"quarantine","nodes":["n1"],"evcit":true})", "evcit"},
           {R"({"verb":"quarantine","nodes":["n1"],"evict":"true"})", "true or false"},
           {R"({"verb":"release","nodes":["n1"],"evict":true})", "only quarantine"},
           {R"({"verb":"release","nodes":[]})", "at least one"},
           {R"({"verb":"release","nodes":["n[1-2]"]})", "one node"},
           {R"({"verb":"resume","nodes":["n1"]})", "no nodes"},
           {R"({"verb":"maintenance","nodes":["n1"],"length":"0s"})", "duration"},
           {R"({"verb":"resume","reason":")" + std::string(501, 'x') + "\"}", "500 bytes"}}) {
    const auto given = parse_order(text);
    ASSERT_FALSE(given) << text;
    EXPECT_THAT(given.error().message, HasSubstr(words));
  }
  const auto given = parse_order(R"({"verb":"maintenance","nodes":["b","a","b"],"reason":"x\ny"})").value();
  EXPECT_THAT(given.nodes, ElementsAre("a", "b"));
  EXPECT_EQ(given.order.reason, "x y");
  EXPECT_EQ(given.order.length, 4h);
}

}  // namespace
}  // namespace backstay::fleet
