#include "cluster/ssh.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {
namespace {

bool jump_host_failed(std::string_view errors, std::string_view host) {
  constexpr std::string_view kLead = "ssh: connect to host ";
  const auto at = errors.find(kLead);
  if (at == std::string_view::npos) return false;
  // An ssh that goes through a proxy knows no address for its peer, and connects to nothing itself.
  if (contains(errors, "UNKNOWN port 65535")) return true;
  // A HostName in the configuration may give the host's address, or a longer name such as n1-ib.
  const auto rest = errors.substr(at + kLead.size());
  const auto tried = rest.substr(0, rest.find(' '));
  const bool is_address = contains(tried, ":") || std::ranges::none_of(tried, is_letter);
  return !is_address && !contains(lower(tried), short_host_name(host));
}

}  // namespace

std::vector<std::string> ssh_shell(const std::string& destination, const SshOptions& options) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(options.connect_limit).count();
  std::vector<std::string> words{"ssh",
                                 "-T",
                                 "-a",
                                 "-x",
                                 "-C",
                                 "-o",
                                 "BatchMode=yes",
                                 "-o",
                                 "ClearAllForwardings=yes",
                                 "-o",
                                 fmt::format("ConnectTimeout={}", seconds)};
  if (!options.config_file.empty()) words.insert(words.end(), {"-F", options.config_file});
  words.insert(words.end(), {"--", destination, "sh -s"});
  return words;
}

SshFailure judge_ssh_failure(std::string_view errors, std::string_view destination) {
  if (jump_host_failed(errors, destination.substr(destination.find('@') + 1))) return SshFailure::kOurs;
  const auto says = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return contains(errors, part); });
  };
  // A firewall on this machine also gives "connect to host n1 port 22: Permission denied".
  if (says({"Permission denied (", "Permission denied, ", "Access denied", "Host key verification failed",
            "authentication failures", "Unable to negotiate", "account is currently not available"}))
    return SshFailure::kRefused;
  if (says({"timed out", "No route to host", "Connection refused", "Host is down", "Connection reset"}))
    return SshFailure::kNoAnswer;
  // PAM hangs up after the keys are exchanged; an sshd with too many callers does so before.
  return says({"Connection closed by"}) && !says({"exchange_identification"}) ? SshFailure::kRefused
                                                                              : SshFailure::kOurs;
}

}  // namespace backstay
