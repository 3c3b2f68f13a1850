#include "cluster/kubernetes_api.h"

#include <algorithm>

#include "base/text.h"
#include "net/url.h"
#include "os/interrupt.h"
#include "os/machine.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAttempts = 6;
constexpr int kMaxListStarts = 3;
constexpr int kMaxWatches = 5;  // a large cluster may never be quiet
constexpr std::size_t kPageItems = 200;
constexpr std::size_t kMaxMessageBytes = 400;
// The server sends a bookmark two seconds before the end. It keeps the version fresh while nothing changes.
constexpr std::chrono::seconds kWatchLength = 3s;

// From a Status object, as the server gives with each failure.
KubeError error_in(long status, const Json& body) {
  KubeError error{.status = status, .message = body["message"].text};
  error.is_budget = status == 429 && contains(error.message, "disruption budget");
  for (const Json& cause : body["details"]["causes"].items) {
    if (cause["reason"].text != "DisruptionBudget") continue;
    error.is_budget = true;
    error.message = cause["message"].text;
  }
  error.message.resize(std::min(error.message.size(), kMaxMessageBytes));
  if (error.is_budget) return error;
  error.message =
      fmt::format("the API server answered {}{}{}", status, error.message.empty() ? "" : ": ", error.message);
  if (status == 401) error.message += "; its token or certificate for us is wrong or has expired";
  if (status == 403) error.message += "; docs/kubernetes.md lists the rights that are needed";
  return error;
}

// How long to wait before another attempt; nothing if that would not help.
std::optional<Duration> wait_after(const KubeRequest& request, const HttpResult& result,
                                   const KubeError& error, int attempt) {
  const Duration backoff = 100ms * (1 << attempt);
  if (!result) {
    // The server may have closed a kept connection. Only a creation could do harm twice.
    const bool again = attempt == 1 && result.error().kind == HttpError::Kind::kBroken;
    return again && request.method != "POST" ? std::optional(Duration(0)) : std::nullopt;
  }
  if (error.is_budget || (error.status != 429 && error.status < 500)) return std::nullopt;
  if (const auto seconds = parse_u64(result->header("retry-after")))
    return std::chrono::seconds(std::min<std::uint64_t>(*seconds, 3600));
  return error.status == 429 ? std::optional(backoff) : std::nullopt;
}

std::string query_of(const KubeSelection& selection, std::string_view first) {
  std::string path = fmt::format("{}?{}", selection.path, first);
  if (!selection.labels.empty()) path += "&labelSelector=" + percent_encoded(selection.labels);
  if (!selection.fields.empty()) path += "&fieldSelector=" + percent_encoded(selection.fields);
  return path;
}

KubeResult<Json> parsed(std::string_view body) {
  return parse_json(body).map_error(
      [](const Error& error) { return KubeError{.message = "the API server's answer: " + error.message}; });
}

// Returns whether they reach up to the present: a watch ends on time, whatever it has yet to send.
KubeResult<bool> take_events(std::string_view body, std::string& version,
                             const std::function<void(const Json&, bool)>& take) {
  auto lines = split(body, '\n');
  bool is_caught_up = lines.size() < kPageItems;
  lines.pop_back();  // nothing, or an event that was cut off
  for (const auto line : lines) {
    const auto event = parsed(line);
    if (!event) return tl::unexpected(event.error());
    const std::string& type = (*event)["type"].text;
    const Json& object = (*event)["object"];
    if (type == "ERROR")
      return tl::unexpected(
          error_in(static_cast<long>(parse_u64(object["code"].text).value_or(500)), object));
    if (type != "BOOKMARK") take(object, type == "DELETED");
    if (object["metadata"].has("resourceVersion")) version = object["metadata"]["resourceVersion"].text;
    is_caught_up = is_caught_up || type == "BOOKMARK";
  }
  return is_caught_up;
}

}  // namespace

Result<std::unique_ptr<KubeApi>> KubeApi::open(const KubePlaces& places) {
  const auto access = find_kube_access(places);
  if (!access) return fail(access.error());
  const auto origin = http_origin(access->server);
  if (!origin) return fail("the Kubernetes server \"{}\" is no https:// URL", access->server);
  std::string_view prefix = access->server;
  prefix.remove_prefix(std::min(prefix.find('/', prefix.find("//") + 2), prefix.size()));
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  return std::unique_ptr<KubeApi>(new KubeApi(places, *access, *origin, std::string(prefix)));
}

KubeApi::KubeApi(const KubePlaces& places, const KubeAccess& access, std::string origin, std::string prefix)
    : login_(places, access),
      origin_(std::move(origin)),
      prefix_(std::move(prefix)),
      trust_{.verify = access.verify, .server_name = access.server_name} {}

KubeApi::Connection KubeApi::connection_for(const KubeLogin::Shared& credentials) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [&](const Connection& kept) {
    return kept.credentials->certificate != credentials->certificate ||
           kept.credentials->authority != credentials->authority;
  });
  if (!idle_.empty()) {
    Connection kept = std::move(idle_.back());
    idle_.pop_back();
    return kept;
  }
  Trust trust = trust_;
  trust.ca_pem = credentials->authority;
  trust.certificate_pem = credentials->certificate;
  trust.key_pem = credentials->key;
  const ClientOptions options{
      .retries = false, .redirects = false, .body_limit_bytes = std::size_t{64} << 20};
  return {credentials, std::make_unique<HttpClient>(origin_, std::move(trust), options)};
}

HttpResult KubeApi::send_once(const KubeRequest& request, const KubeLogin::Shared& credentials,
                              const Deadline& deadline) {
  HttpRequest http{.method = request.method,
                   .target = prefix_ + request.path,
                   .headers = {"Accept: application/json, */*"},
                   .body = request.body,
                   .despite_interrupt = request.despite_interrupt};
  if (!request.body.empty()) http.headers.push_back("Content-Type: " + request.content_type);
  if (!credentials->token.empty()) http.headers.push_back("Authorization: Bearer " + credentials->token);
  Connection connection = connection_for(credentials);
  auto result = connection.client->send(std::move(http), Deadline(std::min<Duration>(deadline.left(), 60s)));
  const std::scoped_lock lock(mutex_);
  if (result) idle_.push_back(std::move(connection));
  return result;
}

KubeResult<std::string> KubeApi::send(const KubeRequest& request, const Deadline& deadline) {
  bool has_logged_in_anew = false;
  for (int attempt = 1;; ++attempt) {
    const auto credentials = login_.credentials(wall_clock());
    if (!credentials) return tl::unexpected(KubeError{.message = credentials.error().message});
    auto result = send_once(request, *credentials, deadline);
    if (result && result->succeeded()) return std::move(result->body);
    const KubeError error =
        result ? error_in(result->status, parse_json(result->body).value_or(Json()))
               : KubeError{.message = fmt::format("cannot reach {}: {}", origin_, result.error().message),
                           .is_unanswered = result.error().kind != HttpError::Kind::kOther};
    if (error.status == 401 && !std::exchange(has_logged_in_anew, true)) {
      login_.refused(*credentials);
      continue;
    }
    const auto wait = wait_after(request, result, error, attempt);
    if (!wait || *wait >= deadline.left() || attempt >= kMaxAttempts || interrupted())
      return tl::unexpected(error);
    pause_for(*wait);
  }
}

KubeResult<Json> KubeApi::call(const KubeRequest& request, const Deadline& deadline) {
  return send(request, deadline).and_then(parsed);
}

KubeResult<std::string> KubeApi::list(const KubeSelection& selection, const std::function<void()>& start,
                                      const std::function<void(const Json&)>& take,
                                      const Deadline& deadline) {
  const std::string first = query_of(selection, fmt::format("limit={}", kPageItems));
  std::string freshness = selection.may_be_stale ? "&resourceVersion=0" : "";
  std::string next;
  for (int starts = 0;;) {
    if (next.empty()) start();
    const std::string from = next.empty() ? freshness : "&continue=" + percent_encoded(next);
    const auto page = call({.path = first + from}, deadline);
    if (!page && page.error().status == 410 && ++starts < kMaxListStarts) {
      next.clear();
      continue;
    }
    // From its cache a server may give the whole list at once, whatever the limit, and that may be too large.
    if (!page && page.error().status == 0 && !page.error().is_unanswered && !freshness.empty()) {
      freshness.clear();
      continue;
    }
    if (!page) return tl::unexpected(page.error());
    const Json& metadata = (*page)["metadata"];
    // Some other server's "{}" must not pass for a cluster with no nodes.
    if (metadata["resourceVersion"].text.empty())
      return tl::unexpected(
          KubeError{.message = fmt::format("{} gave no list of {}", origin_, selection.path)});
    for (const Json& item : (*page)["items"].items) take(item);
    next = metadata["continue"].text;
    if (next.empty()) return metadata["resourceVersion"].text;
  }
}

KubeResult<void> KubeApi::watch(const KubeSelection& selection, std::string& version,
                                const std::function<void(const Json&, bool)>& take,
                                const Deadline& deadline) {
  const std::string path = query_of(
      selection, fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}", kWatchLength.count()));
  for (int watches = 0; watches < kMaxWatches; ++watches) {
    const auto is_caught_up =
        send({.path = path + "&resourceVersion=" + percent_encoded(version)},
             Deadline(std::min<Duration>(deadline.left(), kWatchLength + 12s)))
            .and_then([&](const std::string& body) { return take_events(body, version, take); });
    if (!is_caught_up) return tl::unexpected(is_caught_up.error());
    if (*is_caught_up) break;
  }
  return {};
}

}  // namespace backstay::fleet
