#include "net/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "os/interrupt.h"
#include "os/machine.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;
using Kind = HttpError::Kind;

constexpr int kMaxRedirects = 4;
constexpr int kMaxAttempts = 4;
constexpr std::size_t kMaxHeaders = 200;

void* new_handle() {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_easy_init();
}

class Url {
 public:
  bool set(const std::string& text) { return curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), 0) == 0; }

  // Null removes it.
  void replace(CURLUPart which, const char* text) { curl_url_set(url_.get(), which, text, 0); }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(url_.get(), which, &text, flags);
    std::string copy = text != nullptr ? text : "";
    curl_free(text);
    return copy;
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_{curl_url(), curl_url_cleanup};
};

struct BodySink {
  std::string& body;
  std::size_t limit_bytes;
};

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, void* sink) {
  const auto& [body, limit_bytes] = *static_cast<BodySink*>(sink);
  if (body.size() + size > limit_bytes) return 0;
  body.append(bytes, size);
  return size;
}

std::size_t take_header(char* bytes, std::size_t /*one*/, std::size_t size, void* response) {
  auto& headers = static_cast<HttpResponse*>(response)->headers;
  const std::string_view line(bytes, size);
  if (const auto colon = line.find(':'); colon != std::string_view::npos && headers.size() < kMaxHeaders)
    headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  return size;
}

int stop_if_interrupted(void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return interrupted() ? 1 : 0;
}

// libcurl's own sockets would be inherited by children.
curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

void set_pem(CURL* curl, CURLoption for_file, const std::string& file, CURLoption for_text,
             std::string text) {
  curl_blob blob{.data = text.data(), .len = text.size(), .flags = CURL_BLOB_COPY};
  if (!text.empty()) {
    curl_easy_setopt(curl, for_text, &blob);
  } else if (!file.empty()) {
    curl_easy_setopt(curl, for_file, file.c_str());
  }
}

// A bundled libcurl knows only where Debian keeps them. These are also the places of Red Hat and SUSE.
void set_system_authorities(CURL* curl) {
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (access(file, R_OK) != 0) continue;
    curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    return;
  }
}

void set_trust(CURL* curl, const Trust& trust) {
  if (trust.ca_file.empty() && trust.ca_pem.empty()) {
    set_system_authorities(curl);
  } else {
    curl_easy_setopt(curl, CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    curl_easy_setopt(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  set_pem(curl, CURLOPT_CAINFO, trust.ca_file, CURLOPT_CAINFO_BLOB, trust.ca_pem);
  set_pem(curl, CURLOPT_SSLCERT, trust.certificate_file, CURLOPT_SSLCERT_BLOB, trust.certificate_pem);
  set_pem(curl, CURLOPT_SSLKEY, trust.key_file, CURLOPT_SSLKEY_BLOB, trust.key_pem);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, trust.verify ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, trust.verify ? 2L : 0L);
}

using TextList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

TextList list_of(const std::vector<std::string>& texts) {
  TextList list(nullptr, curl_slist_free_all);
  for (const std::string& text : texts) list.reset(curl_slist_append(list.release(), text.c_str()));
  return list;
}

// libcurl verifies the name in the URL, so another name goes there, and the connection is led back.
struct Route {
  std::string url;
  TextList connect_to = list_of({});
};

Route route_to(const std::string& url, const std::string& server_name) {
  Url parsed;
  if (server_name.empty() || !parsed.set(url)) return {url};
  const std::string host = parsed.part(CURLUPART_HOST);
  parsed.replace(CURLUPART_HOST, server_name.c_str());
  return {parsed.part(CURLUPART_URL), list_of({"::" + host + ":"})};
}

std::string size_text(std::size_t bytes) {
  return bytes >= 1 << 20 ? fmt::format("{} MB", bytes >> 20) : counted(bytes, "byte");
}

Kind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
      return Kind::kNoAnswer;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
      return Kind::kBroken;
    case CURLE_PEER_FAILED_VERIFICATION:
      return Kind::kUntrusted;
    default:
      return Kind::kOther;
  }
}

bool is_worth_repeating(const HttpRequest& request, const HttpResult& result) {
  if (result && (result->status == 429 || result->status == 503)) return true;
  if (request.method != "GET") return false;
  if (!result) return result.error().kind == Kind::kNoAnswer || result.error().kind == Kind::kBroken;
  return result->status == 408 || result->status == 500 || result->status == 502 || result->status == 504;
}

std::optional<Duration> retry_after(const HttpResponse& response) {
  const std::string text = response.header("retry-after");
  if (const auto seconds = parse_u64(text)) return std::chrono::seconds(std::min(*seconds, 86'400UL));
  const std::time_t date = curl_getdate(text.c_str(), nullptr);
  // By the server's own clock, which may be years off.
  const std::time_t now = curl_getdate(response.header("date").c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return Time(std::chrono::seconds(date)) - (now < 0 ? wall_clock() : Time(std::chrono::seconds(now)));
}

long milliseconds_of(Duration duration) { return std::max(duration / 1ms, 1L); }

}  // namespace

std::optional<std::string> http_origin(const std::string& url) {
  Url parsed;
  if (!parsed.set(url) || !(parsed.part(CURLUPART_USER) + parsed.part(CURLUPART_PASSWORD)).empty())
    return std::nullopt;
  const std::string scheme = parsed.part(CURLUPART_SCHEME);
  if (scheme != "https" && scheme != "http") return std::nullopt;
  return scheme + "://" + lower(parsed.part(CURLUPART_HOST)) + ":" +
         parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT);
}

std::optional<std::string> https_origin(const std::string& url) {
  auto origin = http_origin(url);
  return origin && origin->starts_with("https:") ? origin : std::nullopt;
}

bool is_loopback_url(const std::string& url) {
  Url parsed;
  if (!parsed.set(url)) return false;
  const std::string host = lower(parsed.part(CURLUPART_HOST));
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

HttpClient::HttpClient(std::string origin, Trust trust, ClientOptions options)
    : origin_(std::move(origin)),
      trust_(std::move(trust)),
      options_(options),
      curl_(new_handle(), curl_easy_cleanup) {}

HttpResult HttpClient::send(HttpRequest request, const Deadline& deadline) {
  if (origin_.starts_with("http:") && options_.plain_http != PlainHttp::kAnywhere &&
      !is_loopback_url(origin_))
    return tl::unexpected(HttpError{.message = origin_ + " is not on this machine, so it needs https"});
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    if (request.target.starts_with('/') && !request.target.starts_with("//"))
      request.target.insert(0, origin_);
    if (http_origin(request.target) != origin_)
      return tl::unexpected(
          HttpError{.message = "not following a link to another server: " + request.target});
    auto result = send_with_retries(request, deadline);
    if (!options_.redirects || !result || result->status / 100 != 3 || result->header("location").empty())
      return result;
    request.target = result->header("location");
  }
  return tl::unexpected(HttpError{.message = "too many redirects"});
}

HttpResult HttpClient::send_with_retries(const HttpRequest& request, const Deadline& deadline) {
  Duration backoff = 250ms;
  for (int attempt = 1;; ++attempt, backoff *= 2) {
    if (deadline.passed()) return tl::unexpected(HttpError{Kind::kNoAnswer, "the time ran out"});
    if (!options_.retries) return send_once(request, deadline.left());
    // A request that stalls must leave time for another.
    auto result = send_once(
        request, std::clamp<Duration>(deadline.left() / 3, std::min<Duration>(deadline.left(), 2s), 60s));
    const Duration wait = result ? retry_after(*result).value_or(backoff) : backoff;
    if (attempt == kMaxAttempts || !is_worth_repeating(request, result) || wait >= deadline.left() ||
        interrupted())
      return result;
    pause_for(wait);
  }
}

HttpResult HttpClient::send_once(const HttpRequest& request, Duration time_limit) {
  const TextList headers = list_of(request.headers);
  const Route route = route_to(request.target, trust_.server_name);
  HttpResponse response;
  BodySink sink{response.body, options_.body_limit_bytes};
  std::array<char, CURL_ERROR_SIZE> error{};
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); };
  set(CURLOPT_URL, route.url.c_str());
  set(CURLOPT_CONNECT_TO, route.connect_to.get());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "backstay");
  if (!request.body.empty() || request.method == "POST") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.c_str());
  }
  if (request.basic) set(CURLOPT_USERNAME, request.basic->user.c_str());
  if (request.basic) set(CURLOPT_PASSWORD, request.basic->password.c_str());
  set_trust(curl_.get(), trust_);
  if (is_loopback_url(origin_)) set(CURLOPT_PROXY, "");
  set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, milliseconds_of(time_limit));
  set(CURLOPT_CONNECTTIMEOUT_MS, milliseconds_of(std::min<Duration>(time_limit, 10s)));
  set(CURLOPT_NOPROGRESS, request.despite_interrupt ? 1L : 0L);
  set(CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &sink);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &response);
  set(CURLOPT_ERRORBUFFER, error.data());
  const CURLcode code = curl_easy_perform(curl_.get());
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &response.status);
  long os_error = 0;
  curl_easy_getinfo(curl_.get(), CURLINFO_OS_ERRNO, &os_error);
  curl_easy_reset(curl_.get());
  if (code == CURLE_OK) return response;
  if (code == CURLE_WRITE_ERROR)
    return tl::unexpected(HttpError{.message = "a reply of over " + size_text(sink.limit_bytes)});
  return tl::unexpected(HttpError{kind_of(code), error[0] != 0 ? error.data() : curl_easy_strerror(code),
                                  code == CURLE_COULDNT_CONNECT && os_error == ECONNREFUSED});
}

HttpResult post_json(const std::string& url, std::string body, ClientOptions options,
                     const Deadline& deadline, Trust trust) {
  HttpRequest request{
      .method = "POST", .headers = {"Content-Type: application/json"}, .body = std::move(body)};
  if (Url parsed; parsed.set(url)) {
    if (const std::string user = parsed.part(CURLUPART_USER, CURLU_URLDECODE); !user.empty())
      request.basic = Credentials{user, parsed.part(CURLUPART_PASSWORD, CURLU_URLDECODE)};
    parsed.replace(CURLUPART_USER, nullptr);
    parsed.replace(CURLUPART_PASSWORD, nullptr);
    request.target = parsed.part(CURLUPART_URL);
  }
  const auto origin = http_origin(request.target);
  if (!origin) return tl::unexpected(HttpError{.message = "this is no http:// or https:// URL"});
  options.redirects = false;
  return HttpClient(*origin, std::move(trust), options).send(std::move(request), deadline);
}

}  // namespace backstay
