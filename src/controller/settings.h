#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cluster/kubernetes_scheduler.h"
#include "cluster/slurm_scheduler.h"
#include "controller/policy.h"
#include "probe/probe.h"

namespace backstay::fleet {

struct Webhook {
  enum class Shape : std::uint8_t { kSlack, kAlertmanager };

  Shape shape = Shape::kSlack;
  std::string url;       // or
  std::string url_file;  // since Slack's is a secret
};

// The controller's configuration file.
struct Settings {
  enum class SchedulerKind : std::uint8_t { kNone, kSlurm, kKubernetes };
  static constexpr std::array<std::string_view, 3> kSchedulerNames{"none", "slurm", "kubernetes"};

  Policy policy;
  SchedulerKind scheduler = SchedulerKind::kNone;
  SlurmSettings slurm;
  KubernetesSettings kubernetes;
  bool publish = false;                // each node's speed class and risk, in the scheduler
  std::vector<std::string> inventory;  // tables whose columns become labels

  Duration report_every = std::chrono::seconds(30);
  Duration lost_after = std::chrono::minutes(3);
  Duration look_every = std::chrono::seconds(10);  // at the scheduler
  Duration retention = std::chrono::hours(24 * 400);

  ProbeSettings probe;
  std::optional<Duration> probe_every;
  std::vector<Webhook> webhooks;
  std::string public_url;  // of the dashboard, for links
};

// An error starts "name:line:column: ".
[[nodiscard]] Result<Settings> parse_settings(std::string_view text, std::string_view name);
// Relative paths in it are taken from its folder.
[[nodiscard]] Result<Settings> load_settings(const std::string& path);

}  // namespace backstay::fleet
