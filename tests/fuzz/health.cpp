#include "fuzz/health.h"

#include "agent/link_file.h"
#include "agent/metrics.h"
#include "base/text.h"
#include "cluster/slurm_node.h"
#include "controller/settings.h"
#include "fuzz/parts.h"
#include "health/active_rdma.h"
#include "health/config_file.h"
#include "health/holder_cgroup.h"
#include "health/holder_pods.h"
#include "health/host_mount_table.h"
#include "health/nccl_profile.h"
#include "health/numa_pages.h"
#include "health/recording.h"
#include "health/state.h"
#include "health/station.h"
#include "health/views.h"
#include "os/files.h"
#include "os/machine.h"
#include "os/network_interface.h"
#include "records/agent_report_json.h"
#include "records/injection_marker.h"
#include "records/report_json.h"

namespace backstay {
namespace {

health::Report judge_and_show(const health::Readings& readings, const health::Config& config) {
  const health::Case evidence{readings, config, fuzz_catalog()};
  health::Report report = health::judge(evidence);
  Page page({});
  health::write_report(report, false, page);
  require(parse_json(health::report_json(report)).has_value(), "a report is JSON");
  require(!health::metrics_page(readings, report).empty(), "there are metrics");
  std::ignore = health::nccl_profile(evidence, false);
  return report;
}

void read_and_judge(const health::Inputs& inputs) {
  const health::SensorSetup setup{.inputs = inputs, .catalog = fuzz_catalog()};
  health::Readings readings{.time = wall_clock()};
  for (const health::SensorSpec& spec : health::sensors_for({})) {
    const auto sensor = spec.make(setup);
    const auto sensed = sensor ? sensor->read({.now = readings.time}) : health::Sensed();
    if (!sensed) return;
    readings.now.insert(readings.now.end(), sensed->now.begin(), sensed->now.end());
    readings.before.insert(readings.before.end(), sensed->before.begin(), sensed->before.end());
  }
  const health::Report report = judge_and_show(readings, {});
  const auto replayed =
      health::parse_recording(health::recording_json(readings, {}, {}, report, JsonWriter::Layout::kOneLine));
  require(replayed.has_value(), "what was recorded opens");
  require(health::judge({replayed->readings, {}, fuzz_catalog()}).status() == report.status(),
          "a replay gives the same verdict");
}

std::string as_file(const TemporaryFolder& folder, std::string_view bytes) {
  std::string path = folder.path() + "/input";
  require(write_file(path, bytes).has_value(), "the input can be written");
  return path;
}

}  // namespace

void fuzz_health_config(std::string_view bytes) {
  const auto config = health::parse_config(bytes, "health.yaml", &fuzz_catalog());
  if (!config) return;
  const health::Report report = judge_and_show({}, *config);
  require(
      health::parse_recording(health::recording_json({}, *config, {}, report, JsonWriter::Layout::kOneLine))
          .has_value(),
      "any configuration can be recorded");
}

void fuzz_controller_config(std::string_view bytes) {
  const auto settings = fleet::parse_settings(bytes, "controller.yaml");
  if (!settings)
    return require(settings.error().message.starts_with("controller.yaml"), "an error names the file");
  for (const fleet::RepairStep& step : settings->policy.repair.steps)
    require(!step.command.words.empty(), "every step has a command");
}

void fuzz_recording(std::string_view bytes) {
  if (const auto recording = health::parse_recording(bytes))
    judge_and_show(recording->readings, recording->config);
  if (const auto state = health::parse_state(bytes)) judge_and_show(state->last, {});
}

void fuzz_gpu_capture(std::string_view bytes) {
  const auto folder = TemporaryFolder::create().value();
  const std::vector paths{as_file(folder, bytes)};
  read_and_judge({.live = false, .nvidia_smi = paths});
  read_and_judge({.live = false, .dcgm_exporter = paths});
  read_and_judge({.live = false, .dcgm_diag = paths});
}

void fuzz_injection_marker(std::string_view bytes) {
  const auto marker = parse_injection_marker(bytes);
  if (!marker) return;
  require(parse_injection_marker(injection_marker_json(*marker)).has_value(), "a marker can be read back");
}

void fuzz_kernel_log(std::string_view bytes) {
  const auto folder = TemporaryFolder::create().value();
  read_and_judge({.live = false, .kernel_log = as_file(folder, bytes)});
}

void fuzz_system_files(std::string_view bytes) {
  const auto folder = TemporaryFolder::create().value();
  while (bytes.starts_with("%%")) {
    const auto file = bytes.substr(2, bytes.find("\n%%") - 1);
    const auto path = file.substr(0, file.find('\n'));
    if (!contains(path, "..") && !contains(path, std::string_view("\0", 1)))
      std::ignore = write_file(fmt::format("{}/{}", folder.path(), path),
                               file.substr(std::min(path.size() + 1, file.size())));
    bytes.remove_prefix(2 + file.size());
  }
  if (const auto files = SystemFiles::under(folder.path())) read_and_judge({.live = false, .files = *files});
}

void fuzz_node_texts(std::string_view bytes) {
  using namespace health;
  const auto table = host::parse_mountinfo(bytes);
  require(host::choose_mounts(table, {}).size() <= table.size(), "only what is mounted is asked");
  std::ignore = std::tuple(active::parse_perftest(bytes), holder::parse_cgroup(bytes),
                           holder::parse_grants(bytes), numa::own_memory_in(bytes), numa::policy_in(bytes),
                           pfc_in_answer(bytes), parse_slurm_node("n1", bytes));
}

// The stored recording is too long for one input, so each seed has a few readings of related kinds.
void fuzz_agent_reports(std::string_view bytes) {
  using namespace fleet;
  if (const auto reports = parse_reports(bytes))
    require(parse_reports(reports_json(*reports)).value() == *reports,
            "reports are written as they were read");
  if (const auto reply = parse_reply(bytes))
    require(parse_reply(reply_json(*reply)).value() == *reply, "a reply is written as it was read");
  if (const auto link = parse_link(bytes))
    require(parse_link(link_json(*link)).value() == *link, "a link file is written as it was read");
}

std::vector<std::string> recording_seeds() {
  const auto whole = health::load_recording("tests/data/health/formats/recording-1.json").value();
  std::vector<std::string> seeds;
  for (const std::string_view start : {"gpu", "kernel", "port", "pci", "m", "numa", "active"}) {
    health::Readings part = whole.readings;
    for (auto* list : {&part.now, &part.before}) {
      std::map<std::string, int> seen;
      std::erase_if(*list, [&](const health::Reading& one) {
        return !one.kind.starts_with(start) || ++seen[one.kind] > 2;
      });
    }
    seeds.push_back(health::recording_json(part, {}, {}, {}, JsonWriter::Layout::kOneLine));
  }
  return seeds;
}

std::vector<std::string> system_file_seeds() {
  const auto sample = [](std::string_view name) {
    return read_file(fmt::format("tests/data/health/{}", name)).value();
  };
  const std::string port = "%%sys/class/infiniband/mlx5_0/ports/1";
  const std::string card = "%%sys/bus/pci/devices/0000:18:00.0";
  return {
      fmt::format("{0}/state\n4: ACTIVE\n{0}/rate\n400 Gb/sec (4X NDR)\n{0}/link_layer\nEthernet\n"
                  "{0}/counters/link_downed\n255\n{0}/gid_attrs/ndevs/0\neth0\n"
                  "%%sys/class/net/eth0/dcb-pfc\n{1}%%sys/class/net/eth0/ethtool-S\n{2}%%etc/nccl.conf\n{3}",
                  port, sample("ib/dcb-pfc"), sample("ib/ethtool-S"), sample("ib/nccl.conf")),
      fmt::format(
          "{0}/vendor\n0x10de\n{0}/class\n0x030200\n{0}/config\n{1}\n{0}/aer_dev_nonfatal\n{2}"
          "%%proc/meminfo\nMemTotal: 8 kB\nHardwareCorrupted: 4 kB\n%%sys/devices/system/cpu/online\n0-7\n"
          "%%sys/devices/system/node/node0/cpulist\n0-3,8\n%%proc/1/mountinfo\n{3}",
          card, std::string(300, '\x10'), sample("host/aer_dev_nonfatal"), sample("host/mountinfo"))};
}

}  // namespace backstay
