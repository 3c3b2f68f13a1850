#include "demo/world.h"

#include <fmt/format.h>

#include <array>

#include "demo/inventory.h"

namespace backstay::demo {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr std::array kOddities{
    "kernel: hrtimer: interrupt took %p ns",
    "kernel: usb 1-%d: new high-speed USB device number %d using xhci_hcd",
    "kernel: TCP: eth0: Driver has suspect GRO implementation, TCP performance may be compromised.",
    "kernel: process '/opt/%w/bin/solver' started with executable stack",
    "kernel: capability: warning: `%w' uses 32-bit capabilities (legacy support in use)",
    "smartd[%p]: Device: /dev/nvme%d, self-test in progress, 90%% remaining",
    "systemd-journald[%n]: Data hash table of system.journal has a fill level at 75.%d, suggesting rotation.",
    "useradd[%p]: new user: name=%w, UID=%p, GID=100, shell=/bin/bash",
};

constexpr std::array kShutdown{
    "systemd-logind[%n]: System is rebooting.",
    "systemd[1]: Stopping slurmd.service - Slurm node daemon...",
    "systemd[1]: Stopped target multi-user.target - Multi-User System.",
    "systemd[1]: Reached target reboot.target - System Reboot.",
    "systemd[1]: Shutting down.",
    "systemd-journald[%n]: Journal stopped",
};

Time choose_incident_time(Random& random) {
  const Time earliest = std::chrono::sys_days(2026y / 2 / 1);
  return std::chrono::floor<std::chrono::seconds>(earliest + random.between(0s, days(120)));
}

}  // namespace

World::World(const FleetSpec& spec)
    : random(spec.seed),
      incident(choose_incident_time(random)),
      machines(build_machines(spec.hosts, random)) {
  for (auto& machine : machines) start(machine);
  collect_at(incident + 30min);
  add_background();
}

Group World::everyone() {
  Group group;
  group.reserve(machines.size());
  for (auto& machine : machines) group.push_back(&machine);
  random.shuffle(group);
  return group;
}

Group World::having(std::string Machine::* field, std::string_view value) {
  auto group = everyone();
  std::erase_if(group, [&](const Machine* machine) { return machine->*field != value; });
  return group;
}

void World::log(Machine& machine, Time time, std::string_view pattern) {
  machine.syslog.push_back({time, random.fill(pattern)});
}

void World::log_oddity(Machine& machine, Time time) { log(machine, time, random.pick(kOddities)); }

Time World::reboot(Machine& machine, Time time) {
  for (const auto* line : kShutdown) {
    time += random.between(100ms, 3s);
    log(machine, time, line);
  }
  const Time collected = machine.uptimes.back().end;
  machine.uptimes.back().end = time;
  machine.bmc.push_back({time + 2s, Sensed::kRestart});
  const Time boot = time + self_test();
  machine.uptimes.push_back({boot, collected});
  return boot;
}

void World::collect_at(Time time) {
  for (auto& machine : machines) machine.uptimes.back().end = time;
}

// Some syslogs begin with a boot that the BMC saw too. In the others, that boot was rotated away long ago.
void World::start(Machine& machine) {
  machine.syslog_start = incident - random.between(42h, 50h);
  const Time boot = machine.syslog_start - (random.percent(60) ? 0s : random.between(days(5), days(60)));
  machine.uptimes.push_back({boot, incident});
  machine.bmc.push_back({boot - self_test(), Sensed::kPowerUp});
  if (!random.percent(30)) return;
  machine.bmc.push_back({background_time(), Sensed::kLogin, random.fill("%i")});
}

void World::add_background() {
  for (std::size_t i = 0; i < 2 + machines.size() / 100; ++i) {
    auto& machine = random.pick(machines);
    log_oddity(machine, background_time());
  }
  for (std::size_t i = 0; i < 2 + machines.size() / 300; ++i) {
    auto& machine = random.pick(machines);
    const Time time = background_time();
    const auto channel = random.below(8);
    log(machine, time,
        fmt::format("kernel: EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0_Chan#{0}_DIMM#0 "
                    "(channel:{0} slot:0 page:0x%x offset:0x%n grain:32 syndrome:0x0)",
                    channel));
    machine.bmc.push_back({time, Sensed::kCorrectedMemory, std::to_string(channel + 1)});
  }
  for (std::size_t i = 0; i < 1 + machines.size() / 600; ++i) {
    auto& machine = random.pick(machines);
    const Time time = background_time();
    log(machine, time, "kernel: pcieport 0000:00:1c.0: AER: Corrected error received: 0000:00:1c.0");
    log(machine, time + 9us,
        "kernel: pcieport 0000:00:1c.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver "
        "ID)");
    log(machine, time + 14us,
        "kernel: pcieport 0000:00:1c.0:   device [8086:1bb8] error status/mask=00000001/00002000");
    log(machine, time + 20us, "kernel: pcieport 0000:00:1c.0:    [ 0] RxErr                  (First)");
  }
}

Time World::background_time() { return incident - random.between(12h, 40h); }

// A GPU server trains its memory and links for minutes before the kernel starts.
Duration World::self_test() { return random.between(100s, 280s); }

}  // namespace backstay::demo
