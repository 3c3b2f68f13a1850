#include "probe/nccl_tests.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/words.h"
#include "logs/gathered.h"
#include "logs/job_prefix.h"
#include "probe/nccl_tests_json.h"

namespace backstay::fleet {
namespace {

using Words = std::vector<std::string_view>;

constexpr auto kNowhere = std::string_view::npos;
constexpr std::size_t kMostLineBytes = 2048;
constexpr std::size_t kMostErrors = 8;
constexpr std::size_t kMostRuns = 100'000;

std::string_view word_after(const Words& words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return words.end() - found > 1 ? *(found + 1) : std::string_view();
}

bool is_figure(std::string_view word) { return word == "N/A" || parse_double(word).has_value(); }

// mpirun --tag-output marks each write, and a row takes three.
std::string without_inner_tags(std::string_view text) {
  constexpr std::string_view kTagEnd = "]<stdout>:";
  std::string rest(text);
  for (auto end = rest.find(kTagEnd); end != kNowhere; end = rest.find(kTagEnd)) {
    const auto start = std::min(rest.rfind('[', end), end);
    rest.erase(start, end + kTagEnd.size() - start);
  }
  return rest;
}

// The parts of a run, in the order in which they are printed. To go back is to begin another run.
enum class Part : std::uint8_t { kVersion, kProgram, kSettings, kDevices, kHeader, kRows, kBounds, kAverage };

// The lines of one writer.
struct Stream {
  std::size_t run = 0;
  Part part = Part::kVersion;
  std::size_t timing_columns = 4;
  bool counts_wrong = true;                // old releases print the largest difference instead
  std::optional<std::uint64_t> open_size;  // of a row that NCCL's log has broken off
  std::vector<std::string> open_figures;
};

class NcclReader {
 public:
  explicit NcclReader(std::string_view name) : name_(name) {}

  void add(std::string_view text) {
    ++line_;
    text = trim_right(text.substr(0, kMostLineBytes));
    const auto gathered = split_prefix(text);
    const JobLine line = peel_prefixes(gathered ? gathered->rest : text);
    writer_ = fmt::format("{}/{}/{}/{}", gathered ? gathered->host : "", line.printer,
                          line.job.task.value_or(0), line.job.rank.value_or(0));
    const std::string message = without_inner_tags(line.message);
    note_error(message, gathered ? gathered->host : line.printer);
    note_names(message);
    const Words words = split_words(before_log(message));
    if (words.empty() || runs_.size() >= kMostRuns) return;
    words.front() == "#" ? read_comment(words) : read_row(words);
  }

  std::vector<NcclRun> take() {
    if (!early_errors_.empty()) begin_run();
    return std::move(runs_);
  }

 private:
  void begin_run() {
    runs_.push_back({.source = fmt::format("{}:{}", name_, line_),
                     .collective = std::exchange(next_collective_, ""),
                     .version = version_,
                     .errors = std::exchange(early_errors_, {})});
    streams_[writer_] = {.run = runs_.size() - 1};
  }

  NcclRun& enter(Part part) {
    const auto stream = streams_.find(writer_);
    if (stream == streams_.end() || stream->second.part > part ||
        (stream->second.part == part && part != Part::kRows))
      begin_run();
    streams_[writer_].part = part;
    return runs_[streams_[writer_].run];
  }

  // The writer's own, or else the latest, since the other ranks of a run print only their troubles.
  NcclRun* current() {
    if (const auto stream = streams_.find(writer_); stream != streams_.end())
      return &runs_[stream->second.run];
    return runs_.empty() ? nullptr : &runs_.back();
  }

  // A warning alone is none: NCCL warns of much that it gets past.
  void note_error(std::string_view message, std::string_view printer) {
    constexpr std::array kStarts{"Test NCCL failure", "Test CUDA failure", "Test timeout",
                                 "NET/IB : Got completion", "NET/IB: Got completion"};
    auto at = kNowhere;
    for (const char* start : kStarts) at = std::min(at, message.find(start));
    if (at == kNowhere) return;
    if (const Words before = split_words(message.substr(0, at));
        !before.empty() && before.back().ends_with(':'))
      printer = before.back().substr(0, before.back().size() - 1);
    NcclRun* run = current();
    // After a footer, it is the next run that fails before it has printed anything.
    auto& errors = run != nullptr && !run->complete ? run->errors : early_errors_;
    if (errors.size() < kMostErrors)
      errors.push_back(
          {std::string(is_host_name(printer) ? printer : ""), printable(message.substr(at, 300))});
  }

  // NCCL's banner, and a command line that a script echoed.
  void note_names(std::string_view message) {
    constexpr std::string_view kBanner = "NCCL version ";
    if (const auto at = message.find(kBanner); at != kNowhere) {
      const auto rest = message.substr(at + kBanner.size());
      version_ = rest.substr(0, rest.find_first_not_of("0123456789."));
      if (NcclRun* run = current(); run != nullptr && !run->complete) run->version = version_;
    }
    if (!contains(message, "_perf ") || contains(message, "Collective test")) return;
    for (const auto word : split_words(message)) {
      if (word.ends_with("_perf")) next_collective_ = nccl_collective_in(word);
    }
  }

  // NCCL's log starts with the host's name, which may touch the figure before it.
  std::string_view before_log(std::string_view message) {
    const auto level = std::min(message.find("NCCL INFO"), message.find("NCCL WARN"));
    if (level == kNowhere) return message.substr(0, message.find("NCCL version"));
    const auto device = message.rfind(" [", level);  // of "n1:38114:38211 [1] "
    if (device == kNowhere || device == 0) return {};
    const auto start = message.rfind(' ', device - 1) + 1;
    const auto word = message.substr(start, message.find(':', start) - start);
    const NcclRun* run = current();
    if (run == nullptr || run->ranks.empty()) return message.substr(0, start);
    const std::string_view host = run->ranks.front().host;
    return message.substr(0, start + (word.ends_with(host) ? word.size() - host.size() : 0));
  }

  void read_comment(const Words& words) {
    const auto starts = [&](std::string_view first, std::string_view second = {}) {
      return words.size() > 2 && words[1] == first && (second.empty() || words[2] == second);
    };
    if (starts("nccl-tests", "version")) {
      enter(Part::kVersion).version = nccl_version_of(words.back().substr(words.back().find('=') + 1));
    } else if (starts("Collective", "test") && !word_after(words, "starting:").empty()) {
      enter(Part::kProgram).collective = nccl_collective_in(words.back());
    } else if (starts("nThread")) {
      enter(Part::kSettings);
    } else if (starts("Using", "devices")) {
      enter(Part::kDevices);
    } else if (starts("Rank")) {
      read_rank(words);
    } else if (starts("size", "count")) {
      read_header(words);
    } else if (starts("Out", "of") && parse_u64(word_after(words, ":"))) {
      const auto count = parse_u64(word_after(words, ":")).value_or(0);
      enter(Part::kBounds).out_of_bounds = std::max<std::uint64_t>(count, words.back() == "FAILED" ? 1 : 0);
    } else if (starts("Avg", "bus")) {
      read_average(words);
    }
  }

  void read_rank(const Words& words) {
    const auto rank = parse_u64(words[2]);
    const auto host = word_after(words, "on");
    if (!rank || !is_host_name(host)) return;
    const auto stream = streams_.find(writer_);
    NcclRun& run = stream != streams_.end() && stream->second.part == Part::kDevices
                       ? runs_[stream->second.run]
                       : enter(Part::kDevices);
    const auto address = std::ranges::find_if(words, [](auto word) { return word.ends_with(']'); });
    const std::vector<std::string> model(address == words.end() ? address : address + 1, words.end());
    run.ranks.push_back({*rank, std::string(host), parse_u64(word_after(words, "device")).value_or(0),
                         printable(join(model, " "))});
  }

  void read_header(const Words& words) {
    enter(Part::kHeader);
    Stream& stream = streams_[writer_];
    const auto first = std::ranges::find(words, "algbw");
    const auto second = first == words.end() ? first : std::find(first + 1, words.end(), "algbw");
    if (second != words.end()) stream.timing_columns = std::max<std::size_t>(second - first, 4);
    stream.counts_wrong = std::ranges::find(words, "error") == words.end();
  }

  void read_average(const Words& words) {
    const auto average = parse_double(word_after(words, ":"));
    const auto stream = streams_.find(writer_);
    const bool had_bounds = stream != streams_.end() && stream->second.part == Part::kBounds;
    if (!average && !had_bounds) return;
    NcclRun& run = enter(Part::kAverage);
    if (average) run.average_bus_bytes_s = *average * 1e9;
    run.below_minimum = words.back() == "FAILED";
    run.complete = had_bounds;
  }

  // Which columns come before the timings varies, and one may be blank; so they are counted from the end.
  void read_row(const Words& words) {
    const auto found = streams_.find(writer_);
    if (found == streams_.end() || found->second.part < Part::kHeader || found->second.part > Part::kRows)
      return;
    Stream& stream = found->second;
    const bool begins = words.size() >= 2 && parse_u64(words[0]) && parse_u64(words[1]) &&
                        (words.size() == 2 || !is_figure(words[2]));
    if (begins) {
      stream.open_size = parse_u64(words[0]);
      stream.open_figures.clear();
    }
    if (!stream.open_size || !is_figure(words.front())) return;
    for (const auto word : std::span(words).subspan(begins ? 2 : 0)) {
      if (is_figure(word)) stream.open_figures.emplace_back(word);
    }
    if (stream.open_figures.size() >= 2 * stream.timing_columns) close_row(stream);
  }

  void close_row(Stream& stream) {
    NcclRun& run = enter(Part::kRows);
    const auto timing = [&](std::size_t from_end) {
      const auto figures = std::span(stream.open_figures).last(from_end * stream.timing_columns);
      run.checked = run.checked || figures[3] != "N/A";
      return nccl_timing_of(figures[0], figures[1], figures[2],
                            stream.counts_wrong ? std::string_view(figures[3]) : "");
    };
    const NcclRow row{std::exchange(stream.open_size, std::nullopt).value_or(0), timing(2), timing(1)};
    if (row.out_of_place || row.in_place) run.rows.push_back(row);
  }

  std::string name_;
  std::size_t line_ = 0;
  std::string writer_;  // of the line at hand
  std::map<std::string, Stream> streams_;
  std::vector<NcclRun> runs_;
  std::vector<NcclError> early_errors_;
  std::string next_collective_;
  std::string version_;
};

// What is pasted from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "\u00a0", " "), "\r\n", "\n"), "\r", "\n");
}

std::vector<NcclRun> runs_in_text(std::string_view text, std::string_view name) {
  NcclReader reader(name);
  for (const auto line : split(text, '\n')) reader.add(line);
  return reader.take();
}

// Only all-reduce has a bus bandwidth above the algorithm's.
bool looks_like_all_reduce(const NcclRun& run) {
  if (run.rows.empty()) return false;
  const auto& timing = run.rows.back().in_place;
  return timing && timing->algorithm_bytes_s > 1e8 && timing->bus_bytes_s > 1.2 * timing->algorithm_bytes_s;
}

}  // namespace

double NcclRow::bus_bytes_s() const {
  return std::max(out_of_place ? out_of_place->bus_bytes_s : 0, in_place ? in_place->bus_bytes_s : 0);
}

std::vector<std::string> NcclRun::hosts() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const NcclRank& rank : ranks) {
    if (seen.insert(rank.host).second) names.push_back(rank.host);
  }
  return names;
}

bool NcclRun::has_wrong_results() const {
  const auto is_wrong = [](const std::optional<NcclTiming>& timing) {
    return timing && timing->wrong.value_or(0) > 0;
  };
  return out_of_bounds > 0 || std::ranges::any_of(rows, [&](const NcclRow& row) {
           return is_wrong(row.out_of_place) || is_wrong(row.in_place);
         });
}

const NcclError* NcclRun::misuse() const {
  constexpr std::array kWords{"out of memory",
                              "invalid usage",
                              "invalid argument",
                              "invalid device ordinal",
                              "driver version is insufficient",
                              "no kernel image"};
  const auto found = std::ranges::find_if(errors, [&](const NcclError& error) {
    return std::ranges::any_of(kWords, [&](const char* words) { return contains(error.text, words); });
  });
  return found != errors.end() ? &*found : nullptr;
}

Result<std::vector<NcclRun>> parse_nccl_tests(std::string_view text, std::string_view name) {
  std::string converted;
  if (const Encoding encoding = detect_encoding(text); encoding != Encoding::kBytes) {
    append_utf16(converted, text, encoding);
    text = converted;
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  auto runs = nccl_runs_in_json(text);
  if (runs.empty()) runs = runs_in_text(with_plain_spaces(text), name);
  if (runs.empty())
    return fail("{}: this is not the output of nccl-tests, such as all_reduce_perf prints or writes with -J",
                printable(name));
  const bool names_all = std::ranges::all_of(runs, [](const NcclRun& run) { return run.collective.empty(); });
  for (NcclRun& run : runs) {
    run.file = printable(name);
    run.source = printable(run.source.empty() ? name : run.source);
    if (run.collective.empty() && looks_like_all_reduce(run)) run.collective = "all_reduce";
    if (run.collective.empty() && names_all) run.collective = nccl_collective_in(name);
  }
  return runs;
}

}  // namespace backstay::fleet
