#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "demo/inventory.h"
#include "demo/log_files.h"
#include "demo/scenarios.h"

namespace backstay::demo {
namespace {

using namespace std::chrono_literals;

// What a survivor's kernel has time to log. {0} is a switch port and {1} the GPU below it.
using Chapter = std::array<std::string_view, 4>;

constexpr Chapter kFatalPcieError{
    "kernel: pcieport {0}: AER: Uncorrected (Fatal) error received: {0}",
    "kernel: pcieport {0}: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver "
    "ID)",
    "kernel: pcieport {0}:   device [1000:c030] error status/mask=00040000/00000000",
    "kernel: pcieport {0}:    [18] MalfTLP                (First)",
};

// No such driver exists.
constexpr Chapter kInventedDriver{
    "kernel: quillon {0}: credit ledger out of step on lane group %d (have 0x%x, want 0x%x)",
    "kernel: quillon {0}: shadow ring wedged behind {1}, epoch %p",
    "kernel: quillon {0}: parking %n posted writes",
    "kernel: quillon {0}: giving up on ledger replay",
};

// Gives two thirds of the members one riser, which a quarter of the rest have too: a lead that is nearly
// right.
void add_decoy(World& world, const Group& members) {
  const auto decoy = world.random.below(kRiser.values.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i]->riser = kRiser.values[(decoy + (i % 3 == 2 ? 1 : 0)) % kRiser.values.size()];
  }
}

Group choose_firmware(World& world) {
  static constexpr std::array kCandidates{kSwitchFirmware, kNicFirmware, kGpuFirmware};
  const auto& attribute = world.random.pick(kCandidates);
  const auto version = world.random.pick(attribute.values);
  world.truth.where.emplace_back(attribute.column, version);
  auto members = world.having(attribute.field, version);
  add_decoy(world, members);
  world.random.shuffle(members);
  return members;
}

std::string describe(const Truth::Where& where) {
  if (where.empty()) return "with nothing in common";
  std::vector<std::string> terms;
  terms.reserve(where.size());
  for (const auto& [column, value] : where) terms.push_back(fmt::format("{} {}", column, value));
  return "with " + join(terms, " and ");
}

// The last few of the victims die without a word from their BMC.
void strike(World& world, const Group& victims) {
  const auto silent = std::min<std::size_t>(victims.size() / 8, 2 + victims.size() / 100);
  for (std::size_t i = 0; i < victims.size(); ++i) {
    auto& machine = *victims[i];
    const Time death = world.incident + world.random.between(0s, 1900ms);
    halt(machine, death);
    if (i + silent >= victims.size()) {
      world.truth.silent.push_back(machine.host);
      continue;
    }
    machine.bmc.push_back({death, Sensed::kCpuError, std::to_string(1 + world.random.below(2))});
    world.truth.affected.push_back(machine.host);
  }
  world.truth.categories = {"cpu"};
  world.truth.story = fmt::format("{} {} crashed within two seconds, {} of them without a word.",
                                  counted(victims.size(), "host"), describe(world.truth.where), silent);
}

// One of the struck machines is the last to die, and uses the time to log why.
void add_survivor(World& world, Machine& machine, const Chapter& chapter) {
  const auto buses = gpu_buses(machine.vendor);
  const auto bus = world.random.pick(buses);
  const auto port = fmt::format("0000:{:02x}:00.0", bus - 1);
  const auto gpu = fmt::format("0000:{:02x}:00.0", bus);
  Time time = world.incident + world.random.between(0s, 400ms);
  for (const auto line : chapter) {
    time += world.random.between(5us, 90us);
    world.log(machine, time, fmt::format(fmt::runtime(line), port, gpu));
  }
  machine.bmc.back().time = world.incident + 1950ms;
  halt(machine, machine.bmc.back().time);
  world.truth.survivors = {machine.host};
}

void strike_with_pcie_survivor(World& world, const Group& victims) {
  strike(world, victims);
  add_survivor(world, *victims.front(), kFatalPcieError);
  world.truth.categories.emplace_back("pcie");
  world.truth.story +=
      fmt::format(" Only {} lived long enough to log a fatal PCIe error.", victims.front()->host);
}

Duration choose_clock_error(Random& random) {
  const int sign = random.percent(50) ? 1 : -1;
  switch (random.below(3)) {
    case 0:  // drift, with no NTP
      return sign * random.between(2min, 40min);
    case 1:  // local time taken for UTC
      return sign * std::chrono::hours(1 + static_cast<int>(random.below(9)));
    default:  // never set since the factory
      return -random.between(std::chrono::years(1), std::chrono::years(6));
  }
}

}  // namespace

void plant_storm(World& world) { strike_with_pcie_survivor(world, choose_firmware(world)); }

void plant_unknown_storm(World& world) {
  const auto victims = choose_firmware(world);
  strike(world, victims);
  add_survivor(world, *victims.front(), kInventedDriver);
  for (std::size_t i = 1; i <= 4; ++i)
    world.log_oddity(*victims[i], world.incident - world.random.between(2h, 9h));
  world.truth.story +=
      fmt::format(" Only {} logged why, in the words of an invented driver.", victims.front()->host);
}

void plant_storm_without_survivor(World& world) { strike(world, choose_firmware(world)); }

// A fifth of the fleet has both, a fifth has the firmware alone, and a fifth the kernel alone.
void plant_conjunction_storm(World& world) {
  const auto firmware = world.random.below(kNicFirmware.values.size());
  const auto kernel = world.random.below(kKernel.values.size());
  const auto value = [&](const Attribute& attribute, std::size_t guilty, bool is_guilty) {
    const auto count = attribute.values.size();
    return attribute.values[is_guilty ? guilty : (guilty + 1 + world.random.below(count - 1)) % count];
  };
  Group victims;
  std::size_t dealt = 0;
  for (auto* machine : world.everyone()) {
    const auto fifth = dealt++ % 5;
    machine->nic_firmware = value(kNicFirmware, firmware, fifth == 0 || fifth == 1);
    machine->kernel = value(kKernel, kernel, fifth == 0 || fifth == 2);
    if (fifth == 0) victims.push_back(machine);
  }
  world.truth.where.emplace_back(kKernel.column, kKernel.values[kernel]);
  world.truth.where.emplace_back(kNicFirmware.column, kNicFirmware.values[firmware]);
  add_decoy(world, victims);
  strike_with_pcie_survivor(world, victims);
}

void plant_partial_storm(World& world) {
  auto victims = choose_firmware(world);
  victims.resize((victims.size() + 3) / 4);
  strike_with_pcie_survivor(world, victims);
  world.truth.story += " Three quarters of the hosts with that firmware were spared.";
}

void plant_equivalent_storm(World& world) {
  constexpr std::string_view kNewRiser = "rev-E";
  const auto victims = choose_firmware(world);
  for (auto* machine : victims) machine->riser = kNewRiser;
  world.truth.equivalent.emplace_back(kRiser.column, kNewRiser);
  strike_with_pcie_survivor(world, victims);
  world.truth.story += fmt::format(" The same hosts, and no others, have riser {}.", kNewRiser);
}

void plant_random_storm(World& world) {
  auto victims = world.everyone();
  victims.resize(victims.size() / 5);
  strike_with_pcie_survivor(world, victims);
}

void plant_wrong_clocks(World& world) {
  plant_storm(world);
  for (auto& machine : world.machines) {
    if (world.random.percent(50)) machine.bmc_clock_error = choose_clock_error(world.random);
  }
  world.truth.story += " Half of the BMC clocks are off by minutes, by a time zone or by years.";
}

}  // namespace backstay::demo
