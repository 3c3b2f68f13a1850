#include "collect/targets.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "logs/path_names.h"
#include "os/file_status.h"
#include "os/files.h"

namespace backstay {
namespace {

using AddOne = Result<void> (*)(std::string_view, Targets&);

// These would pass for qualified host names.
bool is_named_like_a_list(std::string_view text) {
  constexpr std::string_view kEndings[] = {".txt", ".list", ".lst", ".csv", ".tsv", ".conf", ".cfg", ".ini"};
  return std::ranges::any_of(kEndings, [&](auto ending) { return text.ends_with(ending); });
}

Result<void> add_each(const std::string& text, bool is_file, AddOne add, Targets& targets) {
  if (!is_file && is_named_like_a_list(text)) return fail("{}: no such file", text);
  if (!is_file) return add(text, targets);
  auto content = read_file(text, 64 << 20);
  if (!content) return fail(content.error());
  std::ranges::replace(*content, '\t', ' ');
  std::size_t number = 0;
  std::size_t items = 0;
  for (const auto line : split(*content, '\n')) {
    ++number;
    for (const auto word : split(trim(line.substr(0, line.find('#'))), ' ')) {
      // The host files of MPI and DeepSpeed follow a name with "slots=8".
      if (word.empty() || contains(word, "slots=")) continue;
      ++items;
      if (const auto added = add(word, targets); !added)
        return fail("{}:{}: {}", text, number, added.error().message);
    }
  }
  if (items == 0) return fail("{}: the file lists nothing", text);
  return {};
}

bool is_file(const std::string& path) { return path_exists(path) && !is_folder(path); }

Result<void> add_list(std::string_view text, Targets& targets) {
  const auto at = text.find('@');
  const auto user = at == std::string_view::npos ? "" : text.substr(0, at);
  const auto hosts = expand_host_list(text.substr(at + 1));
  if (!hosts || !std::ranges::all_of(*hosts, is_host_name) ||
      (at != std::string_view::npos && !is_host_name(user)))
    return fail("\"{}\" is neither a file nor a list of hosts, such as n[001-004],login1", text);
  for (const std::string& host : *hosts) targets[host].user = user;
  return {};
}

Result<void> add_pattern(std::string_view text, std::size_t at, Targets& targets) {
  if (targets.empty()) return fail("a BMC's address with {{host}} needs --hosts or a job");
  for (auto& [host, target] : targets) {
    const auto address = parse_bmc_address(std::string(text).replace(at, 6, host));
    if (!address) return fail(address.error());
    if (!target.bmc) target.bmc = *address;
  }
  return {};
}

Result<void> add_bmc(std::string_view text, Targets& targets) {
  if (const auto at = text.find("{host}"); at != std::string_view::npos)
    return add_pattern(text, at, targets);
  std::string host(text.substr(0, text.find('=')));
  const bool is_named = host.size() < text.size() && is_host_name(host);
  const auto address = parse_bmc_address(text.substr(is_named ? host.size() + 1 : 0));
  if (!address) return fail(address.error());
  if (!is_named) host = host_in_name(short_host_name(address->name));
  if (host.empty()) host = address->name;
  if (!is_named && targets.size() == 1 && !targets.begin()->second.bmc) host = targets.begin()->first;
  if (!is_host_name(host)) return fail("name the host of this BMC, as in n1={}", text);
  Target& target = targets.try_emplace(host, Target{.shell = false}).first->second;
  if (!is_named && target.bmc)
    return fail("{} would have two BMCs; name each one's host, as in n1={}", host, text);
  target.bmc = *address;
  return {};
}

}  // namespace

Result<void> add_hosts(const std::string& list_or_file, Targets& targets) {
  return add_each(list_or_file, list_or_file == "-" || is_file(list_or_file), add_list, targets);
}

Result<void> add_bmcs(const std::string& address_or_file, Targets& targets) {
  return add_each(address_or_file, is_file(address_or_file), add_bmc, targets);
}

}  // namespace backstay
