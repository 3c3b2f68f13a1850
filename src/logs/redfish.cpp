#include "logs/redfish.h"

#include <algorithm>

namespace backstay {
namespace {

// IPMI sensor types that matter here, as Redfish's SensorType spells them.
constexpr std::pair<std::string_view, int> kSensorTypes[] = {
    {"Physical Chassis Security", 0x05},
    {"Processor", 0x07},
    {"Power Supply / Converter", 0x08},
    {"Power Supply", 0x08},
    {"PowerUnit", 0x09},
    {"Power Unit", 0x09},
    {"Memory", 0x0C},
    {"Drive Slot/Bay", 0x0D},
    {"System Firmware Progress", 0x0F},
    {"Event Logging Disabled", 0x10},
    {"System Event", 0x12},
    {"Critical Interrupt", 0x13},
    {"Button/Switch", 0x14},
    {"SystemBoot/Restart", 0x1D},
    {"BaseOSBoot/InstallationStatus", 0x1F},
    {"OS Stop/Shutdown", 0x20},
    {"Slot/Connector", 0x21},
    {"System ACPI PowerState", 0x22},
    {"Watchdog", 0x23},
    {"Version Change", 0x2B},
};

// iDRAC 7 and 8 wrap some strings as [{"Member": "..."}].
const std::string& text_of(const Json& value) {
  return value.kind == Json::Kind::kArray && !value.items.empty() ? value.items.front()["Member"].text
                                                                  : value.text;
}

bool is_entry(const Json& json) {
  if (json.has("EntryType") || contains(json["@odata.type"].text, "#LogEntry.")) return true;
  return (json.has("Message") || json.has("MessageId")) &&
         (json.has("Created") || json.has("EventTimestamp"));
}

Stamp stamp_of(const Json& entry) {
  for (const auto* key : {"EventTimestamp", "Created"}) {
    Scanner s{entry[key].text};
    if (const auto stamp = scan_iso_stamp(s)) return as_bmc_stamp(*stamp);
  }
  return {};
}

// An HGX board relays the driver's Xid with the driver's clock: "'[Thu Dec 7 02:27:24 UTC 2023][1][00] XID
// 62".
std::optional<Time> relayed_time(std::string_view message) {
  const auto at = message.find("'[");
  if (at == std::string_view::npos) return std::nullopt;
  Scanner s{message.substr(at + 2)};
  const auto stamp = scan_named_month_stamp(s);
  return stamp && as_bmc_stamp(*stamp).clock == Clock::kExact ? std::optional(stamp->time) : std::nullopt;
}

struct SelBytes {
  std::uint64_t offset = 0;
  bool is_deasserted = false;
};

// Three data bytes, "0x07FFFF", of which the first ends with the offset. The standard puts the event's
// direction and type before them, where NVIDIA's firmware puts only 0 for a deassertion or 1.
std::optional<SelBytes> sel_bytes_in(std::string_view text) {
  if ((text.size() != 8 && text.size() != 10) || !equal_ignoring_case(text.substr(0, 2), "0x"))
    return std::nullopt;
  const auto data = parse_u64(text.substr(2), 16);
  if (!data) return std::nullopt;
  constexpr std::uint64_t kSensorSpecific = 0x6F, kDeassertion = 0x80;
  const std::uint64_t kind = text.size() == 8 ? kSensorSpecific : *data >> 24;
  if (kind > 1 && (kind & ~kDeassertion) != kSensorSpecific) return std::nullopt;
  return SelBytes{(*data >> 16) & 0xF, kind == 0 || kind >= kDeassertion};
}

// Some firmware gives only a sensor type and those bytes.
std::string ipmi_id(const Json& entry, std::string_view sensor_type) {
  const auto* type = std::ranges::find(kSensorTypes, sensor_type, [](const auto& row) { return row.first; });
  if (type == std::end(kSensorTypes)) return "";
  for (const auto* key : {"MessageId", "Message"}) {
    if (const auto bytes = sel_bytes_in(entry[key].text))
      return fmt::format("IPMI.{:02x}.{:02x}", type->second, bytes->offset);
  }
  return "";
}

std::string id_of(const Json& entry, std::string_view sensor_type) {
  const Json& oem = entry["Oem"];
  if (oem["Lenovo"].has("CommonEventID")) return oem["Lenovo"]["CommonEventID"].text;
  for (const auto* vendor : {"Hpe", "Hp"}) {
    if (oem[vendor].has("Class"))
      return fmt::format("IML.{}.{}", oem[vendor]["Class"].text, oem[vendor]["Code"].text);
  }
  Scanner supermicro{entry["Message"].text};
  if (supermicro.skip('[')) {
    const auto code = supermicro.take_while([](char c) { return is_alnum(c) || c == '-'; });
    if (contains(code, "-") && supermicro.skip(']')) return std::string(code);
  }
  const auto id = ipmi_id(entry, sensor_type);
  return id.empty() ? entry["MessageId"].text : id;
}

// A service may send the id and arguments alone, or the registry's text with its %1 unfilled.
std::string message_of(const Json& entry) {
  std::string message = entry["Message"].text;
  const auto& arguments = entry["MessageArgs"].items;
  if (message.empty()) {
    for (const auto* key : {"MessageId", "DiagnosticDataType", "Name"}) {
      if (message.empty()) message = entry[key].text;
    }
    for (const Json& argument : arguments) message.append(" ").append(argument.text);
  }
  for (std::size_t i = std::min<std::size_t>(arguments.size(), 9); i > 0; --i) {
    const auto at = message.find(fmt::format("%{}", i));
    if (at != std::string::npos) message.replace(at, 2, arguments[i - 1].text);
  }
  return message;
}

bool is_deassertion(const Json& entry) {
  const std::string& code = text_of(entry["EntryCode"]);
  if (code == "Assert" || code == "Deassert") return code == "Deassert";
  return entry.has("SensorType") && sel_bytes_in(entry["MessageId"].text).value_or(SelBytes()).is_deasserted;
}

BmcEntry read_entry(const Json& json, std::uint64_t line) {
  const std::string& sensor_type = text_of(json["SensorType"]);
  BmcEntry entry{
      .line = line,
      .sequence = parse_u64(json["Id"].text).value_or(0),
      .stamp = stamp_of(json),
      .id = id_of(json, sensor_type),
      .sensor = sensor_type,
      .message = message_of(json),
      .count = std::clamp<std::uint64_t>(parse_u64(json["Oem"]["Hpe"]["Count"].text).value_or(1), 1, 1 << 30),
      .cleared = is_deassertion(json)};
  entry.true_time = relayed_time(entry.message);
  return entry;
}

void warn_if_incomplete(const Json& collection, std::size_t links, RecordSink& sink) {
  const auto present = collection["Members"].items.size();
  const auto stated = parse_u64(collection["Members@odata.count"].text).value_or(0);
  if (links > 0) {
    sink.warn(
        fmt::format("holds only links for {}; fetch the log with ?$expand=.", counted(links, "member")));
  } else if (stated > present) {
    sink.warn(fmt::format("holds {} of the log's {} entries; the rest are on other pages", present, stated));
  } else if (stated == 0 && (collection.has("Members@odata.nextLink") || collection.has("@odata.nextLink"))) {
    sink.warn("is one page of a longer log");
  }
}

}  // namespace

bool read_redfish(const Json& document, const std::function<std::uint64_t(std::size_t)>& line_of,
                  std::vector<BmcEntry>& entries, RecordSink& sink) {
  if (document.kind == Json::Kind::kArray) {
    bool any = false;
    for (const Json& item : document.items) any |= read_redfish(item, line_of, entries, sink);
    return any;
  }
  if (document["error"].has("@Message.ExtendedInfo") ||
      (document["error"].has("code") && document["error"].has("message"))) {
    sink.warn(fmt::format("holds an error from the BMC: {} {}", document["error"]["code"].text,
                          document["error"]["message"].text));
    return true;
  }
  if (is_entry(document)) {
    entries.push_back(
        read_entry(document, line_of((document.has("Message") ? document["Message"] : document).offset)));
    return true;
  }
  const Json& members = document[document.has("Members") ? "Members" : "Events"];
  // Other Redfish documents, such as a firmware inventory, hold no log and are no text either.
  if (members.kind != Json::Kind::kArray) return document.has("@odata.id");
  std::size_t links = 0;
  for (const Json& member : members.items) {
    if (member.items.size() == 1 && contains(member["@odata.id"].text, "/LogServices/")) ++links;
  }
  const bool any = read_redfish(members, line_of, entries, sink);
  warn_if_incomplete(document, links, sink);
  return any || members.items.empty();
}

}  // namespace backstay
