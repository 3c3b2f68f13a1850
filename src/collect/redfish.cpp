#include "collect/redfish.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collect/redfish_session.h"
#include "correlate/firmware.h"
#include "formats/json_writer.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxLogs = 200;
constexpr std::size_t kMaxFirmwareFacts = 40;

void write_json(const Json& value, JsonWriter& json) {
  const bool is_object = value.kind == Json::Kind::kObject;
  if (is_object || value.kind == Json::Kind::kArray) {
    is_object ? json.begin_object() : json.begin_array();
    for (const Json& item : value.items) write_json(item, is_object ? json.key(item.key) : json);
    is_object ? json.end_object() : json.end_array();
  } else if (value.kind == Json::Kind::kNumber) {
    const auto whole = parse_u64(value.text);
    whole ? json.integer(*whole) : json.number(parse_double(value.text).value_or(0));
  } else if (value.kind == Json::Kind::kBool) {
    json.boolean(value.text == "true");
  } else {
    value.kind == Json::Kind::kString ? json.string(value.text) : json.null();
  }
}

std::string as_one_page(const std::string& link, const RedfishSession::Members& entries) {
  JsonWriter json;
  json.begin_object().key("@odata.id").string(link);
  json.key("Members@odata.count").integer(std::max<std::uint64_t>(entries.stated, entries.items.size()));
  json.key("Members").begin_array();
  for (const Json& entry : entries.items) write_json(entry, json);
  return json.end_array().end_object().finish();
}

// These are long, and tell of logins or of the BMC itself.
bool is_of_no_use(const Json& service) {
  const std::string id = lower(service["Id"].text);
  return std::ranges::any_of(std::array{"audit", "journal", "postcodes", "hostlogger"},
                             [&](const char* word) { return contains(id, word); }) ||
         id == "dump";
}

// The clock that stamps a log, and ours at the moment that it was read.
struct ClockReading {
  Stamp shown;
  Time ours;
};

std::optional<ClockReading> clock_in(const Result<Json>& resource) {
  Scanner s{resource ? std::string_view((*resource)["DateTime"].text) : ""};
  const auto stamp = scan_iso_stamp(s);
  return stamp ? std::optional(ClockReading{*stamp, wall_clock()}) : std::nullopt;
}

class Walk {
 public:
  Walk(RedfishSession& session, Bundle& bundle, const std::string& folder, HostNote& note)
      : session_(session), bundle_(bundle), folder_(folder), note_(note) {}

  void run(const Json& root) {
    const auto managers = members_of(root["Managers"], "redfish-managers");
    const auto systems = members_of(root["Systems"], "redfish-systems");
    note_facts(managers, systems);
    // With two managers, as on an HGX board, there is no telling whose clock stamps a system's log.
    if (managers.size() == 1) only_clock_ = clock_in(session_.get(link_of(managers.front())));
    std::ranges::for_each(systems, [&](const Json& owner) { find_logs(owner); });
    std::ranges::for_each(managers, [&](const Json& owner) { find_logs(owner); });
    save_logs();
    for (const Json& owner : members_of(root["Chassis"], "redfish-chassis")) find_logs(owner);
    save_logs();
    if (names_.empty()) note_.probe("redfish-logs", kMissing, "the BMC showed no log service");
    if (root.has("UpdateService")) note_firmware(link_of(root["UpdateService"]));
  }

 private:
  struct Log {
    std::string name;
    Json service;
  };

  std::vector<Json> members_of(const Json& reference, std::string_view name) {
    if (link_of(reference).empty()) return {};
    auto members = session_.members_of(link_of(reference));
    if (!members.problem.empty()) note_.probe(name, members.items.empty() ? kFailed : kCut, members.problem);
    return std::move(members.items);
  }

  // Named apart from the host's own facts: two spellings of a version would pass for two versions.
  void note_facts(const std::vector<Json>& managers, const std::vector<Json>& systems) {
    if (!managers.empty()) note_.fact("redfish.bmc_firmware", managers.front()["FirmwareVersion"].text);
    const auto system = std::ranges::find_if(systems, [](const Json& s) { return s.has("BiosVersion"); });
    if (system == systems.end()) return;
    note_.fact("redfish.bios", (*system)["BiosVersion"].text);
    note_.fact("redfish.model", (*system)["Model"].text);
    if (system->has("PowerState")) note_.probe("power-state", kOk, (*system)["PowerState"].text);
  }

  void find_logs(const Json& owner) {
    for (Json& service : members_of(owner["LogServices"], "redfish-logs")) {
      std::string name = as_file_name(fmt::format("redfish-{}-{}", owner["Id"].text, service["Id"].text));
      const std::string& entries = link_of(service["Entries"]);
      if (entries.empty() || is_of_no_use(service) || names_.size() >= kMaxLogs ||
          !links_.insert(entries).second)
        continue;
      if (names_.contains(name)) name += fmt::format("-{}", names_.size());
      names_.insert(name);
      waiting_.push_back({name, std::move(service)});
    }
  }

  void save_logs() {
    // Dell's lifecycle log can take all the time there is.
    std::ranges::stable_partition(waiting_,
                                  [](const Log& log) { return !lower(log.name).ends_with("lclog"); });
    for (const Log& log : std::exchange(waiting_, {})) save_log(log);
  }

  void save_log(const Log& log) {
    const std::string& link = link_of(log.service["Entries"]);
    const auto entries = session_.members_of(link);
    const auto outcome = entries.problem.empty() ? kOk : (entries.items.empty() ? kFailed : kCut);
    note_.probe(log.name, outcome, entries.problem);
    if (entries.items.empty()) return;
    bundle_.write(fmt::format("{}/{}.json", folder_, log.name), as_one_page(link, entries));
    auto clock = log.service.has("DateTime") ? clock_in(session_.get(link_of(log.service))) : std::nullopt;
    if (!clock) clock = only_clock_;
    if (clock) note_.clock(log.name + ".json", clock->shown, clock->ours);
  }

  void note_firmware(const std::string& update_service) {
    const Json service = session_.get(update_service).value_or(Json());
    Firmware firmware;
    for (const Json& part : members_of(service["FirmwareInventory"], "redfish-firmware"))
      read_firmware(part, firmware);
    std::size_t count = 0;
    for (const auto& [part, version] : firmware.versions) {
      if (++count <= kMaxFirmwareFacts) note_.fact("firmware." + part, version);
    }
  }

  RedfishSession& session_;
  Bundle& bundle_;
  const std::string& folder_;
  HostNote& note_;
  std::optional<ClockReading> only_clock_;
  std::vector<Log> waiting_;
  std::set<std::string> names_;
  std::set<std::string> links_;
};

}  // namespace

HostNote collect_by_redfish(const BmcAddress& address, const BmcAccess& access, const Deadline& deadline,
                            Bundle& bundle, const std::string& folder) {
  HostNote note;
  RedfishSession session(address.origin, access, deadline);
  if (const auto root = session.open(note)) Walk(session, bundle, folder, note).run(*root);
  return note;
}

}  // namespace backstay
