#include "demo/fleet.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/text.h"
#include "demo/inventory.h"
#include "demo/log_files.h"
#include "demo/scenarios.h"
#include "formats/json_writer.h"
#include "os/files.h"
#include "os/threads.h"

namespace backstay {
namespace {

using namespace demo;

constexpr std::size_t kMinHosts = 40;  // a rack of each vendor
constexpr std::size_t kMaxHosts = 100'000;
constexpr std::size_t kMaxLines = 1'000'000;  // one host's log is built in memory

struct Scenario {
  std::string_view name;
  std::string_view summary;
  void (*plant)(World&);
  bool with_lspci = false;
};

constexpr auto kScenarios = std::to_array<Scenario>({
    {"storm", "Hosts with one firmware crash together; one logs a fatal PCIe error", plant_storm},
    {"storm-unknown", "The survivor's lines come from a driver that no catalogue knows", plant_unknown_storm},
    {"storm-no-survivor", "No host lives long enough to log why", plant_storm_without_survivor},
    {"storm-conjunction", "It takes one NIC firmware and one kernel together", plant_conjunction_storm},
    {"storm-partial", "Only a quarter of the hosts with the firmware crash", plant_partial_storm},
    {"storm-equivalent", "Two columns of the inventory pick out the same hosts", plant_equivalent_storm},
    {"storm-random", "The hosts that crash have nothing in common", plant_random_storm},
    {"wrong-clocks", "A storm, with BMC clocks off by minutes, a time zone or years", plant_wrong_clocks},
    {"attestation", "A firmware roll-out fails attestation over three hours", plant_attestation},
    {"leak", "A coolant leak, then thermal trips on the same CDU", plant_leak},
    {"power-feed", "A PDU is lost; some BMCs log it and other hosts just stop", plant_power_feed},
    {"gpu-off-bus", "One GPU falls off the bus, seen by BMC, kernel and lspci", plant_gpu_off_bus, true},
    {"gpu-no-xid", "One GPU vanishes from lspci with no line from the kernel", plant_gpu_without_xid, true},
    {"quiet", "Routine noise, a few corrected errors and two orderly reboots", plant_quiet},
});

Result<const Scenario*> find_scenario(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& scenario : kScenarios) {
    if (scenario.name == name) return &scenario;
    names.emplace_back(scenario.name);
  }
  return fail("unknown scenario \"{}\"; choose one of {}", name, join(names, ", "));
}

Result<void> check_size(const FleetSpec& spec) {
  if (spec.hosts < kMinHosts || spec.hosts > kMaxHosts) {
    return fail("a synthetic fleet has {} to {} hosts, not {}", kMinHosts, with_commas(kMaxHosts),
                with_commas(spec.hosts));
  }
  if (spec.lines_per_host > kMaxLines) {
    return fail("a synthetic host has at most {} lines, not {}", with_commas(kMaxLines),
                with_commas(spec.lines_per_host));
  }
  return {};
}

// Real logs must not be overwritten, and those of an earlier fleet would spoil the answer.
Result<void> check_unused(const std::string& folder) {
  if (folder.empty()) return fail("a synthetic fleet needs the name of a folder");
  const auto files = list_files(folder);
  if (!files || files->paths.empty()) return {};
  return fail("{}: already in use; a synthetic fleet needs a new or empty folder", folder);
}

// Returns the number of events.
Result<std::uint64_t> write_host(const Machine& machine, const FleetSpec& spec, const Scenario& scenario,
                                 const std::string& folder) {
  std::vector<LogFile> files;
  files.push_back(syslog_file(machine, spec.lines_per_host));
  files.push_back(bmc_file(machine));
  if (scenario.with_lspci) files.push_back(lspci_file(machine));
  std::uint64_t events = 0;
  for (const auto& file : files) {
    const auto written = write_file(fmt::format("{}/logs/{}/{}", folder, machine.host, file.name), file.text);
    if (!written) return fail(written.error());
    events += file.events;
  }
  return events;
}

Result<std::uint64_t> write_hosts(const std::vector<Machine>& machines, const FleetSpec& spec,
                                  const Scenario& scenario, const std::string& folder) {
  std::vector<Result<std::uint64_t>> results(machines.size());
  std::atomic<bool> failed = false;
  for_each_index(machines.size(), available_cores(), [&](std::size_t index, unsigned /*worker*/) {
    if (failed) return;
    results[index] = write_host(machines[index], spec, scenario, folder);
    if (!results[index]) failed = true;
  });
  std::uint64_t events = 0;
  for (const auto& result : results) {
    if (!result) return result;
    events += *result;
  }
  return events;
}

void write_where(JsonWriter& json, const Truth::Where& where) {
  json.begin_object();
  for (const auto& [column, value] : where) json.key(column).string(value);
  json.end_object();
}

std::string answer_json(const FleetSpec& spec, const Truth& truth) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.demo-answer/1").key("synthetic").boolean(true);
  json.key("scenario").string(spec.scenario).key("seed").integer(spec.seed);
  json.key("hosts").integer(spec.hosts).key("events").integer(truth.events);
  json.key("story").string(truth.story).key("categories").strings(truth.categories);
  write_where(json.key("where"), truth.where);
  write_where(json.key("equivalent"), truth.equivalent);
  json.key("host").string_or_null(truth.host).key("witnesses").strings(truth.witnesses);
  json.key("survivors").strings(truth.survivors).key("silent").strings(truth.silent);
  return json.key("affected").strings(truth.affected).end_object().finish();
}

std::string readme(const FleetSpec& spec) {
  return fmt::format(
      "Everything in this folder is synthetic. These machines do not exist, and no product or\n"
      "firmware version named here is known to have the fault that was planted.\n\n"
      "Written by:   backstay demo --scenario {} --nodes {} --seed {} --lines {}\n"
      "To diagnose:  backstay diagnose logs --inventory inventory.csv\n"
      "To check:     answer.json says what was planted\n",
      spec.scenario, spec.hosts, spec.seed, spec.lines_per_host);
}

Result<Truth> write_scenario(const Scenario& scenario, const FleetSpec& spec, const std::string& folder) {
  World world(spec);
  scenario.plant(world);
  auto& truth = world.truth;
  for (auto* names : {&truth.affected, &truth.silent, &truth.witnesses}) std::ranges::sort(*names);

  // The README comes first, so that even half a fleet says that it is synthetic.
  return write_file(folder + "/README.txt", readme(spec))
      .and_then([&] { return write_file(folder + "/inventory.csv", inventory_csv(world.machines)); })
      .and_then([&] { return write_hosts(world.machines, spec, scenario, folder); })
      .and_then([&](std::uint64_t events) {
        truth.events = events;
        return write_file(folder + "/answer.json", answer_json(spec, truth));
      })
      .map([&] { return std::move(truth); });
}

}  // namespace

std::vector<ScenarioInfo> demo_scenarios() {
  std::vector<ScenarioInfo> scenarios;
  scenarios.reserve(kScenarios.size());
  for (const auto& scenario : kScenarios) scenarios.push_back({scenario.name, scenario.summary});
  return scenarios;
}

Result<Truth> write_fleet(const FleetSpec& spec, const std::string& folder) {
  const auto scenario = find_scenario(spec.scenario);
  if (!scenario) return fail(scenario.error());
  if (const auto sized = check_size(spec); !sized) return fail(sized.error());
  if (const auto unused = check_unused(folder); !unused) return fail(unused.error());
  return write_scenario(**scenario, spec, folder);
}

}  // namespace backstay
