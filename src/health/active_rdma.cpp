#include "health/active_rdma.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <tuple>

#include "base/text.h"
#include "base/words.h"
#include "gpu/keys.h"
#include "health/active_child.h"
#include "health/active_targets.h"
#include "health/ib_keys.h"
#include "health/ib_roles.h"
#include "os/process_table.h"

namespace backstay::health::active {
namespace {

using namespace std::chrono_literals;

constexpr const char* kProgram = "ib_write_bw";
constexpr const char* kLoopback = "127.0.0.1";
constexpr Duration kSetUpTime = 20s;

// The option that keeps the server's TCP port on loopback. It was renamed, and old servers lack or ignore it.
std::string bind_option(std::string_view help) {
  for (const auto line : split(help, '\n')) {
    if (contains(line, "source_ip") && contains(line, "connection establishment"))
      return std::string(split_words(line).front());
  }
  return "";
}

bool is_taken(std::string_view sockets, unsigned port) {
  return contains(sockets, fmt::format(":{:04X} ", port));
}

std::string tcp_sockets() { return SystemFiles().bytes("/proc/net/tcp", 16 << 20).value_or(""); }

// Not perftest's own 18515, where an operator's server may be waiting.
unsigned free_tcp_port() {
  const std::string sockets = tcp_sockets();
  unsigned port = 18600;
  while (port < 18700 && is_taken(sockets, port)) ++port;
  return port;
}

// The client's end, or the server's if that never listened.
Result<Finished> run_pair(Program program, const std::string& bind) {
  const unsigned port = free_tcp_port();
  program.arguments.insert(program.arguments.end(), {"-p", std::to_string(port)});
  Program listener = program;
  if (!bind.empty()) listener.arguments.insert(listener.arguments.end(), {bind, kLoopback});
  std::atomic<int> server_pid = 0;
  listener.on_start = [&](int pid) { server_pid = pid; };
  auto server = std::async(std::launch::async, [&] { return run_program(listener); });
  while (!is_taken(tcp_sockets(), port)) {
    if (server.wait_for(20ms) == std::future_status::ready) return server.get();
  }
  program.arguments.emplace_back(kLoopback);
  auto client = run_program(program);
  // A server that no client reached would wait until its time limit.
  if (server.wait_for(1s) != std::future_status::ready) std::ignore = send_signal(server_pid, "KILL");
  return client;
}

Reading test_port(const Reading& port, const SystemFiles& files, std::chrono::seconds time,
                  const std::string& bind) {
  const auto stopped = [&](Key state, std::string_view why) {
    return unfinished(kRdmaBandwidth, port.id, state, why);
  };
  if (port.text(ib::kDriver) == "efa") return stopped(kNotApplicable, "EFA has no reliable connections");
  const std::string device(port.text(ib::kDevice));
  const std::string number(port.text(ib::kNumber));
  // One queue pair does not fill a fast port. A margin of 0 counts the whole time.
  Program program{.arguments = {kProgram, "-d", device, "-i", number, "-F", "--report_gbits", "-s", "65536",
                                "-q", "4", "-D", std::to_string(time.count()), "-f", "0"},
                  .time_limit = time + kSetUpTime};
  if (port.text(ib::kLinkLayer) == ib::kEthernet) {
    const auto gid = choose_gid(files, device, number);
    if (!gid) return stopped(kNotApplicable, "it has no GID, so RoCE is not set up on it");
    program.arguments.insert(program.arguments.end(), {"-x", std::to_string(*gid)});
  }
  const bool is_near = move_near(files, port.text(ib::kPci));
  const auto finished = run_pair(program, bind);
  if (!finished) return stopped(kNotRun, finished.error().message);
  if (contains(finished->errors, "Completion with error"))
    return stopped(kFaulted, "a write to itself failed");
  const auto speed = finished->succeeded() ? parse_perftest(finished->output) : std::nullopt;
  if (!speed) {
    return stopped(kNotRun,
                   fmt::format("{}: {}", kProgram,
                               finished->succeeded() ? "it printed no result" : finished->complaint()));
  }
  Reading reading = stopped(kDone, "");
  reading.set_number(kSpeed, *speed).set(kChecked, "RDMA writes to itself");
  // Soft-RoCE has no model, and is as fast as the processor happens to be.
  if (is_near && (port.has(ib::kModel) || port.has(ib::kBoard))) {
    reading.set(kPortRate, port.text(ib::kRate));
    reading.set(kGroup, fmt::format("{} {} {} {}", port.text(ib::kModel), port.text(ib::kBoard),
                                    port.text(ib::kLinkLayer), port.text(ib::kRate)));
  }
  return reading;
}

// A job on any GPU may be using any port.
std::string job_on(const Readings& passive) {
  for (const Reading* gpu : passive.all(gpu::kKind)) {
    const std::string use = use_of(*gpu, passive);
    if (!use.empty()) return fmt::format("a job may need it, since GPU {} is in use: {}", gpu->id, use);
  }
  return "";
}

}  // namespace

std::optional<double> parse_perftest(std::string_view output) {
  std::optional<double> best;
  std::size_t column = 0;
  double gigabits = 0;  // in one of the header's units
  for (const auto line : split(output, '\n')) {
    auto words = split_words(line);
    if (!words.empty() && words.front() == "#bytes") {
      std::erase(words, "BW");
      const auto average =
          std::ranges::find_if(words, [](auto word) { return word.starts_with("average["); });
      column = average - words.begin();
      // Its "MB" has always meant MiB.
      gigabits = average == words.end() ? 0 : (contains(*average, "Gb/") ? 1 : 8.0 * (1 << 20) / 1e9);
    } else if (gigabits > 0 && column < words.size() && parse_u64(words.front())) {
      const auto number = parse_double(trim(words[column]));
      if (number >= 0 && number < 1e9) best = std::max(best.value_or(0), *number * gigabits);
    }
  }
  return best;
}

std::optional<std::uint64_t> choose_gid(const SystemFiles& files, std::string_view device,
                                        std::string_view port) {
  const std::string folder = fmt::format("/sys/class/infiniband/{}/ports/{}", device, port);
  std::optional<std::uint64_t> best;
  int best_rank = -1;
  for (const std::string& index : files.list(folder + "/gids")) {
    const std::string gid = files.text(fmt::format("{}/gids/{}", folder, index)).value_or("");
    if (gid.empty() || gid.ends_with("0000:0000:0000:0000")) continue;
    const std::string type = files.text(fmt::format("{}/gid_attrs/types/{}", folder, index)).value_or("");
    const int rank =
        (contains(type, "v2") ? 2 : 0) + (gid.starts_with("0000:0000:0000:0000:0000:ffff:") ? 1 : 0);
    if (rank <= best_rank) continue;
    best_rank = rank;
    best = parse_u64(index);
  }
  return best;
}

std::vector<Reading> test_ports(const SensorSetup& setup, const Readings& passive, std::chrono::seconds each,
                                const std::function<void(std::string_view)>& on_progress) {
  auto ports = ib::ports_of({passive, setup.config, setup.catalog});
  std::erase_if(ports, [](const ib::Port& port) { return !port.works(); });
  if (ports.empty()) return {};
  const SystemFiles files = setup.inputs.files.value_or(SystemFiles());
  const std::string job = job_on(passive);
  const auto help = run_program({.arguments = {kProgram, "--help"}});
  std::vector<Reading> readings;
  for (const ib::Port& port : ports) {
    const std::string& id = port.reading->id;
    if (!help) {
      readings.push_back(unfinished(kRdmaBandwidth, id, kNotApplicable,
                                    help.error().message + "; it comes with the package perftest"));
    } else if (!job.empty()) {
      readings.push_back(unfinished(kRdmaBandwidth, id, kRefused, job));
    } else {
      on_progress("writing through " + id);
      // On a thread of its own, which it moves.
      const auto test = [&] { return test_port(*port.reading, files, each, bind_option(help->output)); };
      readings.push_back(std::async(std::launch::async, test).get());
    }
    readings.back().set(kBackend, kPerftest);
  }
  return readings;
}

}  // namespace backstay::health::active
