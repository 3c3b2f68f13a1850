#include "logs/host_names.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/hosts.h"
#include "base/text.h"
#include "logs/path_names.h"

namespace backstay {
namespace {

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

class Resolver {
 public:
  Resolver(const std::vector<NamedSource>& sources, const std::vector<std::string>& known) {
    for (const auto& name : known) known_.insert(short_host_name(name));
    for (const NamedSource& source : sources) {
      if (source.host.empty()) continue;
      known_.insert(short_host_name(source.host));
      named_.insert(source.host);
      named_in_file_[source.path].insert(source.host);
    }
    for (const NamedSource& source : sources) {
      if (!source.host.empty() || !known_host_in(source.path).empty()) continue;
      const Place place = place_of(source);
      if (place.folder_is_outer && !place.folder.empty()) outer_folders_.insert(place.folder);
      if (!has_digit(place.file)) continue;
      numbered_files_in_[place.folder_path].insert(place.file);
      folders_with_[place.file].insert(place.folder_path);
    }
  }

  std::string_view host_of(const NamedSource& source) const {
    if (!source.host.empty()) return source.host;
    if (const auto host = known_host_in(source.path); !host.empty()) return host;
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
  std::string_view known_host_in(std::string_view path) const {
    const auto parts = split(path, '/');
    // A folder's word counts for more than a file's: n1/gpu0.log is n1's even in a fleet that has a gpu0.
    for (std::size_t back = 2; back <= parts.size() + 1; ++back) {
      const auto part = back <= parts.size() ? parts[parts.size() - back] : parts.back();
      if (known_.contains(short_host_name(without_extensions(part))) &&
          !contains(without_extensions(part), ".")) {
        return without_extensions(part);
      }
      const auto name = host_in_name(part);
      if (!name.empty() && known_.contains(short_host_name(name)))
        return name.substr(0, short_host_name(name).size());
    }
    return {};
  }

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

  std::unordered_set<std::string> known_;
  NameSet named_;
  NameSet outer_folders_;
  std::unordered_map<std::string_view, NameSet> named_in_file_;
  std::unordered_map<std::string_view, NameSet> numbered_files_in_;
  std::unordered_map<std::string_view, NameSet> folders_with_;
};

// Gives each host its shortest spelling. n1.east and n1.west stay apart, and a bare n1 then joins neither.
void unify_spellings(std::vector<std::string>& hosts) {
  std::unordered_map<std::string, std::set<std::string>> spellings;
  for (const auto& host : hosts) spellings[short_host_name(host)].insert(host);
  for (std::string& host : hosts) {
    const auto& others = spellings[short_host_name(host)];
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
  const Resolver resolver(sources, known);
  std::vector<std::string> hosts;
  hosts.reserve(sources.size());
  for (const NamedSource& source : sources) hosts.emplace_back(resolver.host_of(source));
  unify_spellings(hosts);
  return hosts;
}

}  // namespace backstay
