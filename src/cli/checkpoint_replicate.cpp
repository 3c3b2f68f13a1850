#include "cli/checkpoint_replicate.h"

#include <filesystem>

#include "base/unicode.h"
#include "cli/disk_watch.h"
#include "cli/option_values.h"
#include "net/http_server.h"
#include "os/daemon.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/machine.h"
#include "replica/ticker.h"
#include "replica/views.h"
#include "view/progress.h"

namespace backstay {
namespace {

Result<replica::ReplicationRequest> replication_request_of(const Arguments& arguments) {
  constexpr std::uint64_t kMost = 1'000'000'000'000;
  const auto source = local_folder_of(arguments, "SOURCE");
  if (!source) return fail(source.error());
  replica::ReplicationRequest request{.source = *source, .recheck = arguments.has("--recheck")};
  const auto keep = arguments.number("--keep", 1, 1, kMost);
  if (!keep) return fail(keep.error());
  const auto every = arguments.number("--keep-every", 0, 1, kMost);
  if (!every) return fail(every.error());
  if (*every > 0 && !arguments.has("--keep")) return fail("--keep-every needs --keep");
  if (arguments.has("--keep")) request.retention = {*keep, *every};
  const auto interval = duration_of(arguments, "--interval", request.interval);
  if (!interval) return fail(interval.error());
  request.interval = *interval;
  const auto settle = duration_or_zero_of(arguments, "--settle", std::chrono::seconds(10));
  if (!settle) return fail(settle.error());
  request.settle = *settle;
  if (arguments.has("--give-up") && !arguments.has("--once")) return fail("--give-up needs --once");
  return duration_of(arguments, "--give-up", std::chrono::minutes(1)).map([&](Duration patience) {
    if (arguments.has("--once")) request.once = patience;
    return request;
  });
}

Result<void> vet_replication_ends(Disk& disk, const replica::ReplicationRequest& request,
                                  const replica::Store& store) {
  const auto source = replica::scan_source(disk, request.source);
  // A follower may start before its trainer does.
  if (request.once && !source) return fail(source.error());
  if (request.once && !source->format && !source->survey.fenced) {
    return fail("{}: it holds no checkpoint; give the folder that the trainer saves into", request.source);
  }
  if (store.local_folder().empty()) return {};
  // A dead mount is met here, where it is watched.
  std::ignore = disk.list(store.local_folder());
  if (const auto there = disk.look(store.local_folder()); there && *there && !is_folder(store.local_folder()))
    return fail("{}: it is not a folder", store.local_folder());
  if (!lies_in(request.source, store.local_folder()) && !lies_in(store.local_folder(), request.source))
    return {};
  return fail("{} and {} are one folder, or one lies in the other", request.source, store.local_folder());
}

// Tells of a replicator's work, from its thread and from a ticker's.
class ReplicationReporter {
 public:
  ReplicationReporter(DiskWatch& watch, const Arguments& arguments, const Console& console,
                      replica::Ends ends)
      : watch_(watch),
        console_(console),
        ends_(std::move(ends)),
        json_(arguments.has("--json")),
        once_(arguments.has("--once")),
        textfile_(arguments.one("--textfile")),
        progress_(console.err) {}

  void tell(const replica::Event& event, const replica::ReplicationState& state) {
    const std::lock_guard lock(mutex_);
    progress_.clear();
    if (!event.message.empty()) console_.warn(event_line(event));
    if (json_ && once_) {
      events_.push_back(event);
    } else if (json_) {
      console_.out(replication_json(ends_, state, {event}, wall_clock(), true));
    } else if (event.message.empty()) {
      console_.out(printable(event_line(event)) + "\n");
    }
  }

  void tick(const replica::ReplicationState& state) {
    const std::lock_guard lock(mutex_);
    if (console_.err_terminal.interactive) {
      progress_.update(
          [&] { return printable(activity_line(state)).substr(0, console_.err_terminal.columns - 1); });
    }
    if (!textfile_due_.passed()) return;
    textfile_due_ = Deadline(std::chrono::seconds(5));
    const auto written = write_textfile(state);
    if (!written && textfile_works_) console_.warn(written.error().message);
    textfile_works_ = written.has_value();
  }

  Result<void> write_textfile(const replica::ReplicationState& state) const {
    if (textfile_.empty()) return {};
    return watch_.during(textfile_, {}, [&] { return write_durably(textfile_, metrics(state)); });
  }

  std::string metrics(const replica::ReplicationState& state) const {
    return replication_metrics(ends_, state, wall_clock());
  }

  void finish(const replica::ReplicationState& state) {
    progress_.clear();
    console_.out(json_ ? replication_json(ends_, state, events_, wall_clock(), !once_)
                       : replication_text(ends_, state, wall_clock(), console_.out_terminal));
  }

 private:
  DiskWatch& watch_;
  const Console& console_;
  replica::Ends ends_;
  bool json_;
  bool once_;
  std::string textfile_;
  std::mutex mutex_;
  ProgressLine progress_;
  std::vector<replica::Event> events_;
  Deadline textfile_due_{std::chrono::seconds(1)};
  bool textfile_works_ = true;
};

Result<int> run_replicator(replica::Replicator& replicator, ReplicationReporter& reporter,
                           const Arguments& arguments) {
  const InterruptGuard guard;
  std::optional<replica::Ticker> ticker(std::in_place, std::chrono::milliseconds(200),
                                        [&] { reporter.tick(replicator.state()); });
  const auto ran = replicator.run();
  ticker.reset();
  const replica::ReplicationState state = replicator.state();
  const auto written = reporter.write_textfile(state);
  if (!ran) return fail(ran.error());
  if (interrupted() && arguments.has("--once")) return fail("interrupted; run it again to go on");
  reporter.finish(state);
  if (state.position.verdict.kind == replica::Verdict::Kind::kFenced) return 1;
  const bool is_behind = !state.damaged.empty() || state.position.behind_since;
  return written.map([&] { return arguments.has("--once") && is_behind ? 1 : 0; });
}

Result<int> run_replicate(DiskWatch& watch, const Arguments& arguments, const Console& console) {
  auto request = replication_request_of(arguments);
  if (!request) return fail(request.error());
  const auto store = store_of(watch.disk(), arguments, "DEST");
  if (!store) return fail(store.error());
  const auto pulse = replica::feel_mounts(watch.disk(), {request->source, (*store)->local_folder()});
  if (const auto fit = vet_replication_ends(watch.disk(), *request, **store); !fit) return fail(fit.error());
  ReplicationReporter reporter(watch, arguments, console, {real_path(request->source), (*store)->name("")});
  std::optional<replica::Replicator> replicator;
  request->tell = [&](const replica::Event& event) { reporter.tell(event, replicator->state()); };
  replicator.emplace(watch.disk(), **store, std::move(*request));
  if (!arguments.has("--listen")) return run_replicator(*replicator, reporter, arguments);
  const auto server =
      HttpServer::listen(arguments.one("--listen"), [&](const ServedRequest& asked) -> ServedResponse {
        if (asked.path != "/metrics") return {.status = 404, .body = "There is only /metrics.\n"};
        return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
                .body = reporter.metrics(replicator->state())};
      });
  if (!server) return fail(server.error());
  return run_replicator(*replicator, reporter, arguments);
}

Result<int> start_replicate(const Arguments& arguments, const Console& console) {
  if (!arguments.has("--once")) prepare_to_run_for_long();
  return run_watched(run_replicate, arguments, console);
}

}  // namespace

Result<std::unique_ptr<replica::Store>> store_of(Disk& disk, const Arguments& arguments,
                                                 std::string_view name) {
  replica::StoreOptions options{.ssh_config = arguments.one(kReplicaSshOption.name)};
  if (arguments.has(kBandwidthOption.name)) {
    const std::string given = arguments.one(kBandwidthOption.name);
    const auto rate = replica::parse_rate(given);
    if (!rate)
      return fail("--bwlimit: expected bytes a second with a unit, such as 500K or 1.5G, found \"{}\"",
                  given);
    options.bytes_per_second = *rate;
  }
  return duration_of(arguments, kReplicaTimeoutOption.name, options.patience)
      .and_then([&](Duration patience) {
        options.patience = patience;
        return replica::open_store(disk, arguments.one(name), options);
      });
}

Result<std::string> local_folder_of(const Arguments& arguments, std::string_view name) {
  std::string folder = arguments.one(name);
  if (!replica::is_remote(folder)) return folder;
  // It is not shown, since it may hold a secret.
  return fail(
      "{} looks like a remote or HOST:PATH, and must be a folder of this machine; check the order of the "
      "arguments, or put ./ before a folder whose name has a colon",
      name);
}

bool lies_in(const std::string& folder, const std::string& outer) {
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    return ckpt::path_in(
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string(), "");
  };
  return resolved(folder).starts_with(resolved(outer));
}

Command checkpoint_replicate_command() {
  return {
      .name = "replicate",
      .summary = "Keep a verified copy of a folder of checkpoints at another site",
      .options = {{"SOURCE", "", "The folder that the trainer saves into", Option::Count::kOne},
                  {"DEST", "", "A folder, [USER@]HOST:PATH, or a remote of rclone's", Option::Count::kOne},
                  {"--once", "", "End when nothing is left to copy, and do not follow the folder"},
                  {"--keep", "N", "Keep only the newest N sound copies (default: all)"},
                  {"--keep-every", "N", "With --keep, also those whose step is a multiple of this"},
                  kBandwidthOption,
                  {"--recheck", "", "Also read the copies that are there, and mend those that are damaged"},
                  {"--interval", "DURATION", "Look for news this often (default: 10s)"},
                  {"--settle", "DURATION",
                   "Copy PyTorch's own checkpoints once unchanged for this long (default: 10s)"},
                  {"--give-up", "DURATION",
                   "With --once, stop trying after an outage this long (default: 1m)"},
                  {"--listen", "ADDRESS", "Serve Prometheus metrics here, such as :9480"},
                  {"--textfile", "FILE", "Write them to this file, for node_exporter"},
                  kReplicaSshOption,
                  kReplicaTimeoutOption,
                  kJsonOption},
      .examples =
          "  backstay checkpoint replicate ckpt /mnt/standby/ckpt --once\n"
          "  backstay checkpoint replicate ckpt standby:/data/ckpt --keep 3 --bwlimit 500M\n"
          "  backstay checkpoint replicate ckpt s3:bucket/run7 --keep 3 --listen :9480\n\n"
          "Exit 0: done; 1: the standby has taken over, or --once left the copy behind; 2: refused or given "
          "up.",
      .run = start_replicate};
}

}  // namespace backstay
