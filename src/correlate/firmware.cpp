#include "correlate/firmware.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/text.h"
#include "base/words.h"
#include "formats/table.h"

namespace backstay {
namespace {

// Dell's Previous- and Available-, Lenovo's -Backup and -Pending, Supermicro's Golden_ and Staging_, HPE's
// Redundant System ROM.
constexpr std::array kIdleWords{"previous", "available", "backup",   "pending",  "golden",  "staging",
                                "staged",   "redundant", "recovery", "inactive", "rollback"};
// Not "Absent": a GB200 says that of GPUs whose host is off, and still gives their versions.
constexpr std::array kIdleStates{"StandbySpare", "StandbyOffline", "Disabled"};

std::string id_of(const Json& member) {
  if (member.has("Id")) return member["Id"].text;
  std::string_view link = member["@odata.id"].text;
  if (link.ends_with('/')) link.remove_suffix(1);
  return std::string(last_name(link));
}

bool is_firmware_link(const Json& json) {
  return contains(json["@odata.id"].text, "/FirmwareInventory") ||
         contains(json["@odata.type"].text, "SoftwareInventory");
}

bool is_member(const Json& json) {
  if (is_firmware_link(json)) return true;
  // Without its annotations, a member is told from a table's row by naming no host.
  const auto names_host = [](const Json& item) {
    return contains(lower(item.key), "host") || contains(lower(item.key), "node");
  };
  return json.has("Version") && (json.has("Id") || json.has("Name")) &&
         std::ranges::none_of(json.items, names_host);
}

bool awaits_activation(const Json& json) {
  if (json.text == "AwaitToActivate" || (json.key == "AwaitToActivate" && json.text == "true")) return true;
  return std::ranges::any_of(json.items, awaits_activation);
}

bool is_running(const Json& member) {
  const std::string label = lower(id_of(member) + " " + member["Name"].text);
  const std::string& state = member["Status"]["State"].text;
  return std::ranges::none_of(kIdleWords, [&](auto word) { return contains(label, word); }) &&
         std::ranges::find(kIdleStates, state) == kIdleStates.end() && member["Active"].text != "false" &&
         member["Staged"].text != "true" && !awaits_activation(member);
}

// A MAC address, a GUID or a serial number. Model names (BCM5720, P408i-p) are shorter or have fewer digits.
bool identifies_one_device(std::string_view word) {
  const auto digits = std::ranges::count_if(word, is_digit);
  const bool all_hex = std::ranges::all_of(word, [](char c) { return is_hex(c) || c == ':' || c == '-'; });
  return (all_hex && word.size() >= 12) || (word.size() >= 10 && digits >= 6);
}

std::string without_serials(std::string_view name, char separator) {
  std::vector<std::string> kept;
  bool follows_label = false;
  for (const auto word : split(name, separator)) {
    const std::string plain = lower(word.substr(std::min(word.size(), word.find_first_not_of("(["))));
    const bool labelled =
        plain.starts_with("sn:") || plain.starts_with("s/n") || plain.starts_with("serial:") || plain == "sn";
    if (!labelled && !follows_label && !word.empty() && !identifies_one_device(word)) kept.emplace_back(word);
    follows_label = labelled && !has_digit(word);
  }
  while (!kept.empty() && kept.back() == "-") kept.pop_back();
  return kept.empty() ? std::string(name) : join(kept, std::string(1, separator));
}

std::string part_name(const Json& member) {
  const std::string id = id_of(member);
  const bool is_dell = id.starts_with("Installed-") || id.starts_with("Current-");
  // Dell: Installed-159-1.8.2__BIOS.Setup.1-1. Older iDRACs stop after the version.
  if (is_dell && contains(id, "__")) return id.substr(id.find("__") + 2);
  // HPE numbers its parts in the order in which it found them, and OpenBMC by a hash of the version.
  const bool is_number = id.size() >= 8 ? std::ranges::all_of(id, is_hex) : std::ranges::all_of(id, is_digit);
  if (!is_dell && !is_number) return without_serials(id, '_');
  const std::string name = without_serials(member["Name"].text, ' ');
  // OpenBMC gives every image this name, and tells them apart as "BMC image" and "Host image".
  if (name == "Software Inventory" && member.has("Description")) return member["Description"].text;
  return name.empty() ? id : name;
}

// Parts of one name, such as the drives of a host, share a column: it lists their versions.
void add_version(const std::string& version, std::string& versions) {
  constexpr std::string_view kBetween = " + ";  // a bare plus is part of a version: 2.4+g1
  std::set<std::string> all{version};
  for (std::size_t start = 0; start < versions.size();) {
    const auto end = std::min(versions.find(kBetween, start), versions.size());
    all.insert(versions.substr(start, end - start));
    start = end + kBetween.size();
  }
  versions = join({all.begin(), all.end()}, kBetween);
}

void read_member(const Json& member, Firmware& firmware) {
  const std::string version(trim(member["Version"].text));
  if (is_blank_cell(version) || version == "-*" || equal_ignoring_case(version, "Not Present")) return;
  if (!is_running(member)) return;
  std::string& versions = firmware.versions[part_name(member)];
  if (versions.empty()) versions = version;
  if (versions != version) add_version(version, versions);
}

}  // namespace

void read_firmware(const Json& documents, Firmware& firmware) {
  if (documents.has("Members")) {
    firmware.recognised = firmware.recognised || is_firmware_link(documents);
    read_firmware(documents["Members"], firmware);
  } else if (documents.kind == Json::Kind::kArray) {
    for (const Json& item : documents.items) read_firmware(item, firmware);
  } else if (is_member(documents)) {
    firmware.recognised = true;
    read_member(documents, firmware);
  }
}

}  // namespace backstay
