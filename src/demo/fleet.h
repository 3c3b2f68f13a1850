#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace backstay {

struct FleetSpec {
  std::string scenario = "storm";
  std::size_t hosts = 600;
  std::uint64_t seed = 1;
  // Of syslog, before what the incident adds. The hourly cron job makes some 50 even where this is less.
  std::size_t lines_per_host = 100;
};

// What was planted, in the terms of a diagnosis.
struct Truth {
  using Where = std::vector<std::pair<std::string, std::string>>;  // inventory columns and their values

  std::string story;
  std::vector<std::string> categories;  // each is a fair answer; empty: no incident
  Where where;                          // empty: no common cause
  Where equivalent;                     // picks out the same hosts as `where`; mostly empty
  // All sorted. A survivor is also affected; a silent host is not.
  std::vector<std::string> affected;
  std::vector<std::string> silent;
  std::vector<std::string> survivors;
  std::vector<std::string> witnesses;
  std::string host;          // the one host to blame, or empty
  std::uint64_t events = 0;  // log lines and Redfish members written
};

struct ScenarioInfo {
  std::string_view name;
  std::string_view summary;
};

std::vector<ScenarioInfo> demo_scenarios();

// Writes logs/<host>/..., inventory.csv, answer.json and README.txt into a folder that is new or holds no
// file. The same spec gives the same bytes everywhere. A failure leaves behind what was written until then.
[[nodiscard]] Result<Truth> write_fleet(const FleetSpec& spec, const std::string& folder);

}  // namespace backstay
