#include <deque>
#include <mutex>

#include "base/base64.h"
#include "cluster/kubernetes_mirror.h"
#include "cluster/kubernetes_scheduler.h"
#include "net/http_server.h"
#include "support/support.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string kubeconfig(std::string_view server, std::string_view user) {
  return fmt::format(
      "current-context: a\ncontexts: [{{name: a, context: {{cluster: c, user: u}}}}]\n"
      "clusters: [{{name: c, cluster: {{server: '{}'}}}}]\nusers: [{{name: u, user: {}}}]\n",
      server, user);
}

std::string complaint_about(const std::string& text) {
  const KubeconfigFile file{"config", text};
  const auto access = parse_kubeconfig({&file, 1});
  return access ? "" : access.error().message;
}

TEST(Base64, DecodesWithAndWithoutPadding) {
  EXPECT_EQ(decode_base64("Zm9v\nYmE=\n"), "fooba");
  EXPECT_EQ(decode_base64("Zm9vYg"), "foob");
  EXPECT_EQ(decode_base64("+/8="), "\xfb\xff");
  EXPECT_EQ(decode_base64("Zm9vY"), std::nullopt);
  EXPECT_EQ(decode_base64("Zg==Zg=="), std::nullopt);
}

TEST(Kubeconfig, TakesEachNameFromTheFirstFileThatHasItAndPathsFromThatFilesFolder) {
  const Scratch scratch;
  const auto one = scratch.write("one/config",
                                 "current-context: b\n"
                                 "users: [{name: u, user: {client-certificate: me.crt, client-key-data: S0VZ,"
                                 " client-key: unused, tokenFile: /run/token}}]\n");
  const auto two = scratch.write(
      "two/config",
      "current-context: a\ncontexts: [{name: a, context: {}}, {name: b, context: {cluster: c, user: u}}]\n"
      "clusters: [{name: c, cluster: {server: 'k8s:6443', certificate-authority: ca.crt, tls-server-name: "
      "k}}]\n"
      "users: [{name: u, user: {token: other}}]\n");
  const auto access = find_kube_access({.kubeconfig_list = one + "::" + scratch.path("none") + ":" + two});
  ASSERT_TRUE(access) << access.error().message;
  EXPECT_EQ(access->server, "https://k8s:6443");
  EXPECT_EQ(access->server_name, "k");
  EXPECT_EQ(access->authority.file, scratch.path("two/ca.crt"));
  EXPECT_EQ(access->certificate.file, scratch.path("one/me.crt"));
  EXPECT_EQ(access->key.read().value(), "KEY");
  EXPECT_EQ(access->token.file, "/run/token");
  EXPECT_EQ(access->token.data, "");
}

TEST(Kubeconfig, TakesTrueInAnyCase) {
  const KubeconfigFile file{"config", kubeconfig("k8s', insecure-skip-tls-verify: True, x: '", "{}")};
  EXPECT_FALSE(parse_kubeconfig({&file, 1}).value().verify);
}

TEST(Kubeconfig, TellsAPluginOfAnAuthorityThatIsInAFile) {
  const Scratch scratch;
  scratch.write("ca.crt", "PEM!");
  const KubeconfigFile file{
      scratch.path("config"),
      kubeconfig("k', certificate-authority: 'ca.crt", "{exec: {command: login, provideClusterInfo: true}}")};
  const Program plugin = parse_kubeconfig({&file, 1}).value().plugin.value();
  const Json info = parse_json(plugin.environment.at("KUBERNETES_EXEC_INFO")).value();
  EXPECT_EQ(info["spec"]["cluster"]["certificate-authority-data"].text, "UEVNIQ==");
}

TEST(Kubeconfig, PassesOverAPluginBesideATokenOrACertificate) {
  const auto has_plugin = [](std::string_view more) {
    const KubeconfigFile file{"config",
                              kubeconfig("k", fmt::format("{{exec: {{command: login}}, {}}}", more))};
    return parse_kubeconfig({&file, 1}).value().plugin.has_value();
  };
  EXPECT_FALSE(has_plugin("token: t"));
  EXPECT_FALSE(has_plugin("tokenFile: t"));
  EXPECT_FALSE(has_plugin("client-certificate: me.crt, client-key-data: S0VZ"));
  EXPECT_TRUE(has_plugin("client-certificate: me.crt"));
}

TEST(Kubeconfig, SaysWhereAndWhatIsWrong) {
  EXPECT_THAT(complaint_about(""), StartsWith("config: no current-context"));
  EXPECT_EQ(complaint_about("current-context: x"), "config:1:18: no context is named \"x\"");
  EXPECT_THAT(complaint_about(kubeconfig("", "{}")), HasSubstr("has no server"));
  EXPECT_THAT(complaint_about(kubeconfig("k", "{client-key-data: '%'}")), HasSubstr("is not base64"));
  EXPECT_THAT(complaint_about(kubeconfig("k", "{token: t, as: admin}")), HasSubstr("as is not supported"));
  EXPECT_EQ(complaint_about(kubeconfig("k", "{exec: null, as-groups: []}")), "");
}

TEST(Kubeconfig, FallsBackOnTheServiceAccountAndThenOnTheHomeFolder) {
  const Scratch scratch;
  KubePlaces places{.service_host = "fd00::1",
                    .service_port = "443",
                    .service_account = scratch.path("account"),
                    .home = scratch.path("home")};
  EXPECT_THAT(find_kube_access(places).error().message, HasSubstr("set $KUBECONFIG"));
  scratch.write("home/.kube/config", kubeconfig("https://home", "{}"));
  EXPECT_EQ(find_kube_access(places).value().server, "https://home");
  scratch.write("account/token", "t");
  EXPECT_EQ(find_kube_access(places).value().server, "https://[fd00::1]:443");
  places.kubeconfig_list = scratch.path("mistyped");
  EXPECT_FALSE(find_kube_access(places));
}

KubeLogin login_with(const std::string& path) {
  const KubePlaces places{.kubeconfig = path};
  return {places, find_kube_access(places).value()};
}

TEST(KubeLogin, ReadsATokenFileAgainEachMinuteAndKeepsTheOldTokenIfItCannot) {
  const Scratch scratch;
  auto login = login_with(scratch.write("config", kubeconfig("k", "{tokenFile: token}")));
  EXPECT_FALSE(login.credentials(Time(0s)));
  scratch.write("token", "one\n");
  EXPECT_EQ(login.credentials(Time(10s)).value()->token, "one");
  scratch.write("token", "two");
  EXPECT_EQ(login.credentials(Time(60s)).value()->token, "one");
  EXPECT_EQ(login.credentials(Time(70s)).value()->token, "two");
  scratch.write("token", "a\r\nHeader: b");
  EXPECT_EQ(login.credentials(Time(200s)).value()->token, "two");
}

TEST(KubeLogin, TakesANewTokenFromTheKubeconfigButNotAnotherClusters) {
  const Scratch scratch;
  auto login = login_with(scratch.write("config", kubeconfig("k", "{token: one}")));
  scratch.write("config", kubeconfig("k", "{token: two}"));
  EXPECT_EQ(login.credentials(Time(0s)).value()->token, "two");
  scratch.write("config", kubeconfig("other", "{token: three}"));
  EXPECT_EQ(login.credentials(Time(1h)).value()->token, "two");
}

TEST(KubeLogin, RunsAPluginOnceForEachTokenUntilItExpiresOrIsRefused) {
  const Scratch scratch;
  const auto script = scratch.write("login", R"(
    case $KUBERNETES_EXEC_INFO in *'"interactive":'*false*) ;; *) exit 1;; esac
    printf x >>"$RUNS"
    printf '{"status": {"token": "%s", "expirationTimestamp": "1970-01-01T00:15:00Z"}}' $(cat "$RUNS"))");
  const auto user = fmt::format("{{exec: {{command: sh, args: ['{}'], env: [{{name: RUNS, value: '{}'}}]}}}}",
                                script, scratch.path("runs"));
  auto login = login_with(scratch.write("config", kubeconfig("k", user)));
  const auto first = login.credentials(Time(0s)).value();
  EXPECT_EQ(login.credentials(Time(13min)).value()->token, "x");
  for (int refusals = 0; refusals < 2; ++refusals) {
    login.refused(first);
    EXPECT_EQ(login.credentials(Time(13min)).value()->token, "xx");
  }
  EXPECT_EQ(login.credentials(Time(14min)).value()->token, "xxx");
}

std::string list_of(std::string_view items, std::string_view next = "") {
  return fmt::format(R"({{"metadata": {{"resourceVersion": "9", "continue": "{}"}}, "items": [{}]}})", next,
                     items);
}

// Gives its answers in turn, and keeps what it was asked.
class KubeClient : public testing::Test {
 protected:
  void answer(unsigned status, std::string body, std::map<std::string, std::string> headers = {}) {
    const std::scoped_lock lock(mutex_);
    answers_.push_back({.status = status, .body = std::move(body), .headers = std::move(headers)});
  }
  std::vector<ServedRequest> asked() {
    const std::scoped_lock lock(mutex_);
    return asked_;
  }
  std::string config() const {
    scratch.write("token", "one");
    return scratch.write("config",
                         kubeconfig("http://" + server_.address() + "/k8s/c-1/", "{tokenFile: token}"));
  }
  std::unique_ptr<KubeApi> open() const { return KubeApi::open({.kubeconfig = config()}).value(); }
  Reconciled reconcile(const WantedNode& wanted) const {
    return kubernetes_scheduler({.kubeconfig = config()}).value()->reconcile({&wanted, 1}).at(0);
  }

  Scratch scratch;
  Deadline deadline{10min};
  std::map<std::string, std::string> usual_answers;  // by method, once no other is left

 private:
  ServedResponse serve(const ServedRequest& request) {
    const std::scoped_lock lock(mutex_);
    asked_.push_back(request);
    if (answers_.empty() && usual_answers.contains(request.method))
      return {.status = 200, .body = usual_answers.at(request.method)};
    if (answers_.empty()) return {.status = 418};
    ServedResponse response = std::move(answers_.front());
    answers_.pop_front();
    return response;
  }

  std::mutex mutex_;
  std::deque<ServedResponse> answers_;
  std::vector<ServedRequest> asked_;
  HttpServer server_ =
      HttpServer::listen("127.0.0.1:0", [this](const ServedRequest& request) { return serve(request); },
                         {.body_bytes = 1 << 20})
          .value();
};

std::optional<std::string> text_of(const Json& item) { return item.text; }

TEST_F(KubeClient, PagesAndStartsOverWhenTheServerForgetsTheList) {
  answer(200, list_of(R"("gone")", "a+b="));
  answer(410, "{}");
  answer(200, list_of(R"("n1")", "c"));
  answer(200, list_of(R"("n2")"));
  const auto all = list_all<std::string>(*open(), {"/api/v1/nodes", "gpu in (a,b)"}, text_of, deadline);
  EXPECT_THAT(all.value(), ElementsAre("n1", "n2"));
  const auto requests = asked();
  EXPECT_EQ(requests.at(1).path, "/k8s/c-1/api/v1/nodes");
  EXPECT_EQ(requests.at(1).query.at("continue"), "a+b=");
  EXPECT_EQ(requests.at(1).query.at("labelSelector"), "gpu in (a,b)");
  EXPECT_FALSE(requests.at(2).query.contains("continue"));
}

TEST_F(KubeClient, AsksForPagesWhenTheServersCacheGivesTooMuchAtOnce) {
  answer(200, list_of(std::string(std::size_t{65} << 20, ' ')));
  answer(200, list_of(R"("p1")"));
  const auto all = list_all<std::string>(*open(), {.path = "/x", .may_be_stale = true}, text_of, deadline);
  EXPECT_THAT(all.value(), ElementsAre("p1"));
  EXPECT_EQ(asked().at(0).query.at("resourceVersion"), "0");
  EXPECT_FALSE(asked().at(1).query.contains("resourceVersion"));
}

TEST_F(KubeClient, TakesNoOtherDocumentForAnEmptyList) {
  answer(200, "{}");
  answer(200, "<html>");
  const auto api = open();
  for (const auto* complaint : {"gave no list", "not valid JSON"})
    EXPECT_THAT(list_all<std::string>(*api, {"/x"}, text_of, deadline).error().message, HasSubstr(complaint));
}

TEST_F(KubeClient, ReadsTheTokenAgainOnceWhenItIsRefused) {
  const auto api = open();
  for (const unsigned status : {200, 401, 200, 401, 401}) answer(status, "{}");
  ASSERT_TRUE(api->send({.path = "/x"}, deadline));
  scratch.write("token", "two");
  ASSERT_TRUE(api->send({.path = "/x"}, deadline));
  EXPECT_EQ(asked().at(0).headers.at("authorization"), "Bearer one");
  EXPECT_EQ(asked().at(2).headers.at("authorization"), "Bearer two");
  EXPECT_EQ(api->send({.path = "/x"}, deadline).error().status, 401);
  EXPECT_EQ(asked().size(), 5);
}

TEST_F(KubeClient, TriesAgainWhenTheServerIsBusyUnlessThatIsPastTheDeadline) {
  const auto api = open();
  answer(429, "Too many requests", {{"Retry-After", "0"}});
  answer(201, "made");
  EXPECT_EQ(api->send({.method = "POST", .path = "/x"}, deadline).value(), "made");
  answer(429, "Too many requests", {{"Retry-After", "3000"}});
  EXPECT_EQ(api->send({.path = "/x"}, deadline).error().status, 429);
  EXPECT_EQ(asked().size(), 3);
}

TEST_F(KubeClient, AMirrorGoesOnFromTheLastWholeEventAndListsAgainOnlyWhenItMust) {
  const auto api = open();
  KubeMirror<std::string> mirror(*api, {"/x"}, text_of);
  const auto refreshed = [&] {
    if (!mirror.refresh(deadline)) return std::string("failed");
    std::string uids;
    for (const auto& entry : mirror.objects()) uids += entry.first;
    return uids;
  };
  answer(200, list_of(R"({"metadata": {"uid": "a"}}, {"metadata": {"uid": "b"}})"));
  EXPECT_EQ(refreshed(), "ab");
  answer(200,
         R"({"type": "ADDED", "object": {"metadata": {"uid": "c", "resourceVersion": "10"}}}
            {"type": "DELETED", "object": {"metadata": {"uid": "a", "resourceVersion": "11"}}}
            {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "12"}}}
            {"type": "ADDED", "obj)");
  EXPECT_EQ(refreshed(), "bc");
  answer(403, "{}");
  EXPECT_EQ(refreshed(), "failed");
  answer(200, "{\"type\": \"ERROR\", \"object\": {\"code\": 410}}\n");
  answer(200, list_of(R"({"metadata": {"uid": "d"}})"));
  EXPECT_EQ(refreshed(), "d");
  EXPECT_EQ(asked().at(1).query.at("resourceVersion"), "9");
  EXPECT_EQ(asked().at(3).query.at("resourceVersion"), "12");
}

TEST_F(KubeClient, AWatchThatEndsAmidABacklogIsFollowedByAnother) {
  std::string backlog;
  for (int i = 0; i < 500; ++i) backlog += "{\"type\": \"MODIFIED\"}\n";
  answer(200, backlog);
  answer(200, backlog + "{\"type\": \"BOOKMARK\"}\n");
  std::string version = "1";
  int changes = 0;
  EXPECT_TRUE(open()->watch({"/x"}, version, [&](const Json&, bool) { ++changes; }, deadline));
  EXPECT_EQ(changes, 1000);
}

constexpr std::string_view kFreeNode = R"({"metadata": {"name": "n1", "resourceVersion": "1"}})";
constexpr std::string_view kHeldNode = R"({"metadata": {"name": "n1", "resourceVersion": "3",
    "annotations": {"backstay/cordoned": "true"}},
    "spec": {"unschedulable": true, "taints": [{"key": "backstay/hold", "value": "out", "effect": "NoSchedule"}]}})";

std::string gpu_pod(std::string_view name) {
  return fmt::format(R"({{"metadata": {{"name": "{0}", "namespace": "ml", "uid": "uid-{0}"}},
                          "spec": {{"resourceClaims": [{{}}]}}}})",
                     name);
}

TEST_F(KubeClient, AConflictIsPlannedAgainFromAFreshRead) {
  answer(200, list_of(kFreeNode));
  answer(409, "{}");
  answer(200, list_of(R"({"metadata": {"name": "n1", "resourceVersion": "2"},
                          "spec": {"taints": [{"key": "theirs", "effect": "NoExecute"}]}})"));
  answer(200, std::string(kHeldNode));
  answer(200, list_of(""));
  const Reconciled result = reconcile({.name = "n1", .hold = Hold::kOut});
  EXPECT_THAT(result.did, ElementsAre("tainted backstay/hold=out", "cordoned"));
  EXPECT_EQ(result.obstacle, "");
  EXPECT_EQ(result.seen, (SeenNode{.name = "n1", .hold = Hold::kOut, .up = false}));
  const Json patch = parse_json(asked().at(3).body).value();
  EXPECT_EQ(patch["metadata"]["resourceVersion"].text, "2");
  EXPECT_EQ(patch["spec"]["taints"].items.at(0)["key"].text, "theirs");
}

TEST_F(KubeClient, ABurstCostsTwoRequestsForEachCordonAndLeavesTheRestForTheNextCall) {
  usual_answers = {{"GET", list_of(kFreeNode)}, {"PATCH", std::string(kHeldNode)}};
  const std::vector wanted(20,
                           WantedNode{.name = "n1", .hold = Hold::kOut, .evict = true, .is_faulty = true});
  for (const Reconciled& one : kubernetes_scheduler({.kubeconfig = config()}).value()->reconcile(wanted))
    EXPECT_EQ(one.seen, (SeenNode{.name = "n1", .hold = Hold::kOut, .up = false, .busy = true}));
  EXPECT_EQ(asked().size(), 40);
}

TEST_F(KubeClient, ADisruptionBudgetIsNotWaitedForAndHoldsUpNoOtherPod) {
  answer(200, list_of(kHeldNode));
  answer(200, list_of(gpu_pod("kept") + "," + gpu_pod("gone") + "," + gpu_pod("free")));
  answer(429,
         R"({"details": {"causes": [{"reason": "DisruptionBudget", "message": "The budget b needs 2"}]}})",
         {{"Retry-After", "0"}});
  answer(404, "{}");
  answer(201, "{}");
  const Reconciled result = reconcile({.name = "n1", .hold = Hold::kOut, .evict = true});
  EXPECT_EQ(result.obstacle, "cannot evict pod ml/kept: The budget b needs 2");
  EXPECT_THAT(result.did, ElementsAre("evicted pod ml/free"));
  EXPECT_EQ(parse_json(asked().at(4).body).value()["deleteOptions"]["preconditions"]["uid"].text, "uid-free");
}

TEST_F(KubeClient, ANodeWhosePodsCannotBeReadIsNotEmpty) {
  answer(200, list_of(kHeldNode));
  answer(403, R"({"message": "pods is forbidden"})");
  const Reconciled result = reconcile({.name = "n1", .hold = Hold::kOut});
  EXPECT_THAT(result.obstacle, HasSubstr("pods is forbidden"));
  EXPECT_TRUE(result.seen.value().busy);
}

TEST_F(KubeClient, ANameThatKubernetesWouldRefuseIsNeverSent) {
  EXPECT_THAT(reconcile({.name = "n1,x=/..", .hold = Hold::kOut}).obstacle, HasSubstr("has no node"));
  EXPECT_THAT(asked(), IsEmpty());
}

}  // namespace
}  // namespace backstay::fleet
