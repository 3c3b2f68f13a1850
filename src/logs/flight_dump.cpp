#include "logs/flight_dump.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "base/hosts.h"
#include "base/text.h"
#include "formats/pickle.h"
#include "logs/flight_ranks.h"
#include "logs/scanner.h"

namespace backstay {
namespace {

using Value = PickleValue;
using State = FlightEntry::State;

constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxGroups = 4096;
constexpr std::size_t kMaxEntries = 200'000;  // the newest
constexpr std::size_t kMaxMembers = 8 * std::size_t{kMaxRanks};

// JSON in the form of a pickle, so that one reader serves both.
const Value* as_pickled(const Json& json, Pickle& pickle) {
  Value& value = pickle.values.emplace_back(Value{.kind = Value::Kind::kText, .text = json.text});
  if (json.kind == Json::Kind::kBool)
    value = {.kind = Value::Kind::kBool, .integer = json.text == "true" ? 1 : 0};
  if (json.kind == Json::Kind::kArray) value.kind = Value::Kind::kList;
  if (json.kind == Json::Kind::kObject) value.kind = Value::Kind::kDict;
  for (const Json& item : json.items) {
    if (value.kind == Value::Kind::kDict)
      value.items.push_back(&pickle.values.emplace_back(Value{.kind = Value::Kind::kText, .text = item.key}));
    value.items.push_back(as_pickled(item, pickle));
  }
  return &value;
}

// JSON gives some numbers as strings.
std::optional<std::int64_t> number_of(const Value& value) {
  if (value.kind == Value::Kind::kInteger) return value.integer;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.text.data(), value.text.data() + value.text.size(), number);
  return error == std::errc() && end == value.text.data() + value.text.size() ? std::optional(number)
                                                                              : std::nullopt;
}

// Nothing for a number so large that sums with it could overflow. -1 is "none yet".
std::optional<std::int64_t> counter_of(const Value& value) {
  const auto number = number_of(value);
  return number && *number >= -1 && *number < (1LL << 48) ? number : std::nullopt;
}

std::string text_of(const Value& value) {
  return value.kind == Value::Kind::kInteger ? std::to_string(value.integer)
                                             : std::string(value.text.substr(0, kMaxNameBytes));
}

// "Float[4160]", of the first tensor. Only the count of elements must agree, since the libraries see flat
// buffers.
std::string tensor_of(const Value& sizes, const Value& types) {
  if (sizes.items.empty()) return "";
  std::uint64_t count = 1;
  for (const Value* extent : sizes.items.front()->items)
    count *= static_cast<std::uint64_t>(number_of(*extent).value_or(1));
  return fmt::format("{}[{}]", types.items.empty() ? "" : text_of(*types.items.front()), count);
}

// The ranks of an all-to-all, or of a gather or scatter of lists, may differ in their sizes.
std::string call_of(const std::string& op, const Value& entry) {
  constexpr std::string_view kSameInput[] = {"all_reduce", "broadcast", "reduce", "_all_gather_base",
                                             "_reduce_scatter_base"};
  if (std::ranges::find(kSameInput, op) == std::end(kSameInput)) return op;
  const auto tensor = tensor_of(entry["input_sizes"], entry["input_dtypes"]);
  return tensor.empty() ? op : fmt::format("{} of {}", op, tensor);
}

// Frames come innermost first.
std::string caller_of(const Value& frames) {
  for (const Value* frame : frames.items) {
    const auto file = (*frame)["filename"].text;
    if (!file.ends_with(".py") || contains(file, "/torch/") || file.ends_with("/contextlib.py")) continue;
    return fmt::format("{} ({}:{})", text_of((*frame)["name"]), text_of((*frame)["filename"]),
                       text_of((*frame)["line"]));
  }
  return "";
}

// "nccl:all_reduce", "nccl:send 1->2", "nccl:recv 3<-0"
void read_name(std::string_view name, FlightEntry& entry) {
  Scanner s{name.substr(name.find(':') + 1)};
  entry.op = s.take_while([](char c) { return c != ' ' && c != '|'; }).substr(0, kMaxNameBytes);
  entry.is_p2p |= entry.op == "send" || entry.op == "recv";
  s.skip_spaces();
  const auto own = parse_u64(s.take_while(is_digit));
  const auto peer = s.skip("->") || s.skip("<-") ? parse_u64(s.rest) : std::nullopt;
  if (!own || !peer || std::max(*own, *peer) >= kMaxRanks) return;
  entry.own_index = static_cast<std::uint32_t>(*own);
  entry.peer_index = static_cast<std::uint32_t>(*peer);
}

FlightEntry read_entry(const Value& value, std::int64_t order) {
  FlightEntry entry{.order = order,
                    .is_p2p = value["is_p2p"].integer != 0,
                    .retired = value["retired"].integer != 0,
                    .timeout_ms = counter_of(value["timeout_ms"]).value_or(0)};
  const auto name = value["profiling_name"].text;
  read_name(name, entry);
  entry.call = call_of(entry.op, value);
  // Version 1 had one counter for all.
  entry.seq = counter_of(value[entry.is_p2p ? "p2p_seq_id" : "collective_seq_id"])
                  .value_or(counter_of(value["seq_id"]).value_or(0));
  const auto state = value["state"].text;
  if (state == "started") entry.state = State::kStarted;
  if (entry.retired && (name.starts_with("gloo:") || name.starts_with("c10d:"))) entry.state = State::kEnded;
  if (state == "completed") entry.state = State::kCompleted;
  if (const auto created = number_of(value["time_created_ns"]); created > 0)
    entry.created = Time(Duration(*created / 1000));
  if (entry.state != State::kCompleted) entry.caller = caller_of(value["frames"]);
  return entry;
}

class DumpReader {
 public:
  FlightDump read(const Value& root) {
    const auto& configs = root["pg_config"].items;
    for (std::size_t i = 0; i + 1 < configs.size() && i < 2 * kMaxGroups; i += 2)
      read_config(text_of(*configs[i]), *configs[i + 1]);
    const std::span entries(root["entries"].items);
    std::int64_t order = 0;
    for (const Value* entry : entries.last(std::min(entries.size(), kMaxEntries))) add_entry(*entry, order++);
    read_status(root["pg_status"]);
    return std::move(dump_);
  }

 private:
  void read_config(const std::string& name, const Value& config) {
    if (members_read_ > kMaxMembers) return;
    auto members = expand_ranks(config["ranks"].text);
    members_read_ += members.empty() ? kMaxRanks / 256 : members.size();
    if (!members.empty()) dump_.world_size = std::max(dump_.world_size, std::ranges::max(members) + 1);
    // Gloo files all its groups under one empty name, so that the last one made is all that is left.
    if (!name.empty())
      dump_.groups[name] = {.description = text_of(config["desc"]), .members = std::move(members)};
  }

  void add_entry(const Value& value, std::int64_t order) {
    const auto& group = value["process_group"].items;
    const auto id = counter_of(value["pg_id"]);
    // Without a name only the first group can be told, since the ids of the others differ from rank to rank.
    const std::string name = !group.empty() ? text_of(*group.front())
                             : id == 0      ? std::string(kDefaultGroup)
                                            : "";
    if (name.empty() || (dump_.groups.size() >= kMaxGroups && !dump_.groups.contains(name))) return;
    if (id) names_.try_emplace(*id, name);
    FlightGroup& kept = dump_.groups[name];
    if (group.size() > 1) kept.description = text_of(*group[1]);
    kept.entries.push_back(read_entry(value, order));
  }

  void read_status(const Value& status) {
    std::map<std::int64_t, const Value*> unnamed;
    for (std::size_t i = 0; i + 1 < status.items.size(); i += 2) {
      const auto id = counter_of(*status.items[i]);
      if (!id) continue;
      if (names_.contains(*id)) {
        set_counters(names_[*id], *status.items[i + 1]);
      } else {
        unnamed[*id] = status.items[i + 1];
      }
    }
    // The ring may hold no entry of a group. Ids and numbered names both count groups as they are made.
    std::vector<std::string> idle;
    for (const auto& [name, group] : dump_.groups) {
      if (group.entries.empty() && parse_u64(name)) idle.push_back(name);
    }
    if (idle.size() != unnamed.size()) return;
    std::ranges::sort(idle, natural_less);
    auto name = idle.begin();
    for (const auto& [id, counters] : unnamed) set_counters(*name++, *counters);
  }

  void set_counters(const std::string& name, const Value& counters) {
    dump_.groups[name].enqueued = counter_of(counters["last_enqueued_collective"]);
    dump_.groups[name].completed = counter_of(counters["last_completed_collective"]);
  }

  FlightDump dump_;
  std::map<std::int64_t, std::string> names_;  // by the id within this process
  std::size_t members_read_ = 0;
};

template <typename Node>
bool is_dump(const Node& root, const Node* first_entry) {
  const auto has = [](const Node& node, std::string_view key) {
    return node[key].kind != typename Node::Kind{};
  };
  return (has(root, "pg_config") && has(root, "version")) ||
         (first_entry != nullptr && has(*first_entry, "profiling_name"));
}

}  // namespace

bool starts_flight_dump(std::string_view start) {
  start = start.substr(0, 4096);
  if (!is_pickle(start) && !trim_left(start).starts_with('{')) return false;
  const auto has = [&](std::string_view key) { return contains(start, key); };
  return has("pg_config") || has("nccl_comm_state") ||
         (has("entries") &&
          (has("collective_seq_id") || has("profiling_name") || (is_pickle(start) && has("frames"))));
}

std::optional<FlightDump> read_flight_json(const Json& json) {
  const auto& entries = json["entries"].items;
  if (!is_dump(json, entries.empty() ? nullptr : &entries.front())) return std::nullopt;
  Pickle pickle;
  return DumpReader().read(*as_pickled(json, pickle));
}

Result<FlightDump> read_flight_pickle(std::string_view bytes) {
  const auto pickle = parse_pickle(bytes);
  if (!pickle) return fail(pickle.error());
  const auto& entries = (*pickle->root)["entries"].items;
  if (!is_dump(*pickle->root, entries.empty() ? nullptr : entries.front()))
    return fail("a pickle, but not a flight recorder's dump");
  return DumpReader().read(*pickle->root);
}

}  // namespace backstay
