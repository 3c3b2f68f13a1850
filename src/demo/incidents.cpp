#include <fmt/format.h>

#include "base/text.h"
#include "demo/inventory.h"
#include "demo/log_files.h"
#include "demo/scenarios.h"

namespace backstay::demo {
namespace {

using namespace std::chrono_literals;

struct Update {
  const Attribute* attribute;
  std::string_view device;
  std::string_view version;
};

constexpr std::array kUpdates{
    Update{&kNicFirmware, "ConnectX-7", "28.44.1036"},
    Update{&kNicFirmware, "ConnectX-7", "28.45.1020"},
    Update{&kGpuFirmware, "HGX H100", "96.00.CF.00.01"},
    Update{&kGpuFirmware, "HGX H100", "96.00.D0.00.02"},
};

// A device's firmware is measured into PCR 2, so the new image no longer matches any policy.
void fail_attestation(World& world, Machine& machine, Time boot, const Update& update) {
  machine.bmc.push_back({boot - 30s, Sensed::kUntrustedDevice, std::string(update.device)});
  if (world.random.percent(50)) {
    world.log(machine, boot + world.random.between(20s, 25s),
              "systemd-cryptsetup[%n]: Failed to unseal secret using TPM2: Operation not permitted");
  }
  const auto agent = world.random.fill("%u");
  const Time quote = boot + world.random.between(40s, 90s);
  world.log(machine, quote,
            fmt::format("keylime_verifier[2210]: keylime.tpm - ERROR - PCR #2: %x%x%x%x%x%x%x%x from quote "
                        "(from agent {}) does not match expected value",
                        agent));
  world.log(
      machine, quote + 4ms,
      fmt::format("keylime_verifier[2210]: keylime.verifier - WARNING - Agent {} failed, stopping polling",
                  agent));
}

// One whose PDU and CDU serve their full number of hosts, which the last in the fleet may not.
Machine& choose_dell(World& world) {
  const auto whole = world.machines.size() / kHostsPerPduPair * kHostsPerPduPair;
  for (;;) {
    auto& machine = world.machines[world.random.below(whole)];
    if (machine.vendor == Vendor::kDell) return machine;
  }
}

struct LostGpu {
  Machine& machine;
  unsigned bus;
};

// The host lives on. Dell's BMC gives the bus in decimal, where everyone else writes hex.
LostGpu lose_gpu(World& world) {
  auto& machine = choose_dell(world);
  const auto buses = gpu_buses(machine.vendor);
  const auto bus = world.random.pick(buses);
  machine.bmc.push_back({world.incident + 1s, Sensed::kBusFatal, std::to_string(bus)});
  world.truth = {
      .story = fmt::format("The GPU at 0000:{:02x}:00 of {} fell off the bus.", bus, machine.host),
      .categories = {"gpu-off-bus"},
      .affected = {machine.host},
      .witnesses = {"bmc", "pcie"},
      .host = machine.host,
  };
  return {machine, bus};
}

}  // namespace

void plant_attestation(World& world) {
  world.collect_at(world.incident + 3h + 40min);
  const auto& update = world.random.pick(kUpdates);
  auto updated = world.everyone();
  updated.resize(updated.size() / 4);
  const Duration pace = Duration(3h) / static_cast<Duration::rep>(updated.size());
  Time turn = world.incident;
  for (auto* machine : updated) {
    const Time flashed = turn + world.random.between(0s, pace);
    turn += pace;
    machine->*update.attribute->field = update.version;
    machine->bmc.push_back(
        {flashed, Sensed::kFirmwareUpdated, std::string(update.device), std::string(update.version)});
    const Time boot = world.reboot(*machine, flashed + world.random.between(30s, 2min));
    fail_attestation(world, *machine, boot, update);
    world.truth.affected.push_back(machine->host);
  }
  world.truth.categories = {"attestation"};
  world.truth.where.emplace_back(update.attribute->column, update.version);
  world.truth.story =
      fmt::format("Over three hours {} got {} {}, rebooted in good order and then failed attestation.",
                  counted(updated.size(), "host"), update.attribute->column, update.version);
}

void plant_leak(World& world) {
  constexpr std::size_t kSensing = 3;
  constexpr std::size_t kTripping = 10;
  const auto& source = choose_dell(world);
  std::size_t sensed = 0;
  std::size_t tripped = 0;
  for (auto* machine : world.having(&Machine::cdu, source.cdu)) {
    const auto cpu = std::to_string(1 + world.random.below(2));
    if (machine->rack == source.rack && sensed < kSensing) {
      ++sensed;
      machine->bmc.push_back({world.incident + world.random.between(0s, 45s), Sensed::kLeak, cpu});
    } else if (tripped < kTripping) {
      ++tripped;
      const Time trip = world.incident + world.random.between(3min, 9min);
      machine->bmc.push_back({trip, Sensed::kThermalTrip, cpu});
      halt(*machine, trip);
    } else {
      continue;
    }
    world.truth.affected.push_back(machine->host);
  }
  world.truth.categories = {"cooling"};
  world.truth.where = {{"cdu", source.cdu}};
  world.truth.story =
      fmt::format("{} hosts cooled by {} sensed a leak. Minutes later {} of their neighbours overheated.",
                  sensed, source.cdu, tripped);
}

// A BMC has only the charge left in the supplies in which to write its last record, and not all manage it.
void plant_power_feed(World& world) {
  const auto& pdu = choose_dell(world).pdu;
  const auto fed = world.having(&Machine::pdu, pdu);
  const auto logging = fed.size() / 2 + world.random.below(3);
  for (std::size_t i = 0; i < fed.size(); ++i) {
    const Time dark = world.incident + world.random.between(0s, 300ms);
    halt(*fed[i], dark);
    (i < logging ? world.truth.affected : world.truth.silent).push_back(fed[i]->host);
    if (i >= logging) continue;
    for (const auto* supply : {"1", "2"}) fed[i]->bmc.push_back({dark, Sensed::kInputLost, supply});
  }
  world.truth.categories = {"power"};
  world.truth.where = {{"pdu", pdu}};
  world.truth.story = fmt::format("{} lost its feed. {} BMCs logged the loss, and {} hosts just stopped.",
                                  pdu, logging, fed.size() - logging);
}

void plant_gpu_off_bus(World& world) {
  const auto [machine, bus] = lose_gpu(world);
  machine.dead_gpu_bus = bus;
  const Time time = world.incident + world.random.between(0s, 900ms);
  world.log(machine, time, fmt::format("kernel: NVRM: GPU at PCI:0000:{:02x}:00: GPU-%u", bus));
  world.log(machine, time + 11us,
            fmt::format("kernel: NVRM: Xid (PCI:0000:{:02x}:00): 79, pid='<unknown>', name=<unknown>, "
                        "GPU has fallen off the bus.",
                        bus));
  world.log(machine, time + 19us,
            fmt::format("kernel: NVRM: GPU 0000:{:02x}:00.0: GPU has fallen off the bus.", bus));
  world.truth.witnesses.emplace_back("kernel");
  world.truth.story += " The BMC, the kernel and lspci all show it.";
}

void plant_gpu_without_xid(World& world) {
  const auto [machine, bus] = lose_gpu(world);
  machine.removed_gpu_bus = bus;
  world.truth.story +=
      " The kernel said nothing; the BMC logged a bus error, and lspci lists one GPU too few.";
}

void plant_quiet(World& world) {
  const auto machines = world.everyone();
  for (std::size_t i = 0; i < 2; ++i)
    world.reboot(*machines[i], world.incident - world.random.between(1h, 10h));
  world.truth.story = "Nothing went wrong: routine noise, a few corrected errors and two orderly reboots.";
}

}  // namespace backstay::demo
