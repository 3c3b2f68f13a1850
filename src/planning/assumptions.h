#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "planning/quantities.h"

namespace backstay::planning {

// What spares, shrinking, tuning, drills and a second site are taken to do and to cost. None of it touches
// the formula. kAssumptions says what each means.
struct Assumptions {
  double work_value = 0;
  double spare_price = 0;
  double shrink_floor = 0;
  double shrink_step = 0;
  double tuning_avoids = 0;
  double tuning_restart_cut = 0;
  double drill_restart_cut = 0;
  double drill_every_s = 0;
  double drill_time_s = 0;
  double outages_per_year = 0;
  double outage_length_s = 0;
  double replicate_every_s = 0;
  double replica_price = 0;
  double cold_failover_s = 0;
  double warm_failover_s = 0;
  double warm_share = 0;

  struct Stated {
    std::string text;
    bool given = false;
  };
  std::vector<Stated> stated;  // in the order of kAssumptions
};

struct AssumptionSpec {
  std::string_view key;
  double Assumptions::* field;
  Result<double> (*parse)(std::string_view);
  std::string_view usual;
  std::string_view meaning;
  std::string_view source = "unmeasured";
  std::string_view least, most;  // where the parser's own limits are too wide
};

inline constexpr auto kAssumptions = std::to_array<AssumptionSpec>({
    {"work_value", &Assumptions::work_value, parse_amount, "1",
     "What an hour of training is worth, in multiples of its GPUs' price"},
    {"spare_price", &Assumptions::spare_price, parse_share, "100%",
     "What a warm spare costs, against a working node"},
    {"shrink_floor", &Assumptions::shrink_floor, parse_share, "50%",
     "The least of its nodes that a shrunken job runs on"},
    {.key = "shrink_step",
     .field = &Assumptions::shrink_step,
     .parse = parse_amount,
     .usual = "1",
     .meaning = "The nodes that a job sheds at a time: those of one replica",
     .least = "1"},
    {"tuning_avoids", &Assumptions::tuning_avoids, parse_share, "1%", "Failures that NCCL tuning avoids",
     "unmeasured; NCCL timeouts were 7 of Llama 3's 419 stops"},
    {"tuning_restart_cut", &Assumptions::tuning_restart_cut, parse_share, "10%",
     "Restart time that tuning saves, by finding hangs sooner"},
    {"drill_restart_cut", &Assumptions::drill_restart_cut, parse_share, "10%",
     "Restart time that drills save"},
    {.key = "drill_every",
     .field = &Assumptions::drill_every_s,
     .parse = parse_seconds,
     .usual = "7d",
     .meaning = "The time between drills",
     .least = "1h"},
    {"drill_time", &Assumptions::drill_time_s, parse_seconds, "10m",
     "How long a drill stops the job, besides a pause and a restart"},
    {.key = "outages_per_year",
     .field = &Assumptions::outages_per_year,
     .parse = parse_amount,
     .usual = "1",
     .meaning = "Outages of the whole site, which all tiers suffer",
     .most = "1000"},
    {"outage_length", &Assumptions::outage_length_s, parse_seconds, "24h", "How long each lasts"},
    {.key = "replicate_every",
     .field = &Assumptions::replicate_every_s,
     .parse = parse_seconds,
     .usual = "1h",
     .meaning = "The time between copies to a second site",
     .least = "1s"},
    {"replica_price", &Assumptions::replica_price, parse_amount, "0.02", "Dollars to send and keep one GB"},
    {"cold_failover", &Assumptions::cold_failover_s, parse_seconds, "4h",
     "The time to get GPUs at a cold site, before the restart"},
    {"warm_failover", &Assumptions::warm_failover_s, parse_seconds, "15m", "The same at a warm site"},
    {"warm_share", &Assumptions::warm_share, parse_share, "25%",
     "The GPUs that a warm site is paid to keep running, against the job's"},
});

// The usual values, but for these changes of the form KEY=VALUE. The last for a key wins.
[[nodiscard]] Result<Assumptions> assumptions_with(const std::vector<std::string>& changes);

}  // namespace backstay::planning
