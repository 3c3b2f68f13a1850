#include "diagnose/redact_logs.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "base/words.h"
#include "diagnose/digest_file.h"
#include "diagnose/redact_sources.h"
#include "diagnose/secret_columns.h"
#include "formats/archive.h"
#include "formats/pickle.h"
#include "logs/journal.h"
#include "os/file_identity.h"
#include "os/file_status.h"
#include "os/threads.h"
#include "redact/columns.h"
#include "redact/output_tree.h"
#include "redact/rewrite.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxPickleBytes = 1 << 30;

// A crash leaves runs of zeros in a log, but other control characters are rare in one.
bool is_binary(std::string_view start) {
  start = start.substr(0, 4096);
  std::size_t controls = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const bool goes_on = i > 0 && start[i] == 0 && start[i - 1] == 0;
    const bool is_usual =
        static_cast<unsigned char>(start[i]) >= ' ' || contains("\t\n\r\f\a\b\x1b", start.substr(i, 1));
    controls += goes_on || is_usual ? 0 : 1;
  }
  return controls > 2 && controls * 50 > start.size() - std::ranges::count(start, '\0') &&
         !JournalExportReader::starts_entry(start);
}

// Why a file cannot be redacted; empty if it can.
std::string_view obstacle(const Origin& origin, std::string_view start) {
  if (is_digest(start)) return "a digest; redact it with backstay digest --redact";
  if (contains(lower(origin.path), ".xlsx/")) return "part of a workbook; save that as CSV";
  return is_binary(start) ? "binary, so it cannot be redacted" : "";
}

// Sees each file once it is unpacked and decoded. With no tree to write to, it learns.
class Copier final : public LogSink {
 public:
  Copier(Redactor& redactor, OutputTree* tree, bool keeps_roots)
      : redactor_(redactor), tree_(tree), keeps_roots_(keeps_roots) {}

  void begin(const Origin& origin) override {
    origin_ = origin;
    warnings_.begin(origin);
  }
  // Only a file that says something by being empty, as a flight recorder's does, gets as far as this.
  void add(const Record& /*record*/) override {
    if (tree_ != nullptr) tree_->begin_file(name_of(origin_), origin_.modified);
  }
  void warn(std::string message) override { warnings_.add(message); }
  void end() override {}

  bool take_whole(const Origin& origin, std::string_view start, ByteStream& rest) override {
    if (!is_digest(start) && (is_archive(start) || detect_encoding(start) != Encoding::kBytes)) return false;
    begin(origin);
    redactor_.learn_text(origin.path);
    if (is_pickle(start)) {
      copy_pickle(origin, start, rest);
    } else if (const auto reason = obstacle(origin, start); !reason.empty()) {
      warn(fmt::format("left out: {}", reason));
    } else {
      copy_text(origin, start, rest);
    }
    return true;
  }

  std::vector<std::string> take_warnings() { return warnings_.take(); }

 private:
  void copy_text(const Origin& origin, std::string_view start, ByteStream& rest) {
    TableColumns columns;
    SecretColumns secrets(last_name(origin.path));
    const auto change = [&](std::string_view line) { return pass(secrets.blank(line), columns); };
    if (tree_ != nullptr) tree_->begin_file(name_of(origin), origin.modified);
    const auto read = rewrite_lines(start, rest, change, [&](std::string_view text) {
      return tree_ != nullptr ? tree_->append(text) : Result<void>();
    });
    if (!secrets.headings().empty())
      warn("emptied the columns that are headed like a secret: " + join(secrets.headings(), ", "));
    if (!read) warn(fmt::format("the rest was left out: {}", read.error().message));
  }

  void copy_pickle(const Origin& origin, std::string_view start, ByteStream& rest) {
    const auto more = read_all(rest, kMaxPickleBytes);
    if (!more) return warn("left out: " + more.error().message);
    TableColumns columns;
    std::string label;  // a value follows its key
    const auto bytes = rewrite_pickle(std::string(start) + *more, [&](std::string_view text) {
      const std::string key = std::exchange(label, text.substr(0, 64));
      if (tree_ != nullptr) return redactor_.value(key, text);
      redactor_.learn_value(key, text);
      return std::string();
    });
    if (!bytes) return warn("left out: a pickle that is damaged, or holds more than plain data");
    if (tree_ == nullptr) return;
    tree_->begin_file(name_of(origin), origin.modified);
    std::ignore = tree_->append(*bytes);  // the tree keeps the error
  }

  std::string pass(std::string_view line, TableColumns& columns) {
    if (tree_ != nullptr) {
      const std::string quoted = columns.quote_lists(line);
      return redactor_.text(quoted, columns.read(quoted));
    }
    for (const Mention& mention : columns.read(line)) redactor_.learn(mention);
    redactor_.learn_text(line);
    return {};
  }

  // The folder or archive that was named is kept where it tells the host, as n1/ or n1/var/log/ does.
  std::string name_of(const Origin& origin) {
    if (origin.path == "-") return "stdin";
    const auto parts = split(origin.path, '/');
    const std::string redacted = redactor_.path(origin.path);
    const auto others = split(redacted, '/');
    const std::size_t inner = std::ranges::count(origin.path.substr(0, origin.root_bytes), '/');
    std::size_t first = inner;
    while (first > 0 && (parts[first - 1] == "log" || parts[first - 1] == "var")) --first;
    const bool tells_host =
        first > 0 && others[first - 1] != parts[first - 1] && !others[first - 1].starts_with("user-");
    first = tells_host ? first - 1 : inner - (keeps_roots_ && !origin.is_argument && inner > 0 ? 1 : 0);
    return redacted.substr(others[first].data() - redacted.data());
  }

  Redactor& redactor_;
  OutputTree* tree_;
  bool keeps_roots_;
  Origin origin_;
  WarningList warnings_;
};

std::vector<std::string> copy_all(const Inputs& inputs, Copier copier) {
  InputReader reader(copier);
  for (const Origin& file : inputs.files) reader.read(file);
  return copier.take_warnings();
}

// The logs are read three times, which a pipe does not allow.
Result<std::string> spool(const std::string& path, const TemporaryFolder& folder, std::size_t number) {
  if (path != "-" && (is_folder(path) || identity_of(path) || !path_exists(path))) return path;
  const auto text = read_file(path);
  if (!text) return fail(text.error());
  std::string copy = fmt::format("{}/{}/stdin", folder.path(), number);
  if (const auto written = write_file(copy, *text); !written) return fail(written.error());
  return copy;
}

Result<Inputs> inputs_of(std::vector<std::string> paths, const std::string& output, const KeyStore& keys,
                         const TemporaryFolder& folder) {
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (paths[i] != "-" && real_path(paths[i]) == real_path(output))
      return fail("{}: is to be read, so it cannot be the output too", output);
    const auto path = spool(paths[i], folder, i);
    if (!path) return fail(path.error());
    paths[i] = *path;
  }
  auto inputs = find_inputs(paths);
  if (!inputs) return inputs;
  keys.leave_out_of(*inputs);
  if (output != "-") leave_out({.files = {{.path = output}}}, *inputs);
  return inputs;
}

}  // namespace

Result<RedactedLogs> redact_logs(const std::vector<std::string>& paths, const std::string& output,
                                 const KeyStore& keys, const Catalog& catalog, Readers readers) {
  const auto folder = TemporaryFolder::create();
  if (!folder) return fail(folder.error());
  const auto inputs = inputs_of(paths, output, keys, *folder);
  if (!inputs) return fail(inputs.error());
  auto tree = OutputTree::create(output, readers);
  if (!tree) return fail(tree.error());

  const auto redactor = keys.make_redactor();
  Files read = read_files(*inputs, catalog, available_cores(), {});
  // An inventory's name is no host's, but read as a log it would be taken for one.
  std::erase_if(read.files, [](const FileSources& file) {
    return (file.path.ends_with(".csv") || file.path.ends_with(".tsv")) &&
           std::ranges::all_of(file.sources, [](const Source& source) {
             return source.channel == Channel::kSystem && source.clock == Clock::kNone;
           });
  });
  learn_from(read.files, *redactor);
  read = {};
  copy_all(*inputs, Copier(*redactor, nullptr, false));

  RedactedLogs done{.warnings = inputs->warnings};
  for (auto& warning : copy_all(*inputs, Copier(*redactor, &*tree, paths.size() > 1)))
    done.warnings.push_back(std::move(warning));
  done.files = tree->files();
  done.pseudonyms = redactor->originals().size();
  if (done.files == 0) return fail(nothing_to_read(paths, done.warnings));
  if (const auto saved = keys.save(redactor->originals()); !saved)
    done.warnings.push_back(saved.error().message);
  if (const auto finished = tree->finish(); !finished) return fail(finished.error());
  return done;
}

}  // namespace backstay
