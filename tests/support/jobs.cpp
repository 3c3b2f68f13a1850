#include "support/jobs.h"

namespace backstay {

std::string step_line(std::string_view time, int step) {
  return fmt::format("2026-03-03 {} step={} loss=2.5\n", time, step);
}

std::string timeout_line(int rank, std::string_view time, int seq) {
  return fmt::format(
      "[rank{0}]:[E303 {1}.123456789 ProcessGroupNCCL.cpp:632] [Rank {0}] Watchdog caught collective "
      "operation timeout: "
      "WorkNCCL(SeqNum={2}, OpType=ALLREDUCE, NumelIn=8, NumelOut=8, Timeout(ms)=600000) ran for 600001 "
      "milliseconds before timing out.\n",
      rank, time, seq);
}

std::string traceback(int rank, std::string_view exception) {
  return fmt::format(
      "[rank{0}]: Traceback (most recent call last):\n[rank{0}]:   File \"/srv/fit.py\", line 9, in "
      "step\n[rank{0}]:     go()\n[rank{0}]: {1}\n",
      rank, exception);
}

std::string roll_call(int hosts, int ranks_per_host) {
  std::string text;
  for (int rank = 0; rank < hosts * ranks_per_host; ++rank) {
    const int host = rank / ranks_per_host;
    const int device = rank % ranks_per_host;
    const std::string prefix = fmt::format("n{}:{}:9 [{}] NCCL INFO", host, 1000 + rank, device);
    text += fmt::format("{} Bootstrap : Using eth0:10.0.{}.{}<0>\n", prefix, host / 256, host % 256);
    text += fmt::format(
        "{0} ncclCommInitRank comm 0x55 rank {1} nranks {2} cudaDev {3} nvmlDev {3} busId {4}a000 commId 0x1 "
        "- Init COMPLETE\n",
        prefix, rank, hosts * ranks_per_host, device, device + 1);
  }
  return text;
}

std::string launcher_summary(std::string_view time, std::string_view host, int rank, int local_rank,
                             int code) {
  return fmt::format(
      "E0303 {0}.641000 900 torch/distributed/elastic/multiprocessing/api.py:869] failed (exitcode: {4}) "
      "local_rank: {3} (pid: {5}) of binary: /usr/bin/python3\n"
      "Root Cause (first observed failure):\n[0]:\n  time      : 2026-03-03_{0}\n  host      : {1}\n  rank   "
      "   : {2} (local_rank: {3})\n"
      "  exitcode  : {4} (pid: {5})\n  error_file: <N/A>\n  traceback : To enable traceback see the manual\n",
      time, host, rank, local_rank, code, 1000 + rank);
}

std::vector<Json> incidents_of(const std::map<std::string, std::string>& files) {
  const Scratch scratch;
  for (const auto& [name, text] : files) scratch.write("logs/" + name, text);
  return backstay({"diagnose", scratch.path("logs"), "--json"}).json()["incidents"].items;
}

std::string verdict_of(const std::map<std::string, std::string>& files) {
  const auto incidents = incidents_of(files);
  if (incidents.empty()) return "none";
  const auto shown = [&](const char* key) {
    return incidents.front().has(key) ? incidents.front()[key].text : "-";
  };
  return fmt::format("{} {} {}", shown("category"), shown("host"), shown("rank"));
}

}  // namespace backstay
