#include "health/nccl_settings.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "health/nccl_keys.h"

namespace backstay::health::nccl {
namespace {

void overlay(Settings& settings, const std::string& name, const std::string& value, std::string_view origin) {
  settings.variables.insert_or_assign(name, value);
  settings.origins.insert_or_assign(name, origin);
}

std::optional<Version> installed_version(const Case& evidence, const Settings& node) {
  if (const auto stated = parse_version(evidence.config.expect.nccl_version)) return stated;
  for (const Reading* place : evidence.readings.all(kKind)) {
    if (const auto running = parse_version(place->text(kVersion))) return running;
  }
  for (const Reading* library : evidence.readings.all(kLibraryKind)) {
    if (const auto installed = parse_version(library->text(kVersion))) return installed;
  }
  return parse_version(node.text("NCCL_VERSION"));
}

}  // namespace

std::optional<Version> parse_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const auto parts = split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  if (parts.size() < 2) return std::nullopt;
  Version version{};
  for (std::size_t i = 0; i < std::min(parts.size(), version.size()); ++i) {
    const auto number = parse_u64(parts[i]);
    if (!number) return std::nullopt;
    version.at(i) = *number;
  }
  return version;
}

std::string to_string(const Version& version) {
  if (version[2] == 0) return fmt::format("{}.{}", version[0], version[1]);
  return fmt::format("{}.{}.{}", version[0], version[1], version[2]);
}

std::optional<std::int64_t> leading_integer(std::string_view text) {
  const std::string copy(text);
  char* end = nullptr;
  errno = 0;
  const std::int64_t number = std::strtoll(copy.c_str(), &end, 0);
  return errno != 0 || end == copy.c_str() ? std::nullopt : std::optional(number);
}

bool is_variable(std::string_view name) {
  return name.starts_with("NCCL_") || name.starts_with("TORCH_NCCL_");
}

bool selects_port(std::string_view list, std::string_view device, std::optional<std::uint64_t> port) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (exact) list.remove_prefix(1);
  if (list.empty()) return true;
  return excludes != std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
           const auto parts = split(entry, ':');
           const auto number = parts.size() > 1 ? parse_u64(parts[1]) : std::nullopt;
           return !parts[0].empty() && (exact ? device == parts[0] : device.starts_with(parts[0])) &&
                  (!number || number == port);
         });
}

std::string_view Settings::text(std::string_view name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string_view() : found->second;
}

Settings node_settings(const Case& evidence) {
  Settings node;
  for (const Reading* place : evidence.readings.all(kKind)) {
    if (place->has(kPid)) continue;
    for (const auto& [name, value] : place->values) {
      if (is_variable(name)) overlay(node, name, value, place->id);
    }
  }
  for (const auto& [name, value] : evidence.config.nccl) overlay(node, name, value, "the configuration");
  node.version = installed_version(evidence, node);
  return node;
}

std::vector<Settings> all_settings(const Case& evidence) {
  std::vector<Settings> all{node_settings(evidence)};
  for (const Reading* place : evidence.readings.all(kKind)) {
    if (!place->has(kPid)) continue;
    // A job brings its own library as often as not, so the node's says nothing of it.
    Settings job{.where = place->id, .version = parse_version(place->text(kVersion))};
    if (!job.version) job.version = parse_version(evidence.config.expect.nccl_version);
    for (const auto& variable : place->values) {
      if (is_variable(variable.first)) job.variables.insert(variable);
    }
    all.push_back(std::move(job));
  }
  return all;
}

Budget Budget::by_default(const std::optional<Version>& version) {
  if (!version || *version >= Version{2, 23}) return {.timeout = 20, .retries = 7};
  return {.timeout = *version >= Version{2, 14} ? 18 : 14, .retries = 7};
}

Budget Budget::of(const Settings& settings) {
  const Budget usual = by_default(settings.version);
  // The adapter has three bits for the count.
  return {.timeout = settings.integer(kTimeout).value_or(usual.timeout),
          .retries = settings.integer(kRetries).value_or(usual.retries) & 7};
}

std::optional<Duration> Budget::length() const {
  if (timeout <= 0 || timeout >= 32) return std::nullopt;
  const std::chrono::nanoseconds attempt(std::int64_t{4096} << timeout);
  return std::chrono::duration_cast<Duration>(attempt * std::max<std::int64_t>(retries, 1));
}

std::string format_length(Duration length) {
  const double seconds = std::chrono::duration<double>(length).count();
  if (seconds >= 60) return format_duration(length);
  return seconds < 1 ? fmt::format("{:.2g}s", seconds) : fmt::format("{:.1f}s", seconds);
}

}  // namespace backstay::health::nccl
