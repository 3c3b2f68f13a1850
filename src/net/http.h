#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "os/deadline.h"

namespace backstay {

struct Credentials {
  std::string user;
  std::string password;
};

struct Trust {
  std::string ca_file;  // in place of the system's authorities
  bool verify = true;
};

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // a path, or a URL at the client's own origin
  std::vector<std::string> headers;
  std::string body;
  std::optional<Credentials> basic;
  bool despite_interrupt = false;  // for tidying up
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // by lower-case name
  std::string body;

  bool succeeded() const { return status >= 200 && status < 300; }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct HttpError {
  enum class Kind : std::uint8_t { kNoAnswer, kBroken, kUntrusted, kOther };

  Kind kind = Kind::kOther;
  std::string message;
};

using HttpResult = tl::expected<HttpResponse, HttpError>;

// "https://host:443" in lower case, or nothing if it is no such URL or holds a user name.
std::optional<std::string> https_origin(const std::string& url);

// Talks HTTPS to one origin and to no other, whatever a redirect or a link says, so credentials stay there.
// For one thread at a time.
class HttpClient {
 public:
  static constexpr std::size_t kMaxBodyBytes = 32 << 20;

  HttpClient(std::string origin, Trust trust);

  // Follows redirects. Tries again, as late as Retry-After says, if the server is busy; and a GET also if it
  // fails, stalls or is cut off.
  HttpResult send(HttpRequest request, const Deadline& deadline);

 private:
  HttpResult send_with_retries(const HttpRequest& request, const Deadline& deadline);
  HttpResult send_once(const HttpRequest& request, Duration time_limit);

  std::string origin_;
  Trust trust_;
  std::unique_ptr<void, void (*)(void*)> curl_;  // keeps the connection: a BMC's handshake is slow
};

}  // namespace backstay
