#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "health/check.h"

namespace backstay::health::nccl {

using Version = std::array<std::uint64_t, 3>;

// Accepts "2.27", "2.27.5", "v2.27.5-1" and "2.27.5+cuda12.9".
std::optional<Version> parse_version(std::string_view text);
std::string to_string(const Version& version);

// As NCCL reads it: with strtoll in any base, which stops at the first character that does not fit.
std::optional<std::int64_t> leading_integer(std::string_view text);

bool is_variable(std::string_view name);

// Whether NCCL_IB_HCA, such as "mlx5_0:1,mlx5_1", lets NCCL use a port. Names are prefixes unless the list
// starts with =, and a ^ before all turns it around.
bool selects_port(std::string_view list, std::string_view device, std::optional<std::uint64_t> port);

// What a job runs with.
struct Settings {
  std::string where;  // empty for the node's own, or "process 4711"
  Reading::Texts variables;
  Reading::Texts origins;  // where each of the node's own is set
  std::optional<Version> version;

  bool has(std::string_view name) const { return variables.contains(name); }
  std::string_view text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name) const { return leading_integer(text(name)); }
};

// The configuration, over the environment, over NCCL's files.
Settings node_settings(const Case& evidence);
// The node's, then those of each GPU process that was read.
std::vector<Settings> all_settings(const Case& evidence);

inline constexpr std::string_view kTimeout = "NCCL_IB_TIMEOUT";
inline constexpr std::string_view kRetries = "NCCL_IB_RETRY_CNT";

// How long NCCL keeps trying to reach a peer. Of an unknown version, the defaults are today's.
struct Budget {
  std::int64_t timeout = 0;  // an exponent
  std::int64_t retries = 0;

  static Budget by_default(const std::optional<Version>& version);
  static Budget of(const Settings& settings);
  // Nothing if it never runs out.
  std::optional<Duration> length() const;
};

// Two minutes: enough for a link to retrain and be routed again, and well within PyTorch's timeouts.
inline constexpr Budget kResilientBudget{.timeout = 22, .retries = 7};

// To a tenth of a second where that matters: "0.47s", "7.5s", "2m".
std::string format_length(Duration length);

}  // namespace backstay::health::nccl
