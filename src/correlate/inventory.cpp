#include "correlate/inventory.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/hosts.h"
#include "base/text.h"
#include "correlate/firmware.h"
#include "correlate/host_column.h"
#include "formats/json_documents.h"
#include "formats/table.h"
#include "os/files.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxListedHosts = 1'000'000;

// A few bytes such as "n[1-999999]" stand for a million hosts.
bool lists_too_many_hosts(const Table& table) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::size_t hosts = 0;
    for (const auto& row : table.rows) {
      if (contains(row[column], "[")) hosts += hosts_in_cell(row[column]).size();
      if (hosts > kMaxListedHosts) return true;
    }
  }
  return false;
}

// Gathers values by host and attribute.
class Join {
 public:
  std::size_t host(const std::string& name) {
    auto& namesakes = hosts_[short_host_name(name)];
    for (const auto index : namesakes) {
      if (!same_host(inventory_.hosts[index], name)) continue;
      // With its domain, it no longer matches a namesake in another.
      if (name.size() > inventory_.hosts[index].size()) inventory_.hosts[index] = name;
      return index;
    }
    inventory_.hosts.push_back(name);
    return namesakes.emplace_back(inventory_.hosts.size() - 1);
  }

  std::size_t attribute(const std::string& name) {
    const auto [found, is_new] = attributes_.try_emplace(lower(name), attributes_.size());
    if (is_new) inventory_.attributes.push_back({.name = name});
    return found->second;
  }

  // Of two different values neither can be trusted, so the value is then not known.
  void set(std::size_t host, std::size_t attribute, const std::string& value, const std::string& path) {
    if (is_blank_cell(value)) return;
    auto& [name, values] = inventory_.attributes[attribute];
    values.resize(inventory_.hosts.size());
    if (values[host].empty()) values[host] = value;
    if (equal_ignoring_case(values[host], value) || !disputed_.emplace(host, attribute).second) return;
    auto& conflicts = conflicts_[path];
    if (conflicts.count++ > 0) return;
    conflicts.example =
        fmt::format(R"({} has {} "{}" and "{}")", inventory_.hosts[host], name, values[host], value);
  }

  void warn(std::string warning) { inventory_.warnings.push_back(std::move(warning)); }

  Inventory finish() {
    for (auto& attribute : inventory_.attributes) attribute.values.resize(inventory_.hosts.size());
    for (const auto& [host, attribute] : disputed_) inventory_.attributes[attribute].values[host].clear();
    for (const auto& [path, conflicts] : conflicts_) {
      warn(fmt::format("{}: entries for one host conflict, so {} taken as not known: {}", path,
                       counted(conflicts.count, "value") + (conflicts.count == 1 ? " is" : " are"),
                       conflicts.example));
    }
    return std::move(inventory_);
  }

 private:
  struct Conflicts {
    std::size_t count = 0;
    std::string example;
  };

  Inventory inventory_;
  std::unordered_map<std::string, std::vector<std::size_t>> hosts_;  // by short name
  std::map<std::string, std::size_t> attributes_;                    // by name in lower case
  std::set<std::pair<std::size_t, std::size_t>> disputed_;
  std::map<std::string, Conflicts> conflicts_;  // by path
};

class Reader {
 public:
  explicit Reader(const std::vector<std::string>& log_hosts) {
    for (const auto& host : log_hosts) known_.insert(short_host_name(host));
    known_.erase("");
  }

  // One bad file among a folder's thousands is a warning.
  Result<void> read_path(const std::string& root) {
    if (!is_folder(root)) return read_one(root, root);
    const auto files = list_files(root);
    if (!files) return fail(files.error());
    for (const auto& warning : files->warnings) join_.warn(warning);
    std::vector<std::string> problems;
    for (const auto& path : files->paths) {
      if (const auto read = read_one(path, root); !read) problems.push_back(read.error().message);
    }
    if (files->paths.empty()) return fail("{}: holds no files", root);
    if (problems.size() == files->paths.size())
      return fail("{}: no inventory in this folder; {}", root, problems.front());
    for (auto& problem : problems) join_.warn(std::move(problem));
    return {};
  }

  Inventory finish() {
    std::vector<std::string> only_links;
    for (const auto& [name, host] : firmware_) {
      if (host.firmware.versions.empty()) only_links.push_back(host.path);
      for (const auto& [part, version] : host.firmware.versions) {
        join_.set(join_.host(name), join_.attribute(part), version, host.path);
      }
    }
    if (!only_links.empty()) {
      const auto more = only_links.size() - 1;
      join_.warn(
          fmt::format("{}{}: holds links to firmware but no versions; fetch each member, or add ?$expand=.",
                      only_links.front(), more > 0 ? fmt::format(" (and {})", counted(more, "other")) : ""));
    }
    return join_.finish();
  }

 private:
  struct HostFirmware {
    std::string path;  // of one of its files
    Firmware firmware;
  };

  Result<void> read_one(const std::string& path, const std::string& root) {
    const auto document = read_document(path);
    if (!document) return fail(document.error());
    if (looks_like_json(*document) && add_firmware(*document, path, root)) return {};
    const auto tables = parse_tables(*document, path);
    if (!tables) return fail(tables.error());
    return add_best_table(*tables, path, root);
  }

  // [{"Name": "n1", "Version": "2.4"}] looks like firmware, but is a table.
  bool lists_hosts(const Json& json) const {
    if (json.kind != Json::Kind::kArray) return known_.contains(short_host_name(json["Name"].text));
    return std::ranges::any_of(json.items, [&](const Json& item) { return lists_hosts(item); });
  }

  bool add_firmware(std::string_view text, const std::string& path, const std::string& root) {
    const auto documents = parse_json_documents(text);
    if (!documents || documents->items.empty() || lists_hosts(*documents)) return false;
    if (add_firmware_of(host_of_file(path, root, known_), *documents, path)) return true;
    // One file for the fleet: {"n1": {"Members": [...]}, ...}
    bool found = false;
    for (const Json& item : documents->items.front().items) {
      if (item.has("Members") || known_.contains(short_host_name(item.key))) {
        found = (!item.has("Version") && add_firmware_of(item.key, item, path)) || found;
      }
    }
    return found;
  }

  bool add_firmware_of(const std::string& host, const Json& documents, const std::string& path) {
    Firmware probe;
    read_firmware(documents, probe);
    if (!probe.recognised || host.empty()) return false;
    firmware_[host].path = path;
    read_firmware(documents, firmware_[host].firmware);
    return true;
  }

  Result<void> add_best_table(const std::vector<Table>& tables, const std::string& path,
                              const std::string& root) {
    if (std::ranges::any_of(tables, lists_too_many_hosts))
      return fail("{}: its host lists stand for more than {} names", path, with_commas(kMaxListedHosts));
    const Table* best = nullptr;
    HostColumn hosts;
    for (const Table& table : tables) {
      const auto column = find_host_column(table, known_);
      if (column && (best == nullptr || column->matches > hosts.matches))
        std::tie(best, hosts) = std::pair(&table, *column);
    }
    const std::string owner = host_of_file(path, root, known_);
    if (hosts.matches == 0 && tables.front().rows.size() == 1 && known_.contains(short_host_name(owner))) {
      add_own_facts(tables.front(), owner, path);
    } else if (best != nullptr && known_.contains(short_host_name(best->columns[hosts.index]))) {
      return fail("{}: the first row is that of the host {}; add a row of headings above it", path,
                  best->columns[hosts.index]);
    } else if (best != nullptr) {
      add_table(*best, hosts.index, path);
    } else {
      return fail(R"({}: no column names the hosts; head one "host" (found: {}))", path,
                  join(tables.front().columns, ", "));
    }
    return {};
  }

  // A file named after a host need not name it again.
  void add_own_facts(const Table& table, const std::string& host, const std::string& path) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      join_.set(join_.host(host), join_.attribute(table.columns[i]), table.rows.front()[i], path);
    }
  }

  void add_table(const Table& table, std::size_t host_column, const std::string& path) {
    for (const auto& warning : table.warnings) join_.warn(warning);
    std::vector<std::pair<std::size_t, std::size_t>> attributes;  // column, attribute
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (i != host_column) attributes.emplace_back(i, join_.attribute(table.columns[i]));
    }
    std::vector<std::size_t> nameless;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const auto names = hosts_in_cell(table.rows[row][host_column]);
      if (names.empty()) nameless.push_back(table.row_numbers[row]);
      for (const auto& name : names) {
        const auto host = join_.host(name);
        for (const auto& [column, attribute] : attributes)
          join_.set(host, attribute, table.rows[row][column], path);
      }
    }
    if (nameless.empty()) return;
    join_.warn(fmt::format("{}: left out {} with no host, first row {}", path,
                           counted(nameless.size(), "row"), nameless.front()));
  }

  ShortNames known_;
  Join join_;
  std::map<std::string, HostFirmware> firmware_;
};

}  // namespace

Result<Inventory> read_inventory(const std::vector<std::string>& paths,
                                 const std::vector<std::string>& log_hosts) {
  Reader reader(log_hosts);
  for (const auto& path : paths) {
    if (const auto read = reader.read_path(path); !read) return fail(read.error());
  }
  return reader.finish();
}

}  // namespace backstay
