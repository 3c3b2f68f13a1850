#include "replica/store.h"

#include <algorithm>

#include "base/sizes.h"
#include "base/text.h"
#include "os/machine.h"
#include "os/process.h"

namespace backstay::replica {
namespace {

using SshSettings = std::map<std::string, std::vector<std::string>, std::less<>>;

// rclone reads no ssh_config, so ssh is asked what it would do.
Result<SshSettings> ssh_settings(const std::string& destination, const std::string& config) {
  Program ssh{.arguments = {"ssh", "-G", "-T"}};
  if (!config.empty()) ssh.arguments.insert(ssh.arguments.end(), {"-F", config});
  ssh.arguments.insert(ssh.arguments.end(), {"--", destination});
  const auto output = output_of(ssh);
  if (!output) return fail(output.error());
  SshSettings settings;
  for (const std::string_view line : split(*output, '\n')) {
    const auto space = line.find(' ');
    if (space != std::string_view::npos)
      settings[std::string(line.substr(0, space))].emplace_back(line.substr(space + 1));
  }
  return settings;
}

template <typename Paths>
std::string first_that_is_there(Disk& disk, const Paths& paths) {
  for (const std::string_view given : paths) {
    const std::string path =
        given.starts_with("~/") ? home_of(own_user_id()) + std::string(given.substr(1)) : std::string(given);
    if (const auto facts = disk.look(path); facts && *facts) return path;
  }
  return "";
}

Result<Remote> ssh_remote(Disk& disk, const std::string& place, const std::string& config) {
  const std::string destination = place.substr(0, place.find(':'));
  auto settings = ssh_settings(destination, config);
  if (!settings) {
    return fail("{}: rclone has no remote \"{}\", and ssh cannot take it for a host: {}", place, destination,
                settings.error().message);
  }
  if (settings->contains("proxyjump") || settings->contains("proxycommand")) {
    return fail(
        "{}: rclone has no remote \"{}\", and ssh reaches that host through a proxy; give a remote of "
        "rclone's that does so",
        place, destination);
  }
  const auto setting = [&](const char* name) { return join((*settings)[name], " "); };
  const std::string host_files = setting("userknownhostsfile") + " " + setting("globalknownhostsfile");
  // Without one, rclone would trust any host.
  const std::string known_hosts = first_that_is_there(disk, split(host_files, ' '));
  if (known_hosts.empty()) {
    return fail("{}: rclone has no remote \"{}\", and ssh knows no host keys; if it is a host, log in once",
                place, destination);
  }
  // ssh lists several keys when none is configured. Given none, rclone asks the agent.
  const auto& keys = (*settings)["identityfile"];
  const bool use_agent = keys.size() != 1 && !environment_value("SSH_AUTH_SOCK").empty();
  std::string path = place.substr(destination.size() + 1);
  if (path == "~" || path.starts_with("~/")) path.erase(0, 2);
  return Remote{place,
                ":sftp:" + path,
                {{"RCLONE_SFTP_HOST", setting("hostname")},
                 {"RCLONE_SFTP_PORT", setting("port")},
                 {"RCLONE_SFTP_USER", setting("user")},
                 {"RCLONE_SFTP_KNOWN_HOSTS_FILE", known_hosts},
                 {"RCLONE_SFTP_KEY_FILE", use_agent ? "" : first_that_is_there(disk, keys)}}};
}

// "NAME,KEY=VALUE:PATH" or ":BACKEND,KEY=VALUE:PATH". Its values may hold slashes, and secrets.
bool has_parameters(std::string_view place) {
  const auto end = place.find_first_of(",=/:", 1);
  return contains(place, ":") && end != std::string_view::npos && place[end] == ',' &&
         (place.starts_with(':') || contains(place.substr(0, place.find_first_of("/:")), "=")) &&
         !place.starts_with('/');
}

// Its parameters end at the first colon that is not in quotes.
Result<Remote> connection_string(const std::string& place) {
  const auto begin = place.find(',');
  char quote = 0;
  for (auto at = begin; at < place.size(); ++at) {
    const char c = place[at];
    if (quote == 0 && c == ':')
      return Remote{place.substr(0, begin) + place.substr(at), place, {}, place.substr(begin, at - begin)};
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    }
  }
  return fail("{},...: expected :PATH after the parameters", place.substr(0, begin));
}

Result<Remote> remote_at(Disk& disk, const std::string& place, const std::string& ssh_config) {
  if (has_parameters(place)) return connection_string(place);
  const std::string name = place.substr(0, place.find(':'));
  const bool is_url = std::string_view(place).substr(name.size()).starts_with("://");
  // A URL may hold a password.
  const std::string shown = is_url ? name + "://..." : place;
  const auto remotes = output_of({.arguments = {"rclone", "listremotes", "--ask-password=false"}});
  if (!remotes) return fail("{}: anything but a folder needs rclone: {}", shown, remotes.error().message);
  const auto names = split(*remotes, '\n');
  if (name.empty() || contains(name, ",") || std::ranges::find(names, name + ":") != names.end())
    return Remote{place, place};
  if (is_url) {
    return fail("{}: expected REMOTE:BUCKET/PATH, where REMOTE was set up with 'rclone config'", shown);
  }
  return ssh_remote(disk, place, ssh_config);
}

}  // namespace

bool is_remote(std::string_view place) {
  const auto colon = place.find(':');
  return colon != std::string_view::npos && (colon < place.find('/') || has_parameters(place));
}

Result<std::unique_ptr<Store>> open_store(Disk& disk, const std::string& place, const StoreOptions& options) {
  if (place.empty()) return fail("the replica's place is empty; give a folder, HOST:PATH or REMOTE:PATH");
  if (!is_remote(place)) return folder_store(disk, place, options.bytes_per_second);
  return remote_at(disk, place, options.ssh_config).map([&](Remote remote) {
    return rclone_store(std::move(remote), options);
  });
}

std::optional<std::uint64_t> parse_rate(std::string_view text) {
  const auto bytes = parse_byte_rate(text);
  return bytes >= 1024U && bytes < 1ULL << 50 ? bytes : std::nullopt;
}

}  // namespace backstay::replica
