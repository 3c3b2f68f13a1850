#include "cli/health_options.h"

#include <algorithm>

#include "base/text.h"
#include "health/config_file.h"
#include "os/file_status.h"
#include "os/uptime.h"

namespace backstay {
namespace {

Result<std::vector<std::string>> check_names(const Arguments& arguments, std::string_view option) {
  std::vector<std::string> starts;
  for (const std::string& given : arguments.all(option)) {
    for (auto start : split(given, ',')) {
      if (start.ends_with('*')) start.remove_suffix(1);  // as the report and the docs write them
      if (const auto vetted = health::vet_check_name(start); !vetted)
        return fail("{}: {}", option, vetted.error().message);
      starts.emplace_back(start);
    }
  }
  return starts;
}

Result<health::Inputs> inputs_of(const Arguments& arguments, bool live) {
  health::Inputs inputs{.live = live,
                        .kernel_log = arguments.one("--kernel-log"),
                        .nvidia_smi = arguments.all("--nvidia-smi"),
                        .dcgm_exporter = arguments.all("--dcgm-exporter"),
                        .dcgm_diag = arguments.all("--dcgm-diag"),
                        .driver_root = arguments.one("--driver-root"),
                        .dcgm_host = arguments.one("--dcgm")};
  if (live) inputs.files.emplace();
  if (!arguments.has("--root")) return inputs;
  const auto files = SystemFiles::under(arguments.one("--root"));
  if (!files) return fail("--root: {}", files.error().message);
  inputs.files = *files;
  return inputs;
}

}  // namespace

std::vector<Option> health_options() {
  constexpr auto kAny = Option::Count::kAny;
  return {
      {"--only", "PREFIX", "Run only the checks whose names start so, such as gpu or gpu,ib.outage", kAny},
      {"--skip", "PREFIX", "Leave out those whose names start so", kAny},
      {"--config", "FILE", "Limits, expected hardware and actions (default: /etc/backstay/health.yaml)"},
      kCatalogOption,
      {"--root", "DIR", "Read /sys and /proc from this copy"},
      {"--kernel-log", "FILE", "Read the kernel's log from this file"},
      {"--driver-root", "DIR", "Where NVIDIA's driver is, if not in the system or /run/nvidia/driver"},
      {"--dcgm", "ADDRESS", "Where DCGM's host engine listens, or off (default: 127.0.0.1:5555)"}};
}

Result<health::Selection> selection_of(const Arguments& arguments) {
  const auto only = check_names(arguments, "--only");
  if (!only) return fail(only.error());
  const auto skip = check_names(arguments, "--skip");
  if (!skip) return fail(skip.error());
  return health::Selection{*only, *skip};
}

Result<health::SensorSetup> setup_of(const Arguments& arguments, bool live) {
  // An unset shell variable must not turn a check of a capture into one of this machine.
  for (const auto& [option, values] : arguments.given) {
    if (std::ranges::count(values, "") > 0) return fail("{}: the value is empty", option);
  }
  const auto inputs = inputs_of(arguments, live);
  if (!inputs) return fail(inputs.error());
  const auto catalog = Catalog::load(arguments.all(kCatalogOption.name));
  if (!catalog) return fail(catalog.error());
  health::SensorSetup setup{.inputs = *inputs, .catalog = *catalog, .boot_id = live ? current_boot_id() : ""};
  const std::string path = arguments.one("--config", health::kDefaultConfigPath);
  if (!arguments.has("--config") && !(live && path_exists(path))) return setup;
  auto config = health::load_config(path, *catalog);
  if (!config) return fail(config.error());
  setup.config = std::move(*config);
  return setup;
}

}  // namespace backstay
