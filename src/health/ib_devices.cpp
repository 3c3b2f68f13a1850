#include "health/ib_devices.h"

#include <algorithm>
#include <map>

#include "base/pci.h"
#include "base/text.h"
#include "base/words.h"
#include "health/ib_keys.h"

namespace backstay::health::ib {
namespace {

constexpr std::string_view kClassFolder = "/sys/class/infiniband";
constexpr std::string_view kBusFolder = "/sys/bus/pci/devices";
constexpr std::size_t kMostPorts = 256;
constexpr std::size_t kMostNameBytes = 128;

std::string name_in(const SystemFiles& files, const std::string& path) {
  return std::string(trim(files.bytes(path, kMostNameBytes).value_or("")));
}

// The folder of the PCI function, or whatever else the device belongs to.
std::string parent_of(const std::string& device) {
  return device.starts_with(kBusFolder) ? device.substr(0, device.rfind("/infiniband/")) : device + "/device";
}

std::string pci_address_of(const SystemFiles& files, const std::string& parent) {
  constexpr std::string_view kSlot = "PCI_SLOT_NAME=";
  for (const std::string& path : {files.link(parent), parent}) {
    if (parse_pci_address(last_name(path))) return std::string(last_name(path));
  }
  const std::string event = files.bytes(parent + "/uevent", 4096).value_or("");
  for (const auto line : split(event, '\n')) {
    if (line.starts_with(kSlot) && parse_pci_address(line.substr(kSlot.size())))
      return std::string(line.substr(kSlot.size()));
  }
  return "";
}

void find_netdev(const SystemFiles& files, const std::string& device, std::uint64_t number, PortFiles& port) {
  const std::string own = parent_of(device) + "/net/";
  for (const std::string& name : files.list(own)) {
    const std::string folder = own + name;
    // An IPoIB partition has a parent, and a switchdev representor is named after the function it stands for.
    if (files.exists(folder + "/parent") || contains(name_in(files, folder + "/phys_port_name"), "pf"))
      continue;
    if (files.count(folder + "/dev_port").value_or(0) + 1 != number) continue;
    port.identity.set(kNetdev, name);
    port.netdev_folder = files.exists("/sys/class/net/" + name) ? "/sys/class/net/" + name : folder;
    return;
  }
  std::string name = name_in(files, device + "/parent");  // Soft-RoCE
  if (name.empty()) name = name_in(files, port.folder + "/gid_attrs/ndevs/0");
  if (name.empty() || contains(name, "/")) return;
  port.identity.set(kNetdev, name);
  port.netdev_folder = "/sys/class/net/" + name;
}

Reading describe_device(const SystemFiles& files, const std::string& device) {
  const std::string parent = parent_of(device);
  Reading reading{.kind = std::string(kKind)};
  reading.set(kDevice, last_name(device))
      .set(kPci, pci_address_of(files, parent))
      .set(kDriver, last_name(files.link(parent + "/driver")))
      .set(kModel, name_in(files, device + "/hca_type"))
      .set(kBoard, name_in(files, device + "/board_id"));
  if (const auto node = files.count(parent + "/numa_node")) reading.set_count(kNumaNode, *node);
  if (files.exists(parent + "/physfn") || !files.link(parent + "/physfn").empty())
    reading.set_flag(kVirtual, true);
  return reading;
}

std::string card_of(const SystemFiles& files, const std::string& device, const Reading& described) {
  if (described.has(kVirtual)) return device;
  if (const auto address = parse_pci_address(described.text(kPci))) return to_string(*address);
  const std::string guid = name_in(files, device + "/sys_image_guid");
  return guid.empty() ? device : guid;
}

struct Card {
  std::vector<std::size_t> ports;
  std::vector<std::string> parents;
};

// HGX B200 and later reach their NVLink switches through a ConnectX bridge of four functions. Its product
// data say so, but are slow to read and only root may.
bool manages_nvlink(const SystemFiles& files, const Card& card, const Reading& first) {
  if (first.text(kLinkLayer) != kInfiniBand || (card.parents.size() < 2 && !files.is_copy())) return false;
  if (card.parents.size() == 4 && first.text(kModel) == "MT4129") return true;
  return std::ranges::any_of(card.parents, [&](const std::string& parent) {
    return contains(files.bytes(parent + "/vpd", 512).value_or(""), "SMDL=SW_MNG");
  });
}

void describe_card(const SystemFiles& files, const Card& card, std::vector<PortFiles>& ports) {
  if (card.ports.empty()) return;
  const bool internal = manages_nvlink(files, card, ports[card.ports.front()].identity);
  for (std::size_t place = 0; place < card.ports.size(); ++place) {
    Reading& identity = ports[card.ports[place]].identity;
    identity.set_count(kCardPorts, card.ports.size()).set_count(kCardPlace, place);
    if (internal) identity.set_flag(kInternal, true);
  }
}

}  // namespace

std::vector<std::string> device_folders(const SystemFiles& files) {
  std::vector<std::string> folders;
  for (const std::string& name : files.list(kClassFolder))
    folders.push_back(fmt::format("{}/{}", kClassFolder, name));
  if (!files.is_copy() || files.exists(kClassFolder)) return folders;
  for (const std::string& address : files.list(kBusFolder)) {
    const std::string folder = fmt::format("{}/{}/infiniband/", kBusFolder, address);
    for (const std::string& name : files.list(folder)) folders.push_back(folder + name);
  }
  return folders;
}

std::vector<PortFiles> find_ports(const SystemFiles& files, const std::vector<std::string>& devices) {
  std::vector<PortFiles> ports;
  std::map<std::string, Card> cards;
  for (const std::string& device : devices) {
    if (ports.size() >= kMostPorts) break;
    const Reading described = describe_device(files, device);
    Card& card = cards[card_of(files, device, described)];
    card.parents.push_back(parent_of(device));
    for (const std::string& name : files.list(device + "/ports")) {
      const auto number = parse_u64(name);
      if (!number || ports.size() >= kMostPorts) continue;
      PortFiles port{.folder = fmt::format("{}/ports/{}", device, name), .identity = described};
      port.identity.id = fmt::format("{}/{}", described.text(kDevice), name);
      port.identity.set_count(kNumber, *number).set(kLinkLayer, name_in(files, port.folder + "/link_layer"));
      find_netdev(files, device, *number, port);
      card.ports.push_back(ports.size());
      ports.push_back(std::move(port));
    }
  }
  for (const auto& [name, card] : cards) describe_card(files, card, ports);
  return ports;
}

bool is_named(const Reading& port, std::string_view name) {
  return name == port.id || name == port.text(kDevice);
}

}  // namespace backstay::health::ib
