#include "logs/job_prefix.h"

#include <algorithm>
#include <array>

#include "base/hosts.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::size_t kMaxPrefixes = 12;
constexpr std::uint32_t kMaxLocalRank = 256;

bool is_name_char(char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; }

bool scan_id(Scanner& s, std::optional<std::uint32_t>& id) {
  std::uint32_t value = 0;
  if (!s.number(value, 1, 9)) return false;
  id = value;
  return true;
}

// The outermost stamp stands, unless it says less.
void set_stamp(JobLine& line, Stamp stamp) {
  if (stamp.clock > line.stamp.clock) line.stamp = stamp;
}

// Each scan_ function below may leave both arguments changed when it fails.

// " 3: " from srun --label.
bool scan_task(Scanner& s, JobLine& line) {
  s.skip_spaces();
  // Only a container's runtime stands outside srun.
  const bool is_outermost =
      line.job == JobContext() &&
      (line.stamp.clock == Clock::kExact || (line.stamp.clock == Clock::kNone && !line.is_marked));
  if (!is_outermost || !scan_id(s, line.job.task) || !s.skip(':')) return false;
  return s.skip(' ') || s.rest.empty();
}

// "[rank3]:", which a space follows on a traceback's lines.
bool scan_rank(Scanner& s, JobLine& line) {
  if (!(s.skip("[rank") && scan_id(s, line.job.rank) && s.skip("]:"))) return false;
  s.skip(' ');
  return line.is_marked = true;
}

// "[default3]:" from torchrun --tee, or "[n1:3]:" where the role is the host's name.
bool scan_role(Scanner& s, JobLine& line) {
  if (!s.skip('[') || !is_letter(s.peek())) return false;
  const auto role = s.take_while(is_name_char);
  if (s.skip(':')) {
    line.printer = role;
    if (!scan_id(s, line.job.local_rank)) return false;
  } else {
    Scanner digits{role.substr(role.find_last_not_of("0123456789") + 1)};
    if (!scan_id(digits, line.job.local_rank)) return false;
  }
  // Programs also name a place in their source so: "[sweep.c:14]:".
  const bool is_source = contains(role, ".") && role.size() - role.rfind('.') <= 4 &&
                         (contains(role, ".c") || role.ends_with(".py") || role.ends_with(".h"));
  return line.is_marked = s.skip("]:") && line.job.local_rank < kMaxLocalRank && !is_source;
}

// "[1,12]<stderr>:" from mpirun --tag-output; Open MPI 5 has a name in place of the first number.
bool scan_mpi_tag(Scanner& s, JobLine& line) {
  if (!s.skip('[') || s.take_while([](char c) { return is_name_char(c) || c == '@'; }).empty()) return false;
  if (!(s.skip(',') && scan_id(s, line.job.rank) && s.skip("]<std"))) return false;
  s.take_while(is_letter);
  return line.is_marked = s.skip(">:");
}

// "(RayTrainWorker pid=4009, ip=10.0.0.7) "
bool scan_ray_actor(Scanner& s, JobLine& line) {
  const auto end = s.rest.substr(0, 160).find(") ");
  const auto pid = s.rest.substr(0, end == kNone ? 0 : end).find("pid=");
  if (!s.rest.starts_with('(') || pid == kNone) return false;
  Scanner inner{s.take(end + 2).substr(pid + 4)};
  if (!scan_id(inner, line.job.pid)) return false;
  if (inner.skip(", ip=")) line.address = inner.take_while(is_name_char);
  return line.is_marked = true;
}

// "[pod/NAME/CONTAINER] " from kubectl logs --prefix.
bool scan_pod(Scanner& s, JobLine& line) {
  if (!s.skip("[pod/")) return false;
  line.printer = s.take_while(is_name_char);
  s.skip('/');
  s.take_while(is_name_char);
  return line.is_marked = s.skip(']') && (s.skip(' ') || s.rest.empty());
}

// A date and time, bare or in brackets. The container runtime's own files add a stream and a flag.
bool scan_date(Scanner& s, JobLine& line) {
  const bool of_container = has_container_stamp(s.rest);
  const bool bracketed = s.skip('[') || s.skip(" [");  // Megatron starts with a space
  const auto stamp = scan_iso_stamp(s);
  if (!stamp || (bracketed && !s.skip(']'))) return false;
  set_stamp(line, *stamp);
  s.skip(' ');
  const bool of_runtime =
      s.skip("stdout F ") || s.skip("stderr F ") || s.skip("stdout P ") || s.skip("stderr P ");
  line.is_marked |= of_container || of_runtime;
  return true;
}

// "1014 09:31:36.44". The month is not padded, and in C++ lines the fraction does not follow the seconds.
bool scan_glog_stamp(Scanner& s, JobLine& line) {
  int date = 0;
  Civil civil{.year = kPlaceholderYear};
  if (!(s.number(date, 3, 4) && s.skip(' ') && scan_time_of_day(s, civil))) return false;
  civil.month = date / 100;
  civil.day = date % 100;
  civil.microsecond = 0;
  const auto time = to_time(civil);
  if (time) set_stamp(line, {*time, Clock::kNoYear});
  return time.has_value();
}

// "[E1014 09:31:36.440 ProcessGroupNCCL.cpp:632] ", "[E ProcessGroupNCCL.cpp:828] " and, from Python,
// "E1014 09:31:40.641000 51944 torch/distributed/run.py:869] ".
bool scan_glog(Scanner& s, JobLine& line) {
  const bool from_cpp = s.skip('[');
  const char level = s.peek();
  if (!(s.skip('E') || s.skip('W') || s.skip('I') || s.skip('F'))) return false;
  if (!(from_cpp && s.peek() == ' ') && !scan_glog_stamp(s, line)) return false;
  s.skip_spaces();
  if (!from_cpp && !s.take_while(is_digit).empty()) s.skip_spaces();
  const auto place = s.take_while([](char c) { return c != ' ' && c != ']'; });
  if (!contains(place, ":") || !s.skip(']')) return false;
  s.skip(' ');
  line.is_routine = level == 'W' || level == 'I';
  // Kubernetes' daemons log in this form too.
  return line.is_marked = line.is_marked || !contains(place, ".go:");
}

// "ERROR 12-29 07:45:20 worker.py:236] " from vLLM, later with the place in brackets.
bool scan_vllm(Scanner& s, JobLine& line) {
  const auto level = s.take_while(is_upper);
  Civil civil{.year = kPlaceholderYear};
  if (!(level.size() >= 4 && s.skip(' ') && s.number(civil.month, 2, 2) && s.skip('-') &&
        s.number(civil.day, 2, 2) && s.skip(' ') && scan_time_of_day(s, civil) && s.skip(' ')))
    return false;
  const auto time = to_time(civil);
  if (!time || !s.word().ends_with(']')) return false;
  s.skip(' ');
  set_stamp(line, {*time, Clock::kNoYear});
  line.is_routine = level != "ERROR" && level != "CRITICAL";
  return line.is_marked = true;
}

// "n1:38114:38211 [1] ", which NCCL puts before its own place and level.
bool scan_nccl(Scanner& s, JobLine& line) {
  std::optional<std::uint32_t> ignored;
  line.printer = s.take_while(is_name_char);
  if (!(s.skip(':') && scan_id(s, line.job.pid) && s.skip(':') && scan_id(s, ignored) && s.skip(" [")))
    return false;
  s.skip('-');
  return line.is_marked = scan_id(s, ignored) && s.skip("] ") && is_host_name(line.printer);
}

using Scan = bool (*)(Scanner&, JobLine&);
constexpr std::array<Scan, 10> kPrefixes{scan_vllm, scan_rank, scan_glog,      scan_date, scan_task,
                                         scan_role, scan_nccl, scan_ray_actor, scan_pod,  scan_mpi_tag};

bool peel_one(JobLine& line) {
  for (const Scan scan : kPrefixes) {
    Scanner s{line.message};
    JobLine tried = line;
    if (!scan(s, tried)) continue;
    line = std::move(tried);
    line.message = s.rest;
    return true;
  }
  return false;
}

// Scripts often start their own lines with "rank 3" or "[rank 3]". PyTorch's "[Rank 3]" counts within a
// group.
std::optional<std::uint32_t> rank_in_own_words(std::string_view message) {
  Scanner s{message};
  if (s.rest.starts_with("[Rank ")) return std::nullopt;
  s.skip('[');
  if (!equal_ignoring_case(s.take(4), "rank")) return std::nullopt;
  s.take_while([](char c) { return c == ' ' || c == '=' || c == ':'; });
  std::optional<std::uint32_t> rank;
  return scan_id(s, rank) && !is_letter(s.peek()) ? rank : std::nullopt;
}

// "*** JOB 7 ON n1 CANCELLED AT 2026-03-03T10:00:00 DUE TO TIME LIMIT ***"
void read_slurm_stamp(JobLine& line) {
  Scanner s{line.message.substr(std::min(line.message.find(" AT "), line.message.size()))};
  if (!s.skip(" AT ")) return;
  if (const auto stamp = scan_iso_stamp(s)) set_stamp(line, *stamp);
}

// "backstay: incident 1 at 2026-03-03 10:00:00 [host n1]: "
void read_incident_stamp(JobLine& line) {
  Scanner s{line.message};
  if (!s.skip("backstay: incident ") || s.take_while(is_digit).empty() || !s.skip(" at ")) return;
  Scanner own{s.rest.substr(0, std::string_view("2026-03-03 10:00:00").size())};
  if (const auto stamp = scan_iso_stamp(own)) set_stamp(line, *stamp);
}

bool starts_like_a_job(std::string_view message) {
  constexpr std::string_view kStarts[] = {"Traceback (most recent call last)",
                                          "srun: ",
                                          "slurmstepd",
                                          "torch.",
                                          "ERROR:torch.",
                                          "WARNING:torch.",
                                          "INFO:torch.",
                                          "RuntimeError: ",
                                          "Root Cause (first observed",
                                          "[Gloo] ",
                                          "backstay: incident ",
                                          "SLURM_JOB",
                                          "Exception ignored ",
                                          "terminate called "};
  return std::ranges::any_of(kStarts, [&](auto start) { return message.starts_with(start); });
}

// The start of the word before "n1:38114:38211 [1] ... NCCL WARN".
std::size_t find_nccl_prefix(std::string_view message) {
  const auto level = std::min(message.find(" NCCL WARN "), message.find(" NCCL INFO "));
  const auto device = level == kNone ? kNone : message.rfind(" [", level);
  if (device == kNone) return kNone;
  std::size_t start = device;
  while (start > 0 && (is_name_char(message[start - 1]) || message[start - 1] == ':')) --start;
  return start;
}

}  // namespace

JobLine peel_prefixes(std::string_view text) {
  JobLine line{.message = text};
  for (std::size_t i = 0; i < kMaxPrefixes && peel_one(line); ++i) continue;
  line.is_marked |= starts_like_a_job(line.message);
  if (!line.job.rank) line.job.rank = rank_in_own_words(line.message);
  read_incident_stamp(line);
  if (line.message.ends_with("***")) read_slurm_stamp(line);
  return line;
}

std::size_t find_glued_line(std::string_view message) {
  const auto starts_line = [&](std::size_t at) {
    JobLine line{.message = message.substr(at)};
    return peel_one(line) ? line.is_marked : starts_like_a_job(line.message);
  };
  const auto nccl = find_nccl_prefix(message);
  const std::size_t end = nccl != kNone && nccl > 0 && starts_line(nccl) ? nccl : message.size();
  for (std::size_t at = 1; at < end; ++at) {
    const bool is_tag = message[at] == '[' &&
                        (message.substr(at).starts_with("[rank") || message.substr(at).starts_with("[E"));
    // A progress bar ends in a bracket.
    const bool follows_bar = message[at - 1] == ']' && message[at] != ' ' && message[at] != ':';
    if ((is_tag || follows_bar) && starts_line(at)) return at;
  }
  return end < message.size() ? end : kNone;
}

}  // namespace backstay
