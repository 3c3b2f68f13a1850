#include "cluster/slurm_output.h"

#include <algorithm>

#include "base/text.h"
#include "logs/scanner.h"
#include "os/owned_files.h"

namespace backstay {
namespace {

using Words = std::vector<std::string>;

// As a shell would split it, but for expansions.
Words words_of(std::string_view line) {
  Words words(1);
  char quote = 0;
  for (const char c : line) {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && is_space(c)) {
      if (!words.back().empty()) words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

void add_output_options(const Words& words, Words& names) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (const std::string_view option : {"--output", "--error", "-o", "-e"}) {
      Scanner s{words[i]};
      if (!s.skip(option)) continue;
      if (s.rest.empty() && i + 1 < words.size()) names.push_back(words[i + 1]);
      if (!s.rest.empty() && (option.size() == 2 || s.skip('='))) names.emplace_back(s.rest);
    }
  }
}

// The fields of sbatch's "filename pattern".
std::string field_of(char letter, std::size_t width, const SlurmRun& run) {
  const auto padded = [&](std::string_view number) { return fmt::format("{:0>{}}", number, width); };
  const auto joint = run.id.find('_');
  if (letter == 'j') return padded(run.raw_id);
  if (letter == 'J') return padded(run.raw_id) + "*";
  if (letter == 'A') return padded(joint != std::string::npos ? run.id.substr(0, joint) : run.raw_id);
  if (letter == 'a' && joint != std::string::npos) return padded(run.id.substr(joint + 1));
  if (letter == 'x') return as_pattern(run.name);
  if (letter == 'u') return as_pattern(run.user);
  return letter == '%' ? "%" : "*";
}

std::string variable_of(Scanner& s, const SlurmRun& run) {
  const bool braced = s.skip('{');
  const auto name = s.take_while([](char c) { return is_alnum(c) || c == '_'; });
  if (braced) s.take(s.rest.find('}') + 1);
  if (name == "SLURM_JOB_ID" || name == "SLURM_JOBID") return run.raw_id;
  if (name == "SLURM_JOB_NAME") return as_pattern(run.name);
  if (name == "SLURM_SUBMIT_DIR" || name == "PWD") return as_pattern(run.work_folder);
  return name == "USER" ? as_pattern(run.user) : "*";
}

std::string pattern_of(std::string_view name, const SlurmRun& run) {
  std::string pattern;
  for (Scanner s{name}; !s.rest.empty();) {
    if (s.skip('%')) {
      const auto width = std::min<std::size_t>(parse_u64(s.take_while(is_digit)).value_or(0), 10);
      pattern += field_of(s.peek(), width, run);
      s.take(1);
    } else {
      pattern += s.skip('$') ? variable_of(s, run) : as_pattern(s.take(1));
    }
  }
  return pattern;
}

void add_pattern(std::string pattern, const SlurmRun& run, Words& patterns) {
  // With nothing fixed in its last part, it would match files that are not the job's.
  if (pattern.find_first_not_of('*', pattern.rfind('/') + 1) == std::string::npos) return;
  if (!pattern.starts_with('/') && run.work_folder.empty()) return;
  if (!pattern.starts_with('/')) pattern.insert(0, as_pattern(run.work_folder) + "/");
  if (std::ranges::find(patterns, pattern) == patterns.end()) patterns.push_back(std::move(pattern));
}

// The words from srun to its program, whose own --output is another matter.
Words srun_options(const Words& words) {
  Words options;
  auto word = std::ranges::find(words, "srun");
  if (word == words.end()) return options;
  for (++word; word != words.end(); ++word) {
    const bool may_be_value =
        !options.empty() && options.back().starts_with('-') && !contains(options.back(), "=");
    if (!word->starts_with('-') && !may_be_value) break;
    options.push_back(*word);
  }
  return options;
}

std::string without_continuations(std::string_view script) {
  std::string text;
  for (const auto line : split(script, '\n')) {
    text += line;
    if (line.ends_with('\\')) text.back() = ' ';
    if (!line.ends_with('\\')) text += '\n';
  }
  return text;
}

}  // namespace

std::vector<std::string> output_patterns(const SlurmRun& run, std::string_view script) {
  Words names = run.outputs;
  add_output_options(words_of(run.submit_line.substr(0, run.submit_line.find(" --wrap"))), names);
  const std::string text = without_continuations(script);
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("#SBATCH")) add_output_options(words_of(line), names);
    if (!trim(line).starts_with('#')) add_output_options(srun_options(words_of(line)), names);
  }
  names.emplace_back(contains(run.id, "_") ? "slurm-%A_%a.out" : "slurm-%j.out");
  Words patterns;
  for (const std::string& name : names) add_pattern(pattern_of(name, run), run, patterns);
  return patterns;
}

std::vector<std::string> guessed_output_patterns(const SlurmRun& run) {
  const std::string id = contains(run.id, "_") ? run.id : run.raw_id;
  Words patterns;
  for (const auto* start : {"", "*[!0-9]", "*/", "*/*[!0-9]"}) {
    for (const auto* end : {"", "[!0-9]*"}) {
      for (const auto* extension : {".out", ".err", ".log"})
        add_pattern(fmt::format("{}{}{}{}", start, id, end, extension), run, patterns);
    }
  }
  return patterns;
}

std::vector<std::string> dump_patterns(const SlurmRun& run, std::string_view script,
                                       const std::string& home) {
  Words patterns;
  for (const auto line : split(script, '\n')) {
    for (const std::string& word : words_of(line)) {
      Scanner s{word};
      if (s.skip("TORCH_FR_DUMP_TEMP_FILE=") || s.skip("TORCH_NCCL_DEBUG_INFO_TEMP_FILE="))
        add_pattern(pattern_of(s.rest, run) + "[0-9]*", run, patterns);
    }
  }
  for (const std::string& folder : Words{"", "*/", as_pattern(home) + "/.cache/torch/"})
    add_pattern(folder + "*trace_rank_[0-9]*", run, patterns);
  return patterns;
}

std::vector<std::string> script_paths(const SlurmRun& run) {
  Words paths;
  for (const std::string& word : words_of(run.command + " " + run.submit_line)) {
    if (!word.empty() && !word.starts_with('-'))
      paths.push_back(word.starts_with('/') ? word : run.work_folder + "/" + word);
  }
  return paths;
}

}  // namespace backstay
