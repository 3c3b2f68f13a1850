#include "cli/check_request.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "cli/health_options.h"
#include "cli/option_values.h"
#include "health/nccl_settings.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay {
namespace {

constexpr std::string_view kCaptures[] = {"--nvidia-smi", "--dcgm-exporter", "--dcgm-diag", "--root",
                                          "--kernel-log"};
constexpr std::string_view kOfReading[] = {"--live",    "--interval",    "--state", "--since", "--clear",
                                           "--timeout", "--driver-root", "--dcgm",  "--level", "--as"};
constexpr std::string_view kOfLoad[] = {"--duration", "--gpu", "--backend"};

std::string_view first_given(const Arguments& arguments, std::span<const std::string_view> options) {
  const auto found = std::ranges::find_if(options, [&](auto option) { return arguments.has(option); });
  return found == options.end() ? "" : *found;
}

bool is_live(const Arguments& arguments) {
  return !arguments.has("--replay") && (arguments.has("--live") || first_given(arguments, kCaptures).empty());
}

bool wants_load(const Arguments& arguments) { return arguments.one("--level", "passive") != "passive"; }

Result<void> vet_check_choices(const Arguments& arguments) {
  return choice_of(arguments, "--level", {"passive", "bootstrap", "burn-in"})
      .and_then([&](std::size_t) { return choice_of(arguments, "--backend", {"cuda", "cpu"}); })
      .and_then([&](std::size_t) { return choice_of(arguments, "--drain-on", {"failed", "degraded"}); })
      .map([](std::size_t) {});
}

Result<std::optional<Duration>> duration_if_given(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::nullopt;
  return duration_of(arguments, option, {}).map([](Duration given) { return std::optional(given); });
}

Result<health::ActiveRequest> load_of(const Arguments& arguments, const health::Selection& selection,
                                      const Console& console) {
  const auto duration = duration_if_given(arguments, "--duration");
  if (!duration) return fail(duration.error());
  health::ActiveRequest request{
      .level = arguments.one("--level") == "burn-in" ? health::Level::kBurnIn : health::Level::kBootstrap,
      .duration = *duration,
      .backend = arguments.one("--backend"),
      .wants = [selection](std::string_view check) { return selection.wants(check); },
      .on_progress =
          [&console](std::string_view step) {
            if (console.err_terminal.interactive) console.err(printable(step) + '\n');
          }};
  for (const std::string& given : arguments.all("--gpu")) {
    for (const auto gpu : split(given, ',')) request.gpus.emplace_back(gpu);
  }
  return request;
}

}  // namespace

Result<void> vet_check_options(const Arguments& arguments) {
  if (auto chosen = vet_check_choices(arguments); !chosen) return chosen;
  const auto capture = first_given(arguments, kCaptures);
  if (const auto other = capture.empty() ? first_given(arguments, kOfReading) : capture;
      arguments.has("--replay") && !other.empty())
    return fail("--replay judges the recording alone, so it cannot go with {}", other);
  if (const auto option = first_given(arguments, kOfLoad); !option.empty() && !wants_load(arguments))
    return fail("{} needs --level bootstrap or --level burn-in", option);
  if (wants_load(arguments) && !is_live(arguments))
    return fail("--level loads this machine, and {} judges a capture; add --live to do both", capture);
  if (arguments.has("--interval") && !is_live(arguments))
    return fail("--interval needs a running machine; for rates from captures, give two of them");
  for (const std::string_view option : {"--drain", "--drain-on"}) {
    if (arguments.has(option) && !arguments.has("--as")) return fail("{} needs --as", option);
  }
  for (const std::string_view option : {"--json", "--nccl-profile", "--clear"}) {
    if (arguments.has(option) && arguments.has("--as")) return fail("give --as or {}, not both", option);
  }
  if (arguments.has("--nccl-version") && !health::nccl::parse_version(arguments.one("--nccl-version")))
    return fail("--nccl-version: expected a version such as 2.27.3, found \"{}\"",
                arguments.one("--nccl-version"));
  // A drop-in, like the agent, may run before the driver has arrived.
  if (arguments.has("--driver-root") && !arguments.has("--as") && !is_folder(arguments.one("--driver-root")))
    return fail("--driver-root: {}: no such folder", arguments.one("--driver-root"));
  return {};
}

Result<health::CheckRequest> check_request_of(const Arguments& arguments, const Console& console) {
  const auto setup = setup_of(arguments, is_live(arguments));
  if (!setup) return fail(setup.error());
  const auto selection = selection_of(arguments);
  if (!selection) return fail(selection.error());
  const bool remembers = arguments.has("--as") || arguments.has("--clear");
  health::CheckRequest request{
      .setup = *setup,
      .selection = *selection,
      .state_folder = arguments.one("--state", remembers ? health::default_state_folder() : ""),
      .warn = [&console](std::string_view message) { console.warn(message); }};
  const auto time_limit = duration_of(arguments, "--timeout", request.time_limit);
  if (!time_limit) return fail(time_limit.error());
  const auto interval = duration_if_given(arguments, "--interval");
  if (!interval) return fail(interval.error());
  const auto since = duration_if_given(arguments, "--since");
  if (!since) return fail(since.error());
  request.time_limit = *time_limit;
  request.interval = *interval;
  if (*since) request.since = wall_clock() - **since;
  // Two captures need not be of one machine, so the first is the past of the second only if --state says so.
  if (arguments.has("--as") && !arguments.has("--state") && !is_live(arguments))
    request.since = std::max(request.since, health::cleared_at(std::exchange(request.state_folder, "")));
  if (!wants_load(arguments)) return request;
  return load_of(arguments, selection->without(setup->config.skip), console)
      .map([&](health::ActiveRequest load) {
        request.active = std::move(load);
        return request;
      });
}

}  // namespace backstay
