#include "diagnose/read_sources.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/text.h"
#include "diagnose/digest_file.h"
#include "diagnose/digest_merge.h"
#include "diagnose/job_folder.h"
#include "os/threads.h"
#include "records/schemas.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxWarningsPerFile = 10;
// In one file. A host has a source for each kind of log and of clock.
constexpr std::size_t kMaxSources = 400'000;

// Events may also go to the job's output, and be its first line.
bool is_event_log(std::string_view start) {
  const auto is_event = [](std::string_view line) {
    return line.starts_with(R"({"schema": "backstay.run/)");
  };
  return is_event(start) && std::ranges::all_of(split(start.substr(0, start.rfind('\n')), '\n'), is_event);
}

// backstay run keeps copies of the workers' last lines there, which would tell of each failure twice.
bool is_in_evidence(const Origin& origin) {
  return origin.path.find(".evidence/incident-", origin.root_bytes) != std::string::npos;
}

// A job's folder often holds gigabytes of these, and those of torch.save would be unpacked as archives.
bool is_of_checkpoint(const Origin& origin, std::string_view start) {
  const std::string_view path = origin.path;
  constexpr std::array kEnds{".pt", ".pth", ".ckpt", ".safetensors", ".distcp", "/.metadata"};
  // A log that is named after its host may end in .pt too.
  const bool is_binary = std::ranges::any_of(start.substr(0, 256), [](unsigned char c) { return c < '\a'; });
  const bool is_of_step = contains(path, "gen-") && contains(path, "/step-");
  return (is_binary && std::ranges::any_of(kEnds, [&](const char* end) { return path.ends_with(end); })) ||
         (is_of_step && contains(path.substr(path.rfind('/')), ".part")) || start.starts_with(R"({"xxh3":")");
}

// It quotes the lines that it was made from.
bool is_diagnosis(std::string_view start) {
  return start.starts_with('{') &&
         trim_left(start.substr(1)).starts_with(R"("schema": "backstay.diagnosis/)");
}

// Sends each record to the folder of its source.
class FoldingSink final : public LogSink {
 public:
  FoldingSink(const Catalog& catalog, GlyphPool& glyphs) : bench_(catalog), glyphs_(glyphs) {}

  void begin(const Origin& origin) override {
    origin_ = origin;
    warnings_.begin(origin);
  }

  void add(const Record& record) override {
    read_.events += std::max<std::size_t>(record.lines.size(), 1);
    if (current_ == nullptr || !current_->takes(record)) {
      if (record.channel == Channel::kJob) return add_job_output(record);
      current_ = &folder_for(record);
    }
    current_->add(record);
  }

  void warn(std::string message) override { warnings_.add(message); }

  bool has_had_enough() const override { return folders_.size() + jobs_.size() > kMaxSources; }

  void end() override {
    if (has_had_enough()) {
      warn(fmt::format("skipped: it holds more than {} hosts' logs; split it", with_commas(kMaxSources)));
      folders_.clear();
      jobs_.clear();
    }
    if (read_.sources.empty()) read_.sources.reserve(folders_.size());
    for (; !folders_.empty(); folders_.pop_front()) {
      Folder& folder = folders_.front();
      if (folder.overflowed())
        warn("has too many kinds of unknown line; the oldest were left out of the search for clues");
      read_.sources.push_back(folder.finish());
    }

    for (auto& [host, folder] : std::exchange(jobs_, {})) {
      if (folder.overflowed()) warn("has too many ranks or processes; the last were left out");
      read_.sources.push_back(folder.finish());
    }
    by_key_ = {};
    current_ = nullptr;
  }

  bool take_whole(const Origin& origin, std::string_view start, ByteStream& rest) override {
    if (health::is_recording(start)) {
      if (!origin.is_argument) return true;
      begin(origin);
      warn("holds readings, not a log; 'backstay check --replay' judges them");
      return true;
    }
    if (is_event_log(start)) {
      if (!origin.is_argument) return true;
      begin(origin);
      warn("is the event log of 'backstay run', not a log; give the job's output");
      return true;
    }
    if (is_in_evidence(origin)) {
      if (!origin.path.ends_with("/diagnosis.json")) return true;
      begin(origin);
      warn("skipped with the rest of that incident's evidence; to diagnose it, name its folder");
      return true;
    }
    if (!origin.is_argument && (is_of_checkpoint(origin, start) || is_diagnosis(start))) return true;
    if (!is_digest(start)) return false;
    begin(origin);
    if (const auto read = decode_digests(start, rest, glyphs_, files_); !read) warn(read.error().message);
    return true;
  }

  // What the file held as digests, and then what it held as logs.
  std::vector<FileSources> take(const Origin& file) {
    read_.warnings = warnings_.take();
    read_.path = file.path;
    read_.named = file.is_argument ? file.path : file.path.substr(0, file.root_bytes);
    if (!read_.sources.empty() || !read_.warnings.empty()) files_.push_back(std::move(read_));
    read_ = {};
    return std::exchange(files_, {});
  }

 private:
  void add_job_output(const Record& record) {
    auto found = jobs_.find(record.host);
    if (found == jobs_.end())
      found = jobs_.try_emplace(std::string(record.host), bench_, origin_, record.host).first;
    if (found->second.add(record)) return;
    Record of_host = record;
    of_host.channel = Channel::kTool;
    if (of_host.host.empty()) of_host.host = record.reading->values.text("printer");
    folder_for(of_host).add(of_host);
  }

  Folder& folder_for(const Record& record) {
    const auto kind = (std::uint64_t{record.section} << 16) + (static_cast<unsigned>(record.channel) << 8) +
                      static_cast<unsigned>(record.clock);
    // Two sources with one hash are all but impossible; the second would get the next key.
    for (std::uint64_t key = hash_text(record.host) + kind * 0x9E3779B97F4A7C15;; ++key) {
      Folder*& folder = by_key_[key];
      if (folder == nullptr) folder = &folders_.emplace_back(bench_, origin_, record, folders_.size() > 16);
      if (folder->takes(record)) return *folder;
    }
  }

  Workbench bench_;
  GlyphPool& glyphs_;
  Origin origin_;
  std::deque<Folder> folders_;
  tsl::robin_map<std::uint64_t, Folder*> by_key_;
  Folder* current_ = nullptr;
  std::map<std::string, JobFolder, std::less<>> jobs_;  // by host
  WarningList warnings_;
  FileSources read_;
  std::vector<FileSources> files_;
};

struct Worker {
  Worker(const Catalog& catalog, GlyphPool& glyphs, InputReader::OnBytes on_bytes)
      : sink(catalog, glyphs), reader(sink, std::move(on_bytes)) {}

  FoldingSink sink;
  InputReader reader;
};

// The limits are set for a large machine. On a small one, all that was read of this file goes with its
// worker.
std::vector<FileSources> read_one(std::unique_ptr<Worker>& worker, const Origin& file) try {
  worker->reader.read(file);
  return worker->sink.take(file);
} catch (const std::bad_alloc&) {
  worker.reset();
  std::vector<FileSources> files(1);
  files.front().warnings = {fmt::format("{}: skipped: too large for the memory at hand", file.path)};
  return files;
}

}  // namespace

Files read_files(const Inputs& inputs, const Catalog& catalog, unsigned threads,
                 const OnProgress& on_progress) {
  std::mutex progress_mutex;
  ReadProgress progress{.files = inputs.files.size()};
  const auto advance = [&](std::size_t files, std::size_t bytes) {
    if (!on_progress) return;
    const std::lock_guard lock(progress_mutex);
    progress.files_done += files;
    progress.bytes += bytes;
    on_progress(progress);
  };

  Files read{.glyphs = std::make_shared<GlyphPool>(catalog)};
  std::vector<std::unique_ptr<Worker>> workers(threads);
  std::vector<std::vector<FileSources>> of_file(inputs.files.size());
  for_each_index(inputs.files.size(), threads, [&](std::size_t index, unsigned number) {
    auto& worker = workers[number];
    if (!worker)
      worker = std::make_unique<Worker>(catalog, *read.glyphs, [&](std::size_t bytes) { advance(0, bytes); });
    of_file[index] = read_one(worker, inputs.files[index]);
    advance(1, 0);
  });

  std::size_t count = inputs.warnings.size();
  for (const auto& files : of_file) count += files.size();
  read.files.reserve(count);
  for (const auto& warning : inputs.warnings) read.files.push_back({.warnings = {warning}});
  for (auto& files : of_file) {
    std::ranges::move(files, std::back_inserter(read.files));
    files = std::vector<FileSources>();
  }
  return read;
}

Sources merge_files(Files read) {
  if (std::ranges::any_of(read.files, &FileSources::from_digest)) arrange_as_raw_logs(read.files);
  Sources all{.glyphs = std::move(read.glyphs)};
  std::size_t count = 0;
  for (const FileSources& file : read.files) count += file.sources.size();
  all.sources.reserve(count);
  for (FileSources& file : read.files) {
    std::ranges::move(file.sources, std::back_inserter(all.sources));
    file.sources = std::vector<Source>();
    std::ranges::move(file.warnings, std::back_inserter(all.warnings));
    all.events += file.events;
  }
  return all;
}

Sources read_sources(const Inputs& inputs, const Catalog& catalog, unsigned threads,
                     const OnProgress& on_progress) {
  return merge_files(read_files(inputs, catalog, threads, on_progress));
}

void WarningList::begin(const Origin& origin) {
  name_ = origin.path;
  count_ = 0;
}

void WarningList::add(std::string_view message) {
  if (++count_ > kMaxWarningsPerFile + 1) return;
  warnings_.push_back(
      fmt::format("{}: {}", name_, count_ > kMaxWarningsPerFile ? "more warnings are not shown" : message));
}

Error nothing_to_read(const std::vector<std::string>& paths, const std::vector<std::string>& warnings) {
  if (paths == std::vector<std::string>{"-"} && warnings.empty()) {
    return {"no readable record on standard input; if it comes from dmesg or journalctl, run that with sudo"};
  }
  constexpr std::string_view kRemedy = "give logs, or folders or archives that hold some";
  const std::string where = paths.size() == 1 ? paths.front() : counted(paths.size(), "path");
  if (warnings.empty()) return {fmt::format("no readable record in {}; {}", where, kRemedy)};
  return {fmt::format(
      "no readable record in {} ({}{}); {}", where, warnings.front(),
      warnings.size() > 1 ? fmt::format(", and {}", counted(warnings.size() - 1, "more warning")) : "",
      kRemedy)};
}

}  // namespace backstay
