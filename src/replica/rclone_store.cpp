#include <algorithm>
#include <atomic>
#include <cstdio>

#include "base/text.h"
#include "checkpoint/layout.h"
#include "formats/json.h"
#include "os/deadline.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sync_file.h"
#include "replica/rclone_transcript.h"
#include "replica/store.h"

namespace backstay::replica {
namespace {

using ckpt::path_in;
using namespace std::chrono_literals;

constexpr int kFolderNotFound = 3;  // rclone's exit statuses
constexpr int kFileNotFound = 4;
// The slowest that a far end is expected to hash or to copy a file by itself, in bytes a second.
constexpr std::uint64_t kSlowestFarWork = 10 << 20;

// Listings are asked for in UTC.
Time time_of(const std::string& text) {
  Civil civil;
  std::sscanf(text.c_str(), "%4d-%2d-%2dT%2d:%2d:%2d", &civil.year, &civil.month, &civil.day, &civil.hour,
              &civil.minute, &civil.second);
  return to_time(civil).value_or(Time());
}

// Without the date in front of it, and on one line.
std::string reason_in(std::string_view text) {
  const auto failed = text.rfind("Failed to ");
  const std::string_view reason = trim(text.substr(failed == std::string_view::npos ? 0 : failed));
  return replace_all(replace_all(reason.substr(0, 600), "\n", " "), "\t", "");
}

bool go_on(std::uint64_t /*bytes*/) { return true; }

// For each first name of the paths, the rest of them; nothing where it is a file's.
std::map<std::string, Names> by_first_name(const Names& paths) {
  std::map<std::string, Names> groups;
  for (const std::string& path : paths) {
    const auto slash = path.find('/');
    Names& inside = groups[path.substr(0, slash)];
    if (slash != std::string::npos) inside.push_back(path.substr(slash + 1));
  }
  return groups;
}

class RcloneStore final : public Store {
 public:
  RcloneStore(Remote remote, StoreOptions options)
      : remote_(std::move(remote)), options_(std::move(options)) {
    // The second keeps rclone from reading each file once more, for an MD5 that proves nothing.
    remote_.environment.insert({{"TZ", "UTC"}, {"RCLONE_S3_DISABLE_CHECKSUM", "true"}});
    // From 1.63 it would write under temporary names, which a killed copy leaves in the folder that is then
    // published. Older releases pass over the variable, and would refuse the flag.
    remote_.environment.insert({"RCLONE_INPLACE", "true"});
    for (const char* setting : {"LOG_FILE", "LOG_LEVEL", "PROGRESS", "QUIET", "SYSLOG", "VERBOSE"})
      remote_.environment[fmt::format("RCLONE_{}", setting)] = "";
  }

  std::string name(const std::string& path) const override { return below(remote_.shown, path); }
  std::string local_folder() const override { return ""; }
  bool can_rename() const override { return can_rename_; }

  Result<Listing> list() override {
    if (const auto known = learn_features(); !known) return fail(known.error());
    const auto output =
        ask("", {"lsjson", "-R", "--files-only", "--no-mimetype", "--use-server-modtime", "--fast-list"});
    if (!output) return fail(output.error());
    Listing files;
    // One file is on each line.
    for (std::string_view line : split(*output, '\n')) {
      if (!line.starts_with('{')) continue;
      const auto file = parse_json(line.substr(0, line.rfind('}') + 1));
      const auto size = file ? parse_u64((*file)["Size"].text) : std::nullopt;
      if (!size) return fail("{}: rclone lists a file without a size: {:.200}", name(""), line);
      files[(*file)["Path"].text] = {*size, time_of((*file)["ModTime"].text)};
      note_size(*size);
    }
    return files;
  }

  Result<std::string> read(const std::string& path) override { return ask(path, {"cat"}); }

  Result<void> write(const std::string& path, std::string_view text) override {
    // Where there are folders, rclone writes a file in place.
    const std::string first = can_rename_ ? fmt::format("{}.{}.tmp", path, unique_word()) : path;
    Program rcat =
        program({"rcat", "--size", std::to_string(text.size()), "--ignore-checksum", "--", at(first)});
    rcat.input = text;
    auto written = finish(path, rcat);
    if (written && can_rename_) written = move_file(first, path);
    if (!written) return written;
    const auto stored = read(path);
    if (!stored) return fail(stored.error());
    if (*stored != text) return fail("{}: it reads back other than it was written", name(path));
    return {};
  }

  Result<void> send(const std::string& from, const Names& names, const std::string& to,
                    const Progress& progress) override {
    return copy(to, real_path(from), at(to), names, progress);
  }

  Result<void> fetch(const std::string& from, const Names& names, const std::string& to,
                     const Progress& progress) override {
    auto done = copy(from, at(from), real_path(to), names, progress);
    for (const std::string& file : names) done = done.and_then([&] { return sync_file(path_in(to, file)); });
    return done;
  }

  Result<Digests> digests(const std::string& folder, const Names& names, const Progress& progress) override {
    Digests found;
    if (hashes_itself_) {
      // rclone keeps the connection alive meanwhile, and nothing moves until a file is done.
      const auto hashed = transfer(folder, {"hashsum", "sha1", "--", at(folder)}, names, progress, true);
      if (hashed) found = *hashed;
      if (!progress(0)) return fail("stopped");
    }
    Names rest = names;
    std::erase_if(rest, [&](const std::string& file) { return found.contains(file); });
    auto read_back = transfer(folder, {"hashsum", "sha1", "--download", "--", at(folder)}, rest, progress);
    if (read_back) read_back->merge(found);
    return read_back;
  }

  Result<void> rename_folder(const std::string& from, const std::string& to) override {
    return finish(from, program({"move", "--delete-empty-src-dirs", "--", at(from), at(to)}));
  }

  // rclone moves nothing into a folder that holds its source, so this goes by what lies directly in `from`.
  Result<void> move_files(const std::string& from, const Names& names, const std::string& to) override {
    for (const auto& [top, inside] : by_first_name(names)) {
      const std::string source = path_in(from, top);
      const std::string target = path_in(to, top);
      const Names words{can_rename_ ? "move" : "copy",
                        "--no-traverse",
                        "--ignore-times",
                        "--ignore-checksum",
                        "--",
                        at(source),
                        at(target)};
      auto moved = inside.empty() ? move_file(source, target)
                                  : transfer(source, words, inside, go_on, true).map([](auto&&) {});
      if (!moved) return moved;
    }
    return {};
  }

  Result<void> remove_files(const Names& paths) override {
    const auto removed = transfer("", {"delete", "--no-traverse", "--", at("")}, paths, go_on);
    if (!removed) return fail(removed.error());
    for (const auto& [top, inside] : by_first_name(paths)) {
      // In our own folders, another writer may be about to use one that is empty.
      const bool is_ours =
          top.starts_with('.') || top == ckpt::kLeasesName || ckpt::parse_generation_name(top);
      if (can_rename_ && !inside.empty() && !is_ours) std::ignore = ask(top, {"rmdirs"});
    }
    return {};
  }

  Result<void> remove_folder(const std::string& path) override {
    return ask(path, {"purge"}).map([](auto&&) {});
  }

  Result<void> free_broken_uploads() override {
    if (!is_s3_) return {};
    // These are prefixes, so that a neighbour whose name begins with ours is left alone.
    return ask("gen-", {"backend", "cleanup"})
        .and_then([&](auto&&) { return ask(".backstay", {"backend", "cleanup"}); })
        .map([](auto&&) {});
  }

 private:
  static std::string below(const std::string& root, const std::string& path) {
    return path.empty() || root.ends_with(':') ? root + path : path_in(root, path);
  }
  std::string at(const std::string& path) const { return below(remote_.root, path); }

  void note_size(std::uint64_t size) { largest_bytes_ = std::max(largest_bytes_.load(), size); }
  Duration far_work() const { return std::chrono::seconds(largest_bytes_ / kSlowestFarWork); }

  // Retrying is left to the caller, who looks at the source and at the fence in between.
  Program program(const Names& words) const {
    const auto patience = std::chrono::ceil<std::chrono::seconds>(options_.patience).count();
    Program rclone{.arguments = {"rclone", "--ask-password=false", "--retries=1", "--low-level-retries=3",
                                 "--checkers=4", fmt::format("--timeout={}s", patience),
                                 fmt::format("--contimeout={}s", std::min<std::int64_t>(patience, 15))},
                   .environment = remote_.environment,
                   .time_limit = options_.patience,
                   .output_limit_bytes = 1U << 30};
    rclone.arguments.insert(rclone.arguments.end(), words.begin(), words.end());
    // On each connection over SFTP, rclone would otherwise start shells to learn how the host can hash.
    if (std::ranges::count(words, "features") == 0) rclone.environment["RCLONE_SFTP_SHELL_TYPE"] = "none";
    return rclone;
  }

  tl::unexpected<Error> refusal(const std::string& path, const Finished& finished) const {
    Finished told = finished;
    told.errors = without_secret(told.errors);
    const bool explained = told.end == Finished::End::kExited && contains(told.errors, "Failed to ");
    return fail("{}: rclone: {}", name(path), explained ? reason_in(told.errors) : told.complaint());
  }

  // rclone repeats its argument in some messages, as it is or quoted.
  std::string without_secret(const std::string& text) const {
    if (remote_.secret.empty()) return text;
    const std::string quoted = replace_all(replace_all(remote_.secret, "\\", "\\\\"), "\"", "\\\"");
    return replace_all(replace_all(text, quoted, ""), remote_.secret, "");
  }

  Result<void> finish(const std::string& path, const Program& rclone) const {
    const auto finished = run_program(rclone);
    if (!finished) return fail(finished.error());
    if (!finished->succeeded()) return refusal(path, *finished);
    return {};
  }

  static bool found_nothing(const Finished& finished) {
    return finished.end == Finished::End::kExited &&
           (finished.status == kFolderNotFound || finished.status == kFileNotFound);
  }

  // Its output; none if the path is not there.
  Result<std::string> ask(const std::string& path, Names words) const {
    words.insert(words.end(), {"--", at(path)});
    auto finished = run_program(program(words));
    if (!finished) return fail(finished.error());
    if (finished->succeeded()) return std::move(finished->output);
    if (!found_nothing(*finished)) return refusal(path, *finished);
    // A folder that goes in the middle of a listing gives the same status.
    if (contains(finished->output, "{")) return fail("{}: it changed while it was listed", name(path));
    return "";
  }

  Result<void> move_file(const std::string& from, const std::string& to) const {
    Program move = program(
        {can_rename_ ? "moveto" : "copyto", "--ignore-times", "--ignore-checksum", "--", at(from), at(to)});
    if (!can_rename_) move.time_limit += far_work();
    return finish(from, move);
  }

  // "NAME:PATH" is taken for a host of ssh's whenever rclone has no such remote, which may not be what was
  // meant.
  Error with_both_readings(Error error) const {
    const std::string host = remote_.shown.substr(0, remote_.shown.find(':'));
    if (!remote_.environment.contains("RCLONE_SFTP_HOST") || contains(host, "@")) return error;
    return Error{
        fmt::format("{} (\"{}\" was taken for an SSH host, since rclone has no remote of that name; "
                    "if it is meant as one, add it with 'rclone config')",
                    error.message, host)};
  }

  Result<void> learn_features() {
    if (features_known_) return {};
    const auto output = ask("", {"backend", "features"});
    if (!output) return fail(with_both_readings(output.error()));
    const auto about = parse_json(*output);
    if (!about) return fail("{}: rclone does not say what it can do there", name(""));
    const Json& features = (*about)["Features"];
    const std::string& kind = (*about)["String"].text;
    can_rename_ = features["DirMove"].text == "true" && features["Move"].text == "true";
    is_s3_ = kind.starts_with("S3 bucket");
    // Only these two are known to hash the stored bytes when asked. Others repeat what they were told.
    hashes_itself_ = (kind.starts_with("sftp://") || features["IsLocal"].text == "true") &&
                     std::ranges::count((*about)["Hashes"].items, "sha1", &Json::text) > 0;
    features_known_ = true;
    return {};
  }

  Result<void> copy(const std::string& path, const std::string& from, const std::string& to,
                    const Names& names, const Progress& progress) {
    std::atomic<std::uint64_t> moved = 0;
    const Progress counting = [&](std::uint64_t bytes) {
      note_size(moved += bytes);
      return progress(bytes);
    };
    const Names words{
        "copy", "--no-traverse", "--ignore-times", "--ignore-checksum", "--copy-links", "--", from, to};
    return transfer(path, words, names, counting).map([](auto&&) {});
  }

  Result<Digests> transfer(const std::string& path, const Names& words, const Names& names,
                           const Progress& progress, bool far_end_works = false) const {
    if (names.empty()) return Digests();
    Program rclone =
        program({"--files-from-raw=-", "--use-json-log", "--stats=300ms", "--stats-log-level=NOTICE"});
    Names& arguments = rclone.arguments;
    if (options_.bytes_per_second > 0)
      arguments.push_back(fmt::format("--bwlimit={}B", options_.bytes_per_second));
    arguments.insert(arguments.end(), words.begin(), words.end());
    // The empty lines let us keep the deadline when rclone is stuck. Its log, written to our pipe, ends it
    // once we have been killed.
    arguments.insert(arguments.begin(),
                     {"sh", "-c", "while sleep 1; do echo; done & exec \"$@\" 2>&1", "sh"});
    if (words.front() == "hashsum" && far_end_works) rclone.environment = remote_.environment;
    rclone.input = join(names, "\n") + "\n";
    const Duration patience = options_.patience + (far_end_works ? far_work() : 0s);
    Transcript transcript(progress, patience);
    rclone.on_output = [&](std::string_view bytes) { return transcript.take(bytes); };
    rclone.time_limit = std::chrono::days(30);
    rclone.output_limit_bytes = UINT64_MAX;
    const auto finished = run_program(rclone);
    if (!finished) return fail(finished.error());
    if (finished->succeeded() || found_nothing(*finished)) return std::move(transcript.digests);
    if (transcript.complaint.empty()) return refusal(path, *finished);
    return fail("{}: rclone: {}", name(path), reason_in(without_secret(transcript.complaint)));
  }

  Remote remote_;
  StoreOptions options_;
  std::atomic<bool> features_known_ = false;
  std::atomic<bool> can_rename_ = false;
  std::atomic<bool> hashes_itself_ = false;
  std::atomic<bool> is_s3_ = false;
  std::atomic<std::uint64_t> largest_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Store> rclone_store(Remote remote, const StoreOptions& options) {
  return std::make_unique<RcloneStore>(std::move(remote), options);
}

}  // namespace backstay::replica
