#include "logs/job_paths.h"

#include <algorithm>
#include <array>
#include <vector>

#include "logs/path_names.h"
#include "logs/scanner.h"

namespace backstay {
namespace {

// Runs of letters and runs of digits, in lower case.
std::vector<std::string> parts_of(std::string_view name) {
  std::vector<std::string> parts;
  for (Scanner s{name}; !s.rest.empty();) {
    auto part = s.take_while(is_letter);
    if (part.empty()) part = s.take_while(is_digit);
    if (part.empty()) s.take(1);
    if (!part.empty()) parts.push_back(lower(part));
  }
  return parts;
}

std::optional<std::uint32_t> small_number(std::string_view text) {
  const auto number = text.size() <= 9 ? parse_u64(text) : std::nullopt;
  return number ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

// The digits that follow one of these words.
std::string number_after(std::string_view name, std::initializer_list<std::string_view> words) {
  const auto parts = parts_of(name);
  for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
    if (std::ranges::find(words, parts[i]) != words.end() && is_digit(parts[i + 1].front()))
      return parts[i + 1];
  }
  return {};
}

std::string job_in_file_name(std::string_view name) {
  const auto stem = without_extensions(name);
  // An array's tasks are jobs of their own: "slurm-1234_7.out".
  if (stem.starts_with("slurm-") && stem.find_first_not_of("0123456789_", 6) == std::string_view::npos)
    return std::string(stem.substr(6));
  // The pods of an indexed Job are numbered from 0.
  if (auto id = number_after(stem, {"slurm", "job"}); id.size() >= 3 && id.front() != '0') return id;
  const auto last = stem.substr(stem.find_last_of("-_.") + 1);
  const auto parts = parts_of(stem);
  const auto is_of_hosts = [&](std::string_view word) { return !parts.empty() && parts.front() == word; };
  const bool is_output =
      (contains(name, ".out") || contains(name, ".err")) &&
      std::ranges::none_of(std::array{"node", "gpu", "host", "worker", "cn", "nid"}, is_of_hosts);
  return is_output && last.size() >= 5 && small_number(last) ? std::string(last) : "";
}

}  // namespace

JobPath read_job_path(std::string_view path) {
  const auto names = split(path, '/');
  const auto above = [&](std::size_t levels) {
    return levels < names.size() ? names[names.size() - 1 - levels] : "";
  };
  JobPath found{.job = job_in_file_name(above(0))};
  for (std::size_t level = 1; level <= 3 && found.job.empty(); ++level) {
    if (above(level).starts_with("job-") && is_digit(Scanner{above(level)}.peek(4)))
      found.job = above(level).substr(4);
  }
  // An adapter's rank is another thing.
  if (!contains(lower(above(0)), "lora")) found.rank = small_number(number_after(above(0), {"rank"}));
  if (!found.rank && is_generic_name(above(0))) found.rank = small_number(number_after(above(1), {"rank"}));
  if (above(2).starts_with("attempt_")) found.local_rank = small_number(above(1));
  return found;
}

bool is_plainly_a_jobs_name(std::string_view name) {
  constexpr std::string_view kWords[] = {
      "agent",    "attempt",   "crash",     "debug", "deepspeed",  "driver",   "err",     "error",
      "errors",   "eval",      "exception", "exp",   "experiment", "fail",     "failed",  "failure",
      "finetune", "hang",      "job",       "kill",  "launch",     "launcher", "llama",   "loss",
      "megatron", "mpirun",    "nohup",     "oom",   "out",        "output",   "paste",   "pasted",
      "pretrain", "rank",      "restart",   "run",   "sft",        "slurm",    "timeout", "torchrun",
      "trace",    "traceback", "bert",      "gpt",   "qwen",       "resnet",   "vit",     "mistral",
      "mixtral",  "gemma",     "deepseek",  "lora",  "main",       "model",    "vllm",    "trainer",
      "training", "typescript"};
  const auto parts = parts_of(name);
  const bool has_job_word = std::ranges::any_of(
      parts, [&](const auto& part) { return std::ranges::find(kWords, part) != std::end(kWords); });
  // As against the "nid001000" of a Cray.
  const auto last = name.substr(name.find_last_of("-_.") + 1);
  const bool has_job_id = last.size() >= 6 && small_number(last) && !last.starts_with('0');
  // Sites number their hosts by this word too: "train-001".
  const bool is_a_run = parts.size() > 1 && parts.front() == "train" && is_letter(parts[1].front());
  return has_job_word || has_job_id || is_a_run;
}

}  // namespace backstay
