#include "demo/inventory.h"

#include <fmt/format.h>

#include <algorithm>

namespace backstay::demo {
namespace {

struct BoardFirmware {
  std::array<std::string_view, 2> bios;
  std::array<std::string_view, 2> bmc;
};

// In the order of Vendor.
constexpr std::array<BoardFirmware, kVendorNames.size()> kBoardFirmware{{
    {{"2.2.7", "2.4.4"}, {"7.10.30.00", "7.10.50.00"}},
    {{"3A08", "3B05"}, {"3.1", "3.10"}},
    {{"ESE124B", "ESE126H"}, {"4.10", "5.20"}},
    {{"U58 v2.16", "U58 v2.30"}, {"1.59", "1.62"}},
    {{"2.1", "2.4a"}, {"01.02.32", "01.03.11"}},
}};

Machine build_machine(std::size_t index, std::size_t digits, Random& random) {
  const auto rack = index / kHostsPerRack;
  const auto slot = index % kHostsPerRack;
  const auto vendor = rack % kVendorNames.size();
  return {
      .host = fmt::format("gpu-r{:0{}}-n{}", rack, digits, slot),
      .vendor = static_cast<Vendor>(vendor),
      .rack = fmt::format("R{:0{}}", rack, digits),
      .pdu =
          fmt::format("PDU-{:0{}}{}", index / kHostsPerPduPair, digits, slot < kHostsPerRack / 2 ? 'A' : 'B'),
      .cdu = fmt::format("CDU-{:0{}}", index / kHostsPerCdu, digits),
      .bios = std::string(random.pick(kBoardFirmware[vendor].bios)),
      .bmc_firmware = std::string(random.pick(kBoardFirmware[vendor].bmc)),
      .serial = fmt::format("SN{:012X}", random.next() >> 16),
      .seed = random.next(),
  };
}

// Dealt like cards rather than drawn, so that even a small fleet has every value.
void deal(const Attribute& attribute, std::vector<Machine>& machines, Random& random) {
  std::vector<std::string_view> deck(machines.size());
  for (std::size_t i = 0; i < deck.size(); ++i) deck[i] = attribute.values[i % attribute.values.size()];
  random.shuffle(deck);
  for (std::size_t i = 0; i < deck.size(); ++i) machines[i].*attribute.field = deck[i];
}

}  // namespace

std::vector<Machine> build_machines(std::size_t count, Random& random) {
  const auto digits = std::max<std::size_t>(3, std::to_string((count - 1) / kHostsPerRack).size());
  std::vector<Machine> machines;
  machines.reserve(count);
  for (std::size_t i = 0; i < count; ++i) machines.push_back(build_machine(i, digits, random));
  for (const auto& attribute : {kSwitchFirmware, kNicFirmware, kGpuFirmware, kKernel, kRiser}) {
    deal(attribute, machines, random);
  }
  return machines;
}

std::string inventory_csv(const std::vector<Machine>& machines) {
  std::string out =
      "host,vendor,rack,pdu,cdu,bios,bmc_firmware,switch_firmware,nic_firmware,gpu_firmware,kernel,riser,"
      "serial\n";
  for (const auto& m : machines) {
    out += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{}\n", m.host,
                       kVendorNames[static_cast<std::size_t>(m.vendor)], m.rack, m.pdu, m.cdu, m.bios,
                       m.bmc_firmware, m.switch_firmware, m.nic_firmware, m.gpu_firmware, m.kernel, m.riser,
                       m.serial);
  }
  return out;
}

}  // namespace backstay::demo
