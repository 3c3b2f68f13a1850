#include "net/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>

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

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, void* response) {
  std::string& body = static_cast<HttpResponse*>(response)->body;
  if (body.size() + size > HttpClient::kMaxBodyBytes) return 0;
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

std::optional<std::string> https_origin(const std::string& url) {
  Url parsed;
  if (!parsed.set(url) || parsed.part(CURLUPART_SCHEME) != "https" ||
      !(parsed.part(CURLUPART_USER) + parsed.part(CURLUPART_PASSWORD)).empty())
    return std::nullopt;
  return "https://" + lower(parsed.part(CURLUPART_HOST)) + ":" +
         parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT);
}

HttpClient::HttpClient(std::string origin, Trust trust)
    : origin_(std::move(origin)), trust_(std::move(trust)), curl_(new_handle(), curl_easy_cleanup) {}

HttpResult HttpClient::send(HttpRequest request, const Deadline& deadline) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    if (request.target.starts_with('/') && !request.target.starts_with("//"))
      request.target.insert(0, origin_);
    if (https_origin(request.target) != origin_)
      return tl::unexpected(
          HttpError{.message = "not following a link to another server: " + request.target});
    auto result = send_with_retries(request, deadline);
    if (!result || result->status / 100 != 3 || result->header("location").empty()) return result;
    request.target = result->header("location");
  }
  return tl::unexpected(HttpError{.message = "too many redirects"});
}

HttpResult HttpClient::send_with_retries(const HttpRequest& request, const Deadline& deadline) {
  Duration backoff = 250ms;
  for (int attempt = 1;; ++attempt, backoff *= 2) {
    if (deadline.passed()) return tl::unexpected(HttpError{Kind::kNoAnswer, "the time ran out"});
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
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const std::string& header : request.headers)
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> error{};
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); };
  set(CURLOPT_URL, request.target.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "backstay");
  if (!request.body.empty()) set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (request.basic) set(CURLOPT_USERNAME, request.basic->user.c_str());
  if (request.basic) set(CURLOPT_PASSWORD, request.basic->password.c_str());
  if (!trust_.ca_file.empty()) set(CURLOPT_CAINFO, trust_.ca_file.c_str());
  if (!trust_.ca_file.empty()) set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  set(CURLOPT_SSL_VERIFYPEER, trust_.verify ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, trust_.verify ? 2L : 0L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, milliseconds_of(time_limit));
  set(CURLOPT_CONNECTTIMEOUT_MS, milliseconds_of(std::min<Duration>(time_limit, 10s)));
  set(CURLOPT_NOPROGRESS, request.despite_interrupt ? 1L : 0L);
  set(CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &response);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &response);
  set(CURLOPT_ERRORBUFFER, error.data());
  const CURLcode code = curl_easy_perform(curl_.get());
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_reset(curl_.get());
  if (code == CURLE_OK) return response;
  if (code == CURLE_WRITE_ERROR)
    return tl::unexpected(HttpError{.message = fmt::format("a reply of over {} MB", kMaxBodyBytes >> 20)});
  return tl::unexpected(HttpError{kind_of(code), error[0] != 0 ? error.data() : curl_easy_strerror(code)});
}

}  // namespace backstay
