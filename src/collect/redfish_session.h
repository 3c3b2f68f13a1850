#pragma once

#include <string>
#include <vector>

#include "collect/bmc.h"
#include "collect/note.h"
#include "formats/json.h"

namespace backstay {

// A login to one BMC, which is closed when this goes: a BMC has only a few sessions to give.
class RedfishSession {
 public:
  struct Members {
    std::vector<Json> items;  // whole, also where the collection gave only links
    std::uint64_t stated = 0;
    std::string problem;  // why some are lacking
  };

  RedfishSession(const std::string& origin, const BmcAccess& access, const Deadline& deadline);
  RedfishSession(const RedfishSession&) = delete;
  RedfishSession& operator=(const RedfishSession&) = delete;
  ~RedfishSession();

  // Returns the service's root, and notes how it went.
  std::optional<Json> open(HostNote& note);

  [[nodiscard]] Result<Json> get(const std::string& link);
  // From all its pages.
  Members members_of(const std::string& collection);

 private:
  void log_in();
  void log_out();
  HttpResult send_as_user(HttpRequest request, const Deadline& deadline);

  HttpClient client_;
  Credentials credentials_;
  const Deadline& deadline_;
  std::string sessions_;
  std::string token_;  // without one, each request carries the password
  std::string session_;
  int logins_ = 0;
  bool refused_ = false;  // it is then asked no more, or it might lock the account
  std::uint64_t bytes_ = 0;
};

const std::string& link_of(const Json& reference);

}  // namespace backstay
