#include "logs/tracebacks.h"

#include <algorithm>

namespace backstay {
namespace {

constexpr std::size_t kMaxOpen = 200'000;
constexpr std::size_t kMaxPlaceBytes = 300;

// "OutOfMemoryError" for "torch.OutOfMemoryError: ...", or empty.
std::string_view class_name(std::string_view message) {
  Scanner s{message};
  const auto path = s.take_while([](char c) { return is_alnum(c) || c == '_' || c == '.'; });
  if (!s.rest.empty() && !s.skip(':') && !s.skip('(')) return {};
  const auto name = path.substr(path.rfind('.') + 1);
  const bool is_camel_case = !name.empty() && is_upper(name[0]) && !std::ranges::all_of(name, is_upper);
  return is_camel_case && !name.ends_with("Warning") ? name : std::string_view();
}

bool is_plainly_an_exception(std::string_view name) {
  return (name.ends_with("Error") && name != "Error") || name.ends_with("Exception");
}

// An error in wording that no rule knows must not make a victim the culprit.
bool is_about_communication(std::string_view message) {
  constexpr std::string_view kSigns[] = {"torch.distributed.Dist",
                                         "Rendezvous",
                                         "NCCL",
                                         "nccl",
                                         "gloo",
                                         "Gloo",
                                         "TCPStore",
                                         "BrokenPipe",
                                         "Broken pipe",
                                         "ConnectionReset",
                                         "ConnectionRefused",
                                         "ConnectionAborted",
                                         "by peer",
                                         "Socket Timeout",
                                         "ray.exceptions"};
  return std::ranges::any_of(kSigns, [&](auto sign) { return contains(message, sign); });
}

bool announces_a_harmless_one(std::string_view message) {
  return message.starts_with("Exception ignored") || message.starts_with("--- Logging error ---") ||
         message.starts_with("Error in atexit");
}

}  // namespace

Tracebacks::Verdict Tracebacks::read(const JobLine& line) {
  const auto key = std::tuple(line.job.task, line.job.rank, line.job.local_rank, line.job.pid);
  const auto text = trim(line.message);
  const bool is_place = text.starts_with("File \"");
  if (is_place || announces_a_harmless_one(text)) {
    if (open_.size() >= kMaxOpen) open_.clear();
    // An error in clearing up after a worker ends nothing.
    open_[key].is_harmless |=
        !is_place || text.ends_with(" in _run_finalizers") || text.ends_with(" in __del__");
  }
  const auto found = open_.find(key);
  if (found != open_.end()) {
    Open& open = found->second;
    // The last place in the job's own code says more than one deep in a library.
    const bool is_own = is_place && !contains(text, "-packages/") && !contains(text, "/lib/python");
    if (is_place && (is_own || !open.in_own_code)) {
      open.place = text.substr(0, kMaxPlaceBytes);
      open.in_own_code = is_own;
    }
    const bool is_source = open.after_frame && line.message.starts_with("    ");
    if (is_place || is_source) {
      open.after_frame = true;
      return {.is_frame = true};
    }
  }
  const bool after_frame = found != open_.end() && std::exchange(found->second.after_frame, false);
  const auto name = class_name(text);
  const bool is_exception =
      is_plainly_an_exception(name) || (after_frame && !name.empty()) || text.starts_with("what():");
  if (!is_exception) return {};
  Open open = found != open_.end() ? std::move(open_.extract(found).mapped()) : Open();
  if (open.is_harmless || line.is_routine) return {.is_frame = true};
  return {.otherwise = is_about_communication(text) ? "job.comm.error" : "job.exception",
          .place = std::move(open.place)};
}

}  // namespace backstay
