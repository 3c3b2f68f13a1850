#include "cli/collect.h"

#include <algorithm>

#include "cli/option_values.h"
#include "cli/redact_option.h"
#include "collect/destination.h"
#include "collect/views.h"
#include "diagnose/redact_logs.h"
#include "os/file_status.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "view/progress.h"

namespace backstay {
namespace {

using namespace std::chrono_literals;

constexpr int kGotNothing = 2;

// The password leaves the environment in any case, so that no child inherits it.
Result<Credentials> credentials_of(const Arguments& arguments) {
  Credentials credentials{environment_value("BACKSTAY_BMC_USER"),
                          take_environment_value("BACKSTAY_BMC_PASSWORD")};
  if (arguments.has("--bmc-credentials")) {
    const auto text = read_file(arguments.one("--bmc-credentials"), 64 << 10);
    if (!text) return fail(text.error());
    const std::string line = text->substr(0, text->find_first_of("\r\n"));
    const auto colon = line.find(':');
    if (colon == std::string::npos)
      return fail("{}: expected one line, USER:PASSWORD", arguments.one("--bmc-credentials"));
    credentials = {line.substr(0, colon), line.substr(colon + 1)};
  }
  if (arguments.has("--bmc") && (credentials.user.empty() || credentials.password.empty())) {
    return fail(
        "--bmc needs a user and a password: give --bmc-credentials FILE, or set BACKSTAY_BMC_USER and "
        "BACKSTAY_BMC_PASSWORD");
  }
  return credentials;
}

Result<CollectRequest> request_of(const Arguments& arguments) {
  CollectRequest request{.hosts = arguments.all("--hosts"),
                         .bmcs = arguments.all("--bmc"),
                         .slurm_job = arguments.one("--job"),
                         .kubernetes_job = arguments.one("--kubernetes-job"),
                         .fabric = arguments.has("--fabric"),
                         .use_shell = !arguments.has("--no-ssh"),
                         .sudo = arguments.has("--sudo")};
  for (const auto& [name, values] : arguments.given) {
    if (std::ranges::any_of(values, &std::string::empty)) return fail("{}: the value is empty", name);
  }
  for (const auto* name : {"--ssh-config", "--bmc-ca"}) {
    if (arguments.has(name) && !path_exists(arguments.one(name)))
      return fail("{}: {}: no such file", name, arguments.one(name));
  }
  const auto since = duration_of(arguments, "--since", request.since);
  if (!since) return fail(since.error());
  const auto time_limit = duration_of(arguments, "--timeout", request.time_limit);
  if (!time_limit) return fail(time_limit.error());
  const auto parallel = arguments.number("--parallel", request.parallel, 1, 256);
  if (!parallel) return fail(parallel.error());
  const auto credentials = credentials_of(arguments);
  if (!credentials) return fail(credentials.error());
  request.ssh = {arguments.one("--ssh-config"), std::min(request.ssh.connect_limit, *time_limit / 2)};
  request.bmc_access = {*credentials, {arguments.one("--bmc-ca"), !arguments.has("--bmc-insecure")}};
  request.since = *since;
  request.time_limit = *time_limit;
  request.parallel = static_cast<unsigned>(*parallel);
  return request;
}

std::string default_path() {
  const Civil now = to_civil(wall_clock());
  return fmt::format("bundle-{}{:02}{:02}-{:02}{:02}{:02}", now.year, now.month, now.day, now.hour,
                     now.minute, now.second);
}

Result<void> redact_into(const std::string& path, const std::string& folder, const KeyStore& keys,
                         const Console& console) {
  const auto catalog = Catalog::load();
  if (!catalog) return fail(catalog.error());
  const auto done = redact_logs({folder}, path, keys, *catalog, Readers::kOwnerOnly);
  if (!done) return fail(done.error());
  warn_of(done->warnings, console);
  return {};
}

Result<int> run(const Arguments& arguments, const Console& console) {
  const auto request = request_of(arguments);
  if (!request) return fail(request.error());
  const std::string path = arguments.one("--out", default_path());
  auto destination = Destination::open(path);
  if (!destination) return fail(destination.error());
  const auto keys = keys_if_asked(arguments);
  if (!keys) return fail(keys.error());
  // What is to be redacted never lies where the user will pick the bundle up.
  const auto raw = *keys ? std::optional(TemporaryFolder::create()) : std::nullopt;
  if (raw && !*raw) return fail(raw->error());
  if (arguments.has("--bmc-insecure"))
    console.warn("the BMCs' certificates are not checked, so the password may go to an impostor");

  // The temporary folder's own name would be taken for a host's.
  const std::string folder = raw ? (*raw)->path() + "/bundle" : destination->folder();
  const InterruptGuard guard;
  Bundle bundle(folder, request->bmc_access.credentials.password);
  const auto collection = collect_as_asked(*request, bundle, console);
  if (!collection) return fail(collection.error());
  const auto finished = raw ? redact_into(path, folder, **keys, console) : destination->finish();
  if (!finished) return fail(finished.error());
  for (const std::string& gap : collection->gaps) console.warn(gap);
  if (!collection->got_something) {
    console.warn(collection->gaps.empty() && !request->use_shell
                     ? "nothing was collected: --no-ssh leaves nothing to ask without --bmc or a job"
                     : "nothing was collected: no host or BMC could be read");
  }
  Page page(console.out_terminal);
  write_report(page, *collection, path);
  console.out(arguments.has("--json") ? to_json(*collection, path) : page.text());
  return collection->got_something && !interrupted() ? 0 : kGotNothing;
}

}  // namespace

Command collect_command() {
  Command command{
      .name = "collect",
      .summary = "Gather the logs and state of hosts, BMCs or a job into a bundle for diagnose",
      .options =
          {{.name = "--hosts",
            .value = "HOSTS",
            .help = "Ask these hosts over ssh: [USER@]n[001-064], or a file (default: this host alone)",
            .count = Option::Count::kAny},
           {.name = "--job", .value = "ID", .help = "A Slurm job: its records, its output and its nodes"},
           {.name = "--kubernetes-job",
            .value = "NAME",
            .help = "A Kubernetes job, as NAME or NAMESPACE/NAME: its pods, events and nodes"},
           {.name = "--bmc",
            .value = "ADDRESS",
            .help = "Also ask BMCs: https://{host}-bmc for Redfish, ipmi://{host}-bmc, HOST=ADDRESS, or a "
                    "file of these",
            .count = Option::Count::kAny},
           {.name = "--fabric", .help = "Also ask the InfiniBand fabric, from this host"},
           {.name = "--out",
            .value = "PATH",
            .help = "A new or empty folder, or a .tar.gz or .tar.zst (default: bundle-DATE-TIME)"},
           {.name = "--since", .value = "DURATION", .help = "How much of the journal to take (default: 2d)"},
           {.name = "--timeout",
            .value = "DURATION",
            .help = "The deadline for each host and each BMC (default: 2m)"},
           {.name = "--parallel", .value = "N", .help = "Ask this many at once (default: 32)"},
           {.name = "--sudo", .help = "Use sudo -n for the commands that need root"},
           {.name = "--no-ssh", .help = "Do not log in to the hosts"},
           {.name = "--ssh-config", .value = "FILE", .help = "Have ssh read this configuration"},
           {.name = "--bmc-credentials",
            .value = "FILE",
            .help = "Holds USER:PASSWORD (default: $BACKSTAY_BMC_USER and $BACKSTAY_BMC_PASSWORD)"},
           {.name = "--bmc-ca",
            .value = "FILE",
            .help = "Trust these certificates for Redfish, in place of the system's"},
           {.name = "--bmc-insecure", .help = "Do not verify the BMCs' certificates"},
           kJsonOption},
      .examples =
          "  sudo backstay collect\n"
          "  backstay collect --job 1234 --sudo --out job.tar.zst\n"
          "  backstay collect --hosts 'n[001-512]' --bmc 'https://{host}-bmc' --bmc-credentials bmc.txt",
      .run = run};
  for (const Option& option : redact_options()) command.options.push_back(option);
  return command;
}

Result<Collection> collect_as_asked(CollectRequest request, Bundle& bundle, const Console& console) {
  if (const auto folder = environment_value("BACKSTAY_EPILOG_DIR"); !folder.empty())
    request.epilog_folder = folder;
  ProgressLine line(console.err);
  if (console.err_terminal.interactive) {
    request.on_progress = [&](std::size_t done, std::size_t all) {
      line.update([&] { return fmt::format("Asked {} of {}", with_commas(done), counted(all, "source")); });
    };
  }
  auto collection = collect(request, bundle);
  line.clear();
  return collection;
}

}  // namespace backstay
