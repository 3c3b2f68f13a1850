#include "correlate/host_column.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/hosts.h"
#include "base/text.h"

namespace backstay {
namespace {

// Least likely first.
constexpr std::array<std::string_view, 14> kHostHeadings{
    "system", "device",     "instance", "name", "machine",  "server", "nodelist",
    "nodes",  "servername", "node",     "fqdn", "nodename", "host",   "hostname"};
// Words in the name of a file or folder that say what it holds, not whose it is.
constexpr std::array<std::string_view, 17> kContentWords{"json",
                                                         "jsonl",
                                                         "ndjson",
                                                         "txt",
                                                         "gz",
                                                         "zst",
                                                         "xz",
                                                         "members",
                                                         "collection",
                                                         "fw",
                                                         "firmware",
                                                         "inventory",
                                                         "redfish",
                                                         "index",
                                                         "v1",
                                                         "updateservice",
                                                         "firmwareinventory"};

std::size_t heading_rank(std::string_view heading) {
  const auto found = std::ranges::find(kHostHeadings, heading_key(heading));
  return found == kHostHeadings.end() ? 0 : found - kHostHeadings.begin() + 1;
}

std::size_t count_matches(const Table& table, std::size_t column, const ShortNames& known) {
  std::set<const std::string*> matched;
  for (const auto& row : table.rows) {
    for (const auto& host : hosts_in_cell(row[column])) {
      if (const auto found = known.find(short_host_name(host)); found != known.end()) matched.insert(&*found);
    }
  }
  return matched.size();
}

bool holds_only_hosts(const Table& table, std::size_t column) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(table.rows, [&](const auto& row) {
    return is_host_name(row[column]) && is_letter(row[column].front()) && seen.insert(row[column]).second;
  });
}

// "n1.example.org.members.jsonl" and "firmware-n1.json" without the words at either end.
std::string_view without_content_words(std::string_view name) {
  const auto is_content = [](std::string_view word) {
    return std::ranges::find(kContentWords, lower(word)) != kContentWords.end();
  };
  constexpr std::string_view kJoints = ".-_";
  while (!name.empty() && is_content(name.substr(name.find_last_of(kJoints) + 1))) {
    const auto joint = name.find_last_of(kJoints);
    name = name.substr(0, joint == std::string_view::npos ? 0 : joint);
  }
  while (!name.empty() && is_content(name.substr(0, name.find_first_of(kJoints)))) {
    name.remove_prefix(name.find_first_of(kJoints) + 1);
  }
  return name;
}

// The names that can be the host's, likeliest first: those below the folder that the user named, from the top
// down, and then the nearest one above.
std::vector<std::string_view> names_in_path(std::string_view path, std::string_view root) {
  while (root.ends_with('/')) root.remove_suffix(1);
  const auto parts = split(path, '/');
  const auto first_below = std::min(split(root, '/').size(), parts.size() - 1);
  std::vector<std::string_view> names;
  std::string_view above;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto name = without_content_words(parts[i]);
    if (!is_host_name(name)) continue;
    if (i < first_below) above = name;
    if (i >= first_below) names.push_back(name);
  }
  if (!above.empty()) names.push_back(above);
  return names;
}

// One word after a dot is more often a part, as in n1.bios and n1.bmc, than a domain.
std::string_view without_suffix(std::string_view name) {
  return std::ranges::count(name, '.') == 1 ? name.substr(0, name.find('.')) : name;
}

}  // namespace

std::vector<std::string> hosts_in_cell(std::string_view cell) {
  if (is_blank_cell(cell)) return {};
  if (cell.find_first_of("[,") != std::string_view::npos) {
    std::string list(cell);
    std::erase_if(list, is_space);
    if (auto hosts = expand_host_list(list)) return std::move(*hosts);
  }
  return {std::string(cell)};
}

std::optional<HostColumn> find_host_column(const Table& table, const ShortNames& known) {
  HostColumn best;
  std::size_t best_rank = 0;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto rank = heading_rank(table.columns[column]);
    if (best.matches == known.size() && rank <= best_rank) continue;  // nothing can beat it
    const auto matches = known.empty() ? 0 : count_matches(table, column, known);
    if (std::tie(matches, rank) <= std::tie(best.matches, best_rank)) continue;
    best = {column, matches};
    best_rank = rank;
  }
  if (best.matches > 0 || best_rank > 0 || (!table.columns.empty() && holds_only_hosts(table, 0)))
    return best;
  return std::nullopt;
}

std::string host_of_file(std::string_view path, std::string_view root, const ShortNames& known) {
  const auto names = names_in_path(path, root);
  if (names.empty()) return "";
  const auto is_known = [&](std::string_view name) { return known.contains(short_host_name(name)); };
  const auto found = std::ranges::find_if(names, is_known);
  const auto name = without_suffix(found != names.end() ? *found : names.front());
  // n1-2 is not n1, but a host that left no log.
  const auto start = known_start(name, known);
  const auto rest = name.substr(start.size());
  return std::string(start.empty() || (has_digit(rest) && rest.size() < 8) ? name : start);
}

}  // namespace backstay
