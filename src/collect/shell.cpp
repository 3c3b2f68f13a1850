#include "collect/shell.h"

#include <algorithm>
#include <random>

#include "collect/transcript.h"
#include "os/process.h"

namespace backstay {
namespace {

constexpr std::uint64_t kMaxHostBytes = 1 << 30;
// A login can be this slow on a host that is only busy.
constexpr Duration kSlowLogin = std::chrono::seconds(20);

// No log can hold it by chance or by design.
std::string new_mark() {
  std::random_device random;
  return fmt::format("backstay-{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string_view outcome_of(const Finished& ssh, const Program& program, std::string_view destination) {
  const SshFailure failure = judge_ssh_failure(ssh.errors, destination);
  if (failure == SshFailure::kRefused) return kRefused;
  if (failure == SshFailure::kNoAnswer) return kUnreachable;
  if (ssh.end == Finished::End::kTimedOut)
    return *program.first_output_limit >= std::min(kSlowLogin, program.time_limit) ? kUnreachable : kUntested;
  // Any other status is that of a login that would not start a shell.
  return ssh.end == Finished::End::kExited && ssh.status != 255 ? kRefused : kUntested;
}

}  // namespace

HostNote collect_by_shell(const ShellRequest& request, Bundle& bundle) {
  const bool is_local = request.destination.empty();
  const std::string mark = new_mark();
  Transcript transcript(request.probes, mark, bundle, request.folder);
  const Program program{.arguments = is_local ? std::vector<std::string>{"/bin/sh", "-s"}
                                              : ssh_shell(request.destination, request.ssh),
                        .input = probe_script(request.probes, request.options, mark),
                        .time_limit = request.time_limit,
                        .first_output_limit = 2 * request.ssh.connect_limit,
                        .output_limit_bytes = kMaxHostBytes,
                        .on_output = [&](std::string_view bytes) { return transcript.take(bytes); }};
  const auto finished = run_program(program);
  const std::string why = finished ? finished->complaint() : finished.error().message;
  HostNote note;
  if (transcript.started()) {
    note.reach(is_local ? "local" : "ssh", kOk);
  } else {
    note.reach(is_local ? "local" : "ssh",
               finished && !is_local ? outcome_of(*finished, program, request.destination) : kUntested, why);
  }
  std::ranges::move(transcript.finish(why).entries, std::back_inserter(note.entries));
  return note;
}

}  // namespace backstay
