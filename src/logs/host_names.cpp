#include "logs/host_names.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/hosts.h"
#include "base/text.h"
#include "base/words.h"
#include "logs/path_names.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxSpellings = 16;

using NameSet = std::set<std::string_view>;

// What the path of a source says.
struct Place {
  std::string_view file;         // a host in the file's name
  std::string_view folder;       // a host in the name of the nearest folder that suggests one
  std::string_view folder_path;  // of that folder; empty if there is none
  bool folder_is_outer = false;  // it is the one that the user named, or above it
};

Place place_of(const NamedSource& source) {
  auto slash = source.path.rfind('/');
  Place place{.file = host_in_name(source.path.substr(slash + 1))};
  // Above what the user named, go no further than the likes of n1/var/log.
  for (int outer = 0; slash != std::string_view::npos && outer < 3;) {
    const auto path = source.path.substr(0, slash);
    place.folder_is_outer = slash < source.root_bytes;
    outer += place.folder_is_outer ? 1 : 0;
    slash = path.rfind('/');
    const auto name = path.substr(slash + 1);
    place.folder = host_in_name(name);
    if (!place.folder.empty()) place.folder_path = path;
    if (!place.folder.empty() || (place.folder_is_outer && name != "log" && name != "var")) break;
  }
  return place;
}

// Finds a host that is known by name in a path.
class KnownHosts {
 public:
  void add(std::string_view name) { names_.insert(short_host_name(name)); }

  // A folder's word counts for more than a file's: n1/gpu0.log is n1's even in a fleet that has a gpu0.
  std::string_view find_in(const NamedSource& source) const {
    const auto slash = source.path.rfind('/');
    const auto file = source.path.substr(slash + 1);
    for (auto path = source.path.substr(0, slash + 1); path.size() > 1;) {
      const bool is_outer = path.size() <= source.root_bytes;
      path.remove_suffix(1);
      const auto folder = last_name(path);
      path.remove_suffix(folder.size());
      // Logs may well have been gathered in a folder named after the host that they were gathered on.
      if (is_outer && !host_in_name(file).empty()) break;
      if (const auto host = known_in_name(folder); !host.empty()) return host;
      if (is_outer && !is_generic_name(folder)) break;
    }
    return known_in_name(file);
  }

 private:
  std::string_view known_in_name(std::string_view name) const {
    if (!contains(name, ".") && names_.contains(lower(name))) return name;
    for (const auto candidate : {without_extensions(name), host_in_name(name)}) {
      const std::string host = short_host_name(candidate);
      if (!host.empty() && names_.contains(host))
        return candidate == host_in_name(name) ? candidate : candidate.substr(0, host.size());
    }
    return known_beside_a_source_word(name);
  }

  // "sosreport-n1-2026-03-03-xyz", "n1-idrac.mgmt.example.com". The longest known name wins.
  std::string_view known_beside_a_source_word(std::string_view name) const {
    name = name.substr(0, name.find('.'));
    const auto joint = name.find_first_of("-_");
    if (joint == std::string_view::npos) return {};
    const bool word_first = is_source_word(name.substr(0, joint));
    if (!word_first && !is_source_word(name.substr(name.find_last_of("-_") + 1))) return {};
    name.remove_prefix(word_first ? joint + 1 : 0);
    return known_start(name, names_);
  }

  std::unordered_set<std::string> names_;
};

// For sources whose paths hold no known host: guesses by comparing all such paths.
class Guesser {
 public:
  Guesser(const std::vector<NamedSource>& sources, const std::vector<std::string>& hosts) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const NamedSource& source = sources[i];
      if (!source.host.empty()) {
        named_.insert(source.host);
        named_in_file_[source.path].insert(source.host);
      }
      if (!hosts[i].empty()) continue;
      const Place place = place_of(source);
      if (place.folder_is_outer && !place.folder.empty()) outer_folders_.insert(place.folder);
      if (!has_digit(place.file)) continue;
      numbered_files_in_[place.folder_path].insert(place.file);
      folders_with_[place.file].insert(place.folder_path);
    }
  }

  std::string_view host_of(const NamedSource& source) const {
    const Place place = place_of(source);
    if (!place.folder.empty() && !place.folder_is_outer)
      return is_one_of_a_series(place) ? place.file : place.folder;
    if (has_digit(place.file)) return place.file;
    // No name is convincing. If the records around it are all of one host, it is that host's too.
    const auto in_file = named_in_file_.find(source.path);
    if (in_file != named_in_file_.end() && in_file->second.size() == 1) return *in_file->second.begin();
    if (!place.file.empty()) return place.file;
    if (outer_folders_.size() > 1) return place.folder;
    if (named_.size() == 1) return *named_.begin();
    return has_digit(place.folder) ? place.folder : std::string_view();
  }

 private:
  // rack1/n1.log beside rack1/n2.log, as against n1/gpu0.log beside n2/gpu0.log.
  bool is_one_of_a_series(const Place& place) const {
    if (!has_digit(place.file) || folders_with_.at(place.file).size() > 1) return false;
    const auto letters = [](std::string_view name) {
      return name.substr(0, name.find_first_of("0123456789"));
    };
    return !has_digit(place.folder) ||
           std::ranges::any_of(numbered_files_in_.at(place.folder_path), [&](auto other) {
             return other != place.file && letters(other) == letters(place.file);
           });
  }

  NameSet named_;
  NameSet outer_folders_;
  std::unordered_map<std::string_view, NameSet> named_in_file_;
  std::unordered_map<std::string_view, NameSet> numbered_files_in_;
  std::unordered_map<std::string_view, NameSet> folders_with_;
};

// Gives each host its shortest spelling. n1.east and n1.west stay apart, and a bare n1 then joins neither.
void unify_spellings(std::vector<std::string>& hosts) {
  const auto is_plain = [](const std::string& host) {
    return std::ranges::none_of(host, [](char c) { return c == '.' || is_upper(c); });
  };
  if (std::ranges::all_of(hosts, is_plain)) return;
  std::unordered_map<std::string, std::set<std::string>> spellings;
  for (const auto& host : hosts) spellings[short_host_name(host)].insert(host);
  for (std::string& host : hosts) {
    const auto& others = spellings[short_host_name(host)];
    // Host names such as node.0001 all share one short name, and are not spellings of it.
    if (others.size() > kMaxSpellings) continue;
    std::string best = host;
    for (const auto& other : others) {
      const auto agrees = [&](const std::string& third) {
        return same_host(other, third) == same_host(host, third);
      };
      const bool plainer = other.size() != best.size() ? other.size() < best.size() : other > best;
      if (plainer && std::ranges::all_of(others, agrees)) best = other;
    }
    host = best;
  }
}

}  // namespace

std::vector<std::string> resolve_hosts(const std::vector<NamedSource>& sources,
                                       const std::vector<std::string>& known) {
  KnownHosts known_hosts;
  for (const auto& name : known) known_hosts.add(name);
  for (const NamedSource& source : sources) {
    if (!source.host.empty()) known_hosts.add(source.host);
  }
  std::vector<std::string> hosts;
  hosts.reserve(sources.size());
  for (const NamedSource& source : sources)
    hosts.emplace_back(source.host.empty() ? known_hosts.find_in(source) : source.host);
  if (std::ranges::any_of(hosts, &std::string::empty)) {
    const Guesser guesser(sources, hosts);
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      if (hosts[i].empty()) hosts[i] = guesser.host_of(sources[i]);
    }
  }
  unify_spellings(hosts);
  return hosts;
}

}  // namespace backstay
