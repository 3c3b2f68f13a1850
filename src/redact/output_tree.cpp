#include "redact/output_tree.h"

#include "base/text.h"
#include "base/words.h"
#include "formats/archive_writer.h"
#include "os/durable_file.h"
#include "os/file_identity.h"
#include "os/file_status.h"

namespace backstay {
namespace {

constexpr std::size_t kMaxNameBytes = 240;
constexpr std::size_t kMaxPathBytes = 2000;

// What is written is unpacked.
std::string_view without_compression(std::string_view name) {
  for (const std::string_view ending : {".gz", ".zst", ".xz", ".bz2"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

std::vector<std::string_view> safe_parts(std::string_view name) {
  auto parts = split(without_compression(name).substr(0, kMaxPathBytes), '/');
  for (auto& part : parts) part = part.substr(0, std::min(part.find('\0'), kMaxNameBytes));
  std::erase_if(parts, [](auto part) { return part.empty() || part == "." || part == ".."; });
  if (parts.empty()) parts.emplace_back("unnamed");
  return parts;
}

bool is_file_name(const std::string& path) {
  return path == "-" || (!is_folder(path) && (path_exists(path) || contains(last_name(path), ".")));
}

}  // namespace

Result<OutputTree> OutputTree::create(const std::string& path, Readers readers) {
  for (const std::string_view ending : {".zip", ".gz", ".zst", ".xz", ".bz2"}) {
    if (path.ends_with(ending) && !is_tar_name(path))
      return fail("{}: an archive's name must end in .tar, .tar.gz or .tar.zst", path);
  }
  if (is_folder(path) ? !list_files(path).value_or(FileList()).paths.empty()
                      : path != "-" && identity_of(path)) {
    return fail("{}: is there already; name a new file, or a new or empty folder", path);
  }
  const bool is_stream = path_exists(path) && !is_folder(path) && !identity_of(path);
  auto aside = StagingFolder::create_beside(is_stream ? "-" : path);
  if (!aside) return fail(aside.error());
  return OutputTree(path, std::move(*aside), readers);
}

// A second file of one name is numbered as a rotated log is.
std::string OutputTree::free_name(std::string_view name) {
  const auto parts = safe_parts(name);
  std::string path;
  for (const auto& part : parts) {
    const bool is_last = &part == &parts.back();
    const std::string plain = path + std::string(part);
    path = plain;
    for (std::size_t n = files_.contains(plain + ".1") && is_last ? files_.size() : 1;
         files_.contains(path) || (is_last && folders_.contains(path)); ++n) {
      path = fmt::format("{}.{}", plain, n);
    }
    (is_last ? files_ : folders_).insert(path);
    if (!is_last) path += '/';
  }
  return path;
}

void OutputTree::begin_file(std::string_view name, Time modified) {
  members_.push_back({free_name(name), modified});
  std::ignore = append("");
}

Result<void> OutputTree::append(std::string_view bytes) {
  if (error_) return fail(*error_);
  auto written = aside_.append(members_.back().name, bytes);
  if (!written) error_ = written.error();
  return written;
}

Result<void> OutputTree::write_archive() const {
  auto writer = ArchiveWriter::create(path_, readers_);
  if (!writer) return fail(writer.error());
  for (const Member& member : members_) {
    if (auto added = writer->add_file(member.name, aside_.path_of(member.name)); !added) return added;
  }
  return writer->finish();
}

Result<void> OutputTree::write_single_file() const {
  const std::string& name = members_.front().name;
  if (path_ != "-" && !path_exists(path_)) return aside_.move_out(name, path_);
  const auto text = read_file(aside_.path_of(name));
  return text ? write_durably(path_, *text) : fail(text.error());
}

Result<void> OutputTree::finish() {
  if (error_) return fail(*error_);
  // A stamp with no year takes it from its file.
  for (const Member& member : members_) {
    if (auto set = set_modified(aside_.path_of(member.name), member.modified); !set) return set;
  }
  if (is_tar_name(path_)) return write_archive();
  if (readers_ == Readers::kOwnerOnly) {
    if (auto closed = aside_.make_private(); !closed) return closed;
  }
  if (members_.size() == 1 && is_file_name(path_)) return write_single_file();
  if (path_ == "-") return fail("there are {} files, and standard output takes one", members_.size());
  return aside_.move_out("", path_);
}

}  // namespace backstay
