#include <algorithm>
#include <map>
#include <set>

#include "checkpoint/dcp.h"
#include "checkpoint/dcp_classes.h"
#include "checkpoint/torch_file.h"
#include "formats/pickle.h"

// The classes are those of torch/distributed/checkpoint/metadata.py and filesystem.py.
namespace backstay::ckpt {
namespace {

using Kind = PickleValue::Kind;
using Shard = std::pair<std::string_view, std::vector<std::int64_t>>;  // a name, and where in it
using Described = std::map<std::string_view, const PickleValue*>;

// A torch.Size is pickled as a call with one tuple.
std::vector<std::int64_t> numbers_of(const PickleValue& size) {
  const bool is_call = size.kind == Kind::kObject && size.items[1]->items.size() == 1;
  std::vector<std::int64_t> numbers;
  for (const PickleValue* item : (is_call ? *size.items[1]->items[0] : size).items)
    numbers.push_back(item->integer);
  return numbers;
}

std::uint64_t elements_of(const PickleValue& size) {
  std::uint64_t elements = 1;
  for (const std::int64_t number : numbers_of(size)) elements *= static_cast<std::uint64_t>(number);
  return elements;
}

std::set<std::string_view> partial_tensors(const Described& described) {
  std::set<std::string_view> names;
  for (const auto& [name, description] : described) {
    const auto& chunks = (*description)["chunks"].items;
    std::uint64_t elements = 0;
    for (const PickleValue* chunk : chunks) elements += elements_of((*chunk)["sizes"]);
    if (!chunks.empty() && elements != elements_of((*description)["size"])) names.insert(name);
  }
  return names;
}

bool is_count(const PickleValue& value) { return value.kind == Kind::kInteger && value.integer >= 0; }

bool stays_inside(std::string_view file) {
  return !file.empty() && file.front() != '/' && file.find("..") == std::string_view::npos;
}

Checked<DcpItem> parse_item(const PickleValue& index, const PickleValue& place, const Described& described) {
  const std::string_view name = index["fqn"].text;
  const auto found = described.find(name);
  if (found == described.end()) return damaged("it has a place for \"{}\", but no description", name);
  const std::string_view file = place["relative_path"].text;
  if (!stays_inside(file) || !is_count(place["offset"]) || !is_count(place["length"])) {
    return damaged("the place of {} is damaged", name);
  }
  const auto begin = static_cast<std::uint64_t>(place["offset"].integer);
  const auto& transforms = place["transform_descriptors"].items;
  return DcpItem{.name = std::string(name),
                 .file = std::string(file),
                 .range = {begin, begin + static_cast<std::uint64_t>(place["length"].integer)},
                 .is_tensor = (*found->second)["chunks"].kind == Kind::kList,
                 .transform = std::string(transforms.empty() ? "" : transforms.front()->text)};
}

Checked<void> check_all_placed(const Described& described, const std::set<Shard>& placed) {
  for (const auto& [name, description] : described) {
    const PickleValue& chunks = (*description)["chunks"];
    const auto is_placed = [&, key = name](const PickleValue* chunk) {
      return placed.contains({key, numbers_of((*chunk)["offsets"])});
    };
    const bool whole = chunks.kind == Kind::kList ? std::ranges::all_of(chunks.items, is_placed)
                                                  : placed.contains({name, {}});
    if (!whole) return damaged("it describes {}, but has no place for all of it", name);
  }
  return {};
}

// Another StorageWriter keeps what it likes in storage_data.
bool is_file_system_writers(const PickleValue& places) {
  const auto is_place = [](const PickleValue* value) {
    return (*value)["relative_path"].kind == Kind::kText;
  };
  return places.kind == Kind::kDict && (places.items.empty() || std::ranges::any_of(places.items, is_place));
}

Checked<std::vector<DcpItem>> items_of(const PickleValue& root) {
  const PickleValue& descriptions = root["state_dict_metadata"];
  const PickleValue& places = root["storage_data"];
  if (descriptions.kind == Kind::kNone) return damaged("it describes no tensors");
  if (descriptions.kind != Kind::kDict || !is_file_system_writers(places)) {
    return cannot_tell("it does not say where the tensors lie, as PyTorch's own writer does");
  }
  Described described;
  for (std::size_t i = 0; i < descriptions.items.size(); i += 2) {
    described[descriptions.items[i]->text] = descriptions.items[i + 1];
  }
  const auto partial = partial_tensors(described);
  std::vector<DcpItem> items;
  std::set<Shard> placed;
  for (std::size_t i = 0; i < places.items.size(); i += 2) {
    const PickleValue& index = *places.items[i];
    auto item = parse_item(index, *places.items[i + 1], described);
    if (!item) return tl::unexpected(item.error());
    placed.emplace(index["fqn"].text,
                   item->is_tensor ? numbers_of(index["offset"]) : std::vector<std::int64_t>());
    item->is_partial = partial.contains(item->name);
    items.push_back(std::move(*item));
  }
  if (const auto whole = check_all_placed(described, placed); !whole) return tl::unexpected(whole.error());
  std::ranges::sort(items, {}, [](const DcpItem& item) { return std::tie(item.file, item.range.begin); });
  return items;
}

}  // namespace

Checked<DcpMetadata> parse_dcp_metadata(std::string_view bytes) {
  if (bytes.starts_with('{')) return cannot_tell("it is not the pickle that PyTorch's own writer makes");
  const auto pickle = parse_pickle_inertly(bytes);
  if (!pickle)
    return tl::unexpected(
        Flaw{pickle.error().message, pickle.error().cause != PickleError::Cause::kPastLimit});
  const auto known = check_dcp_classes(*pickle->root);
  auto items = items_of(*pickle->root);
  if (items) return DcpMetadata{std::move(*items), known ? "" : known.error().message};
  if (known || !items.error().is_damage) return tl::unexpected(items.error());
  // What is inconsistent by the classes that are known may be right by others.
  return cannot_tell("{}; {}", items.error().message, known.error().message);
}

}  // namespace backstay::ckpt
