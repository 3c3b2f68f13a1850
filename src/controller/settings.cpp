#include "controller/settings.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "controller/settings_reader.h"
#include "os/file_status.h"
#include "os/files.h"

namespace backstay::fleet {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostBytes = 1 << 20;
constexpr std::size_t kMostNodes = 1'000'000;
constexpr std::size_t kMostRepairsAtOnce = 256;  // each takes a thread
constexpr std::size_t kMostTries = 1000;
// In the order of their enumerations.
constexpr std::array<std::string_view, 2> kShapeNames{"slack", "alertmanager"};
constexpr std::array<std::string_view, 3> kWhenNames{"at-once", "when-finished", "by-deadline"};

class Reader : SettingsReader {
 public:
  using SettingsReader::SettingsReader;

  Result<Settings> read(const Yaml& root) {
    if (root.kind == Yaml::Kind::kNull) return settings_;
    read_map(root, top_keys());
    check_together(root);
    return result().map([&] { return settings_; });
  }

 private:
  std::vector<Key> top_keys() {
    Policy& policy = settings_.policy;
    return {{"enforce", flag(policy.enforce)},
            {"scheduler", choice(Settings::kSchedulerNames, settings_.scheduler)},
            {"publish", flag(settings_.publish)},
            {"inventory", paths(settings_.inventory)},
            {"report_every", length(settings_.report_every, 100ms)},
            {"lost_after", length(settings_.lost_after, 1s)},
            {"look_every", length(settings_.look_every, 100ms)},
            {"retention", length(settings_.retention, 24h)},
            {"stuck_after", length(policy.stuck_after, 1s)},
            {"finish_limit", length(policy.finish_limit, 1s)},
            {"breaker", breaker(policy.breaker)},
            {"tests", tests(policy.tests)},
            {"repair", repair(policy.repair)},
            {"repeats", repeats(policy.repeats)},
            {"spares", spares(policy.spares)},
            {"replacement", replacement(policy.replacement)},
            {"slurm", slurm(settings_.slurm)},
            {"kubernetes", kubernetes(settings_.kubernetes)},
            {"probe", probe(settings_.probe)},
            {"probe_every",
             [this](const Yaml& value, Fields& fields) {
               length(settings_.probe_every.emplace(), 1s)(value, fields);
             }},
            {"webhooks", each_item([this](const Yaml& item) { read_webhook(item); })},
            {"public_url", url(settings_.public_url)}};
  }

  Read breaker(Policy::Breaker& out) {
    return section({{"fleet", share(out.fleet)},
                    {"rack", share(out.rack)},
                    {"rack_label", text(out.rack_label)},
                    {"storm", share(out.storm)},
                    {"storm_window", length(out.storm_window, 1s)}});
  }

  Read tests(Policy::Tests& out) {
    return section({{"bootstrap", flag(out.bootstrap)},
                    {"at_once", share(out.at_once)},
                    {"time_limit", length(out.time_limit, 1s)},
                    {"between_complaints", length(out.between_complaints, 0s)},
                    {"fabric", flag(out.fabric)}});
  }

  Read repair(Policy::Repair& out) {
    return section({{"steps", each_item([this, &out](const Yaml& item) { read_step(item, out.steps); })},
                    {"at_once", count(out.at_once, 1, kMostRepairsAtOnce)},
                    {"most", count(out.most, 1, kMostTries)},
                    {"window", length(out.window, 1s)},
                    {"boot_limit", length(out.boot_limit, 1s)},
                    {"never", list(out.never)}});
  }

  void read_step(const Yaml& item, std::vector<RepairStep>& steps) {
    RepairStep step;
    read_map(item,
             {{"name", text(step.name)},
              {"command", command(step.command.words)},
              {"time_limit", length(step.command.time_limit, 100ms)},
              {"reboots", flag(step.reboots)}},
             {"name", "command"});
    if (std::ranges::count(steps, step.name, &RepairStep::name) > 0)
      refuse(item.place, fmt::format("another step is named \"{}\"", step.name));
    steps.push_back(std::move(step));
  }

  Read repeats(Policy::Repeats& out) {
    return section({{"probation", length(out.probation, 0s)},
                    {"hold", length(out.hold, 0s)},
                    {"factor", real(out.factor, 1, 100)},
                    {"first_hold", length(out.first_hold, 0s)},
                    {"longest_hold", length(out.longest_hold, 0s)},
                    {"most", count(out.most, 0, kMostTries)}});
  }

  Read spares(Policy::Spares& out) {
    return section({{"count", count(out.count, 0, kMostNodes)},
                    {"nodes", hosts(out.nodes)},
                    {"retest_every", length(out.retest_every, 1s)}});
  }

  Read replacement(Policy::Replacement& out) {
    return section({{"command", command(out.command.words)},
                    {"time_limit", length(out.command.time_limit, 100ms)},
                    {"when_lost", flag(out.when_lost)},
                    {"labels", labels(out.labels)},
                    {"arrival_limit", length(out.arrival_limit, 1s)}});
  }

  Read slurm(SlurmSettings& out) {
    return section({{"partitions", list(out.partitions)}, {"requeue", flag(out.requeue)}});
  }

  Read kubernetes(KubernetesSettings& out) {
    const auto of_namespace = [this, &out](const Yaml& member) {
      read_eviction(member, out.eviction_by_namespace[member.key]);
    };
    return section(
        {{"kubeconfig", text(out.kubeconfig)},
         {"node_selector", text(out.node_selector)},
         {"labels", list(out.labels)},
         {"gpu_resources", list(out.gpu_resources)},
         {"eviction", [this, &out](const Yaml& map, Fields&) { read_eviction(map, out.eviction); }},
         {"eviction_by_namespace", each_member(of_namespace)},
         {"probe_namespace", text(out.probe_namespace)},
         {"probe_image", text(out.probe_image)},
         {"probe_tolerations", list(out.probe_tolerations)},
         {"probe_resources", list(out.probe_resources)},
         {"probe_annotations", labels(out.probe_annotations)},
         {"probe_host_network", flag(out.probe_host_network)}});
  }

  void read_eviction(const Yaml& map, Eviction& out) {
    read_map(map, {{"when", choice(kWhenNames, out.when)}, {"deadline", length(out.deadline, 1s)}}, {"when"});
    if ((out.when == Eviction::When::kByDeadline) != (out.deadline > 0s))
      refuse(map.place, fmt::format(R"({}: "when: by-deadline" and "deadline" go together)", map.key));
  }

  Read probe(ProbeSettings& out) {
    return section({{"python", text(out.python)},
                    {"nccl_tests", nccl_tests(out.nccl_tests)},
                    {"least_bytes", size(out.least_bytes)},
                    {"most_bytes", size(out.most_bytes)},
                    {"most_nodes", count(out.most_nodes, 0, kMostNodes)},
                    {"time_limit", length(out.time_limit, 1s)},
                    {"canary", flag(out.canary)},
                    {"workload", command(out.workload)}});
  }

  static Read nccl_tests(std::optional<std::string>& out) {
    return [&out](const Yaml& value, Fields& fields) {
      if (lower(value.text) == "false") return out.reset();
      if (value.text.starts_with('/')) out = value.text;
      if (lower(value.text) != "true" && !value.text.starts_with('/'))
        fields.refuse(value.key, "nccl_tests: expected true, false, or a folder that starts with /");
    };
  }

  void read_webhook(const Yaml& item) {
    Webhook& hook = settings_.webhooks.emplace_back();
    read_map(item,
             {{"shape", choice(kShapeNames, hook.shape)},
              {"url", url(hook.url)},
              {"url_file", text(hook.url_file)}},
             {"shape"});
    if (hook.url.empty() == hook.url_file.empty()) refuse(item.place, R"(give either "url" or "url_file")");
  }

  // What is wrong only beside another value.
  void check_together(const Yaml& root) {
    const auto require = [&](bool holds, std::string_view key, std::string_view message) {
      const Yaml* member = root.find(key);
      if (!holds) refuse(member != nullptr ? member->key_place : root.place, message);
    };
    const Policy& policy = settings_.policy;
    require(settings_.lost_after > settings_.report_every, "lost_after",
            "lost_after must be longer than report_every, or every agent is lost between its reports");
    require(policy.breaker.storm.least > 0, "breaker", "storm: expected at least 1 node");
    require(policy.spares.nodes.empty() || policy.spares.count <= policy.spares.nodes.size(), "spares",
            "spares: count is more than the nodes listed");
    require(settings_.probe.most_bytes == 0 || settings_.probe.least_bytes <= settings_.probe.most_bytes,
            "probe", "probe: least_bytes is more than most_bytes");
    require(!settings_.kubernetes.gpu_resources.empty(), "kubernetes",
            "gpu_resources: with none, every node would look empty");
  }

  Settings settings_;
};

// Only of the files that the controller itself opens.
void anchor_paths(Settings& settings, const std::filesystem::path& folder) {
  const auto anchor = [&](std::string& path) {
    if (!path.empty()) path = (folder / path).string();
  };
  const auto anchor_program = [&](SiteCommand& command) {
    if (!command.words.empty() && contains(command.words.front(), "/")) anchor(command.words.front());
  };
  std::ranges::for_each(settings.inventory, anchor);
  anchor(settings.kubernetes.kubeconfig);
  for (Webhook& hook : settings.webhooks) anchor(hook.url_file);
  for (RepairStep& step : settings.policy.repair.steps) anchor_program(step.command);
  anchor_program(settings.policy.replacement.command);
}

}  // namespace

Result<Settings> parse_settings(std::string_view text, std::string_view name) {
  return parse_yaml(text, name).and_then([&](const Yaml& root) { return Reader(name).read(root); });
}

Result<Settings> load_settings(const std::string& path) {
  auto settings = read_file(path, kMostBytes).and_then([&](const std::string& text) {
    return parse_settings(text, path);
  });
  // A pipe has no folder.
  if (settings && modified_time(path)) anchor_paths(*settings, std::filesystem::path(path).parent_path());
  return settings;
}

}  // namespace backstay::fleet
