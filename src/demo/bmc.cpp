#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "demo/bmc_wording.h"
#include "demo/log_files.h"
#include "formats/json_writer.h"

namespace backstay::demo {
namespace {

using namespace std::chrono_literals;

struct Record {
  std::size_t number;
  Time time;  // by the BMC's clock
  const Wording* wording;
  std::string group;
  std::string message;
};

std::vector<Record> records_of(const Machine& machine) {
  auto events = machine.bmc;
  std::ranges::stable_sort(events, {}, &BmcEvent::time);
  std::vector<Record> records;
  for (const auto& event : events) {
    const auto* wording = find_wording(machine.vendor, event.what);
    if (wording == nullptr) continue;
    records.push_back({records.size() + 1, event.time + machine.bmc_clock_error, wording,
                       fmt::format(fmt::runtime(wording->group), event.part, event.version),
                       fmt::format(fmt::runtime(wording->message), event.part, event.version)});
  }
  return records;
}

std::string sel_text(const std::vector<Record>& records) {
  std::string out;
  for (const auto& record : records) {
    const Civil at = to_civil(record.time);
    out +=
        fmt::format("{:4x} | {:02}/{:02}/{} | {:02}:{:02}:{:02} | {} | {} | Asserted\n", record.number,
                    at.month, at.day, at.year, at.hour, at.minute, at.second, record.group, record.message);
  }
  return out;
}

// To the second, with no zone.
std::string wall_clock(Time time) {
  const Civil at = to_civil(time);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}", at.year, at.month, at.day, at.hour, at.minute,
                     at.second);
}

void write_dell(JsonWriter& json, const Record& record) {
  json.key("Created").string(wall_clock(record.time - 5h) + "-05:00");
  json.key("MessageId").string(fmt::format("IDRAC.2.9.{}", record.wording->id));
  json.key("EntryType").string("Oem").key("OemRecordFormat").string("Dell");
  json.key("Oem").begin_object().key("Dell").begin_object();
  json.key("Category").string(record.group).end_object().end_object();
}

void write_lenovo(JsonWriter& json, const Record& record) {
  const auto milliseconds = to_civil(record.time).microsecond / 1000;
  json.key("Created").string(fmt::format("{}.{:03}+00:00", wall_clock(record.time), milliseconds));
  json.key("EntryType").string("Oem").key("OemRecordFormat").string("Lenovo");
  json.key("Oem").begin_object().key("Lenovo").begin_object();
  json.key("CommonEventID").string(record.wording->id).key("Source").string(record.group);
  json.end_object().end_object();
}

void write_hpe(JsonWriter& json, const Record& record) {
  const auto time = wall_clock(record.time) + "Z";
  json.key("Created").string(time).key("MessageId").string(record.wording->id);
  json.key("EntryType").string("Oem").key("OemRecordFormat").string("Hpe-IML");
  json.key("Oem").begin_object().key("Hpe").begin_object();
  const auto id = split(record.wording->id, '.');
  if (const auto number = parse_u64(id.front())) {
    json.key("Class").integer(*number).key("Code").integer(parse_u64(id.back()).value());
  }
  json.key("ClassDescription").string(record.group).key("Count").integer(1).key("Updated").string(time);
  json.end_object().end_object();
}

void write_supermicro(JsonWriter& json, const Record& record) {
  json.key("Created").string(wall_clock(record.time) + "Z").key("MessageId").string(record.wording->id);
  json.key("EntryType").string("SEL").key("EntryCode").string("Assert");
  if (!record.group.empty()) json.key("SensorType").string(record.group);
}

struct LogService {
  std::string_view path;
  void (*write_vendor_fields)(JsonWriter&, const Record&);
};

LogService log_service(Vendor vendor) {
  if (vendor == Vendor::kDell) return {"Managers/iDRAC.Embedded.1/LogServices/Lclog", write_dell};
  if (vendor == Vendor::kLenovo) return {"Systems/1/LogServices/PlatformLog", write_lenovo};
  if (vendor == Vendor::kHpe) return {"Systems/1/LogServices/IML", write_hpe};
  return {"Systems/1/LogServices/Log1", write_supermicro};
}

std::string redfish_text(const LogService& service, const std::vector<Record>& records) {
  const auto path = fmt::format("/redfish/v1/{}/Entries", service.path);
  JsonWriter json;
  json.begin_object().key("@odata.id").string(path);
  json.key("@odata.type").string("#LogEntryCollection.LogEntryCollection");
  json.key("Members@odata.count").integer(records.size()).key("Members").begin_array();
  for (const auto& record : records) {
    json.begin_object().key("@odata.id").string(fmt::format("{}/{}", path, record.number));
    json.key("@odata.type")
        .string("#LogEntry.v1_11_0.LogEntry")
        .key("Id")
        .string(std::to_string(record.number));
    json.key("Message").string(record.message).key("Severity").string(record.wording->severity);
    service.write_vendor_fields(json, record);
    json.end_object();
  }
  return json.end_array().end_object().finish();
}

}  // namespace

LogFile bmc_file(const Machine& machine) {
  auto records = records_of(machine);
  if (machine.vendor == Vendor::kQuanta) return {"sel.txt", sel_text(records), records.size()};
  if (machine.vendor == Vendor::kDell) std::ranges::reverse(records);  // Dell alone lists the newest first
  return {"bmc.json", redfish_text(log_service(machine.vendor), records), records.size()};
}

}  // namespace backstay::demo
