#include "topology/slurm_yaml.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "catalog/spelling.h"
#include "topology/source_text.h"

namespace backstay::topology {
namespace {

struct Plugin {
  std::string_view key;
  std::string_view list_key;
  std::string_view name_key;
};

constexpr std::array kPlugins{Plugin{"tree", "switches", "switch"}, Plugin{"block", "blocks", "block"},
                              Plugin{"ring", "rings", "ring"}, Plugin{"torus3d", "toruses", "name"}};

std::string place_in(const std::string& path, const Yaml& value) {
  return fmt::format("{}:{}", path, value.place.line);
}

bool is_default(const Yaml& entry) {
  const auto word = lower(listed_under(entry, "cluster_default"));
  return word == "true" || word == "yes" || word == "on";
}

Result<std::vector<std::string>> entry_names(const Yaml& root, const std::string& path) {
  if (root.kind != Yaml::Kind::kList || root.items.empty())
    return fail("{}: expected a list of entries that each start \"- topology: NAME\"", place_in(path, root));
  NameNumbers names;
  for (const Yaml& entry : root.items) {
    const auto name = listed_under(entry, "topology");
    if (name.empty()) return fail("{}: an entry lacks \"topology: NAME\"", place_in(path, entry));
    if (names.find(name))
      return fail("{}: topology \"{}\" is defined twice", place_in(path, entry), excerpt(name));
    names.add(name);
  }
  return names.names();
}

Result<const Yaml*> choose_entry(const Yaml& root, const std::string& path, const std::string& name) {
  const auto names = entry_names(root, path);
  if (!names) return fail(names.error());
  if (!name.empty()) {
    const auto named = std::ranges::find(*names, name);
    if (named != names->end()) return &root.items[named - names->begin()];
    return fail("{}: has no topology \"{}\"{}", path, name,
                spelling_hint(name, {names->begin(), names->end()}));
  }
  const auto chosen = std::ranges::find_if(root.items, is_default);
  if (chosen != root.items.end()) return &*chosen;
  if (root.items.size() == 1) return &root.items.front();
  return fail("{}: no topology is the cluster_default; choose one of {} with --topology-name", path,
              some_of(*names));
}

// A misspelt key would leave a switch empty. Other keys may be those of a later Slurm.
Result<void> check_keys(const Yaml& item, const Plugin& plugin, const std::string& path) {
  const std::vector<std::string_view> known{plugin.name_key, "nodes", "children"};
  if (item.find("nodes") != nullptr || item.find("children") != nullptr || plugin.key == "torus3d") return {};
  for (const Yaml& member : item.items) {
    if (std::ranges::count(known, member.key) > 0) continue;
    return fail("{}:{}: unknown key \"{}\"{}", path, member.key_place.line, excerpt(member.key),
                spelling_hint(member.key, known));
  }
  return {};
}

Result<SlurmRecord> read_record(const Yaml& item, const Plugin& plugin, const std::string& path) {
  if (const auto checked = check_keys(item, plugin, path); !checked) return fail(checked.error());
  // Most faults are in the list, so its line is the one to tell.
  const Yaml* list = item.find("children") != nullptr ? item.find("children") : item.find("nodes");
  auto nodes = plugin.key == "torus3d" ? snake_through(item, path) : listed_under(item, "nodes");
  if (!nodes) return fail(nodes.error());
  return SlurmRecord{.place = place_in(path, list != nullptr ? *list : item),
                     .name = listed_under(item, plugin.name_key),
                     .nodes = std::move(*nodes),
                     .switches = listed_under(item, "children")};
}

BlockSizes block_sizes_of(const Yaml& section, const std::string& path) {
  const Yaml* given = section.find("block_sizes");
  const auto list = listed_under(section, "block_sizes");
  if (given == nullptr || list.empty()) return {};
  BlockSizes sizes{.place = fmt::format("{}:{}", path, given->key_place.line)};
  for (const auto size : split(list, ',')) sizes.sizes.emplace_back(trim(size));
  return sizes;
}

Result<Topology> draft_section(const Yaml& section, const Plugin& plugin, const std::string& path) {
  const Yaml* list = section.find(plugin.list_key);
  if (list == nullptr || list->kind != Yaml::Kind::kList)
    return fail("{}: expected a list of {} under {}", place_in(path, section), plugin.list_key, plugin.key);
  std::vector<SlurmRecord> records;
  std::size_t expanded = 0;
  for (const Yaml& item : list->items) {
    auto record = read_record(item, plugin, path);
    if (!record) return fail(record.error());
    if (plugin.key == "torus3d") expanded += count_listed(record->nodes).value_or(kMostNodes + 1);
    if (expanded > kMostNodes)
      return fail("{}: the lists up to here expand to more than {} nodes", record->place,
                  with_commas(kMostNodes));
    records.push_back(std::move(*record));
  }
  if (plugin.key == "tree") return draft_tree(records, path);
  if (plugin.key == "block") return draft_blocks(records, block_sizes_of(section, path), path);
  return draft_islands(records, plugin.key == "ring" ? "ring" : "torus", path);
}

Result<Topology> draft_entry(const Yaml& entry, const std::string& path) {
  const auto is_given = [&](const Plugin& plugin) { return entry.find(plugin.key) != nullptr; };
  const bool is_flat = entry.find("flat") != nullptr && lower(listed_under(entry, "flat")) != "false";
  const auto name = excerpt(listed_under(entry, "topology"));
  if (std::ranges::count_if(kPlugins, is_given) + (is_flat ? 1 : 0) != 1) {
    return fail("{}: topology \"{}\" needs exactly one of tree, block, ring, torus3d and flat",
                place_in(path, entry), name);
  }
  if (is_flat) {
    return fail("{}: topology \"{}\" is flat, and so names no nodes; choose another with --topology-name",
                place_in(path, entry), name);
  }
  const Plugin& plugin = *std::ranges::find_if(kPlugins, is_given);
  return draft_section(*entry.find(plugin.key), plugin, path);
}

}  // namespace

std::string listed_under(const Yaml& map, std::string_view key) {
  const Yaml* value = map.find(key);
  if (value == nullptr) return "";
  std::vector<std::string> items;
  items.reserve(value->items.size());
  for (const Yaml& item : value->items) items.push_back(item.text);
  return value->kind == Yaml::Kind::kList ? join(items, ",") : std::string(trim(value->text));
}

Result<Topology> draft_slurm_yaml(std::string_view text, const std::string& path, const std::string& name) {
  const auto root = parse_yaml(text, path);
  if (!root) return fail(root.error());
  const auto entry = choose_entry(*root, path, name);
  if (!entry) return fail(entry.error());
  return draft_entry(**entry, path);
}

}  // namespace backstay::topology
