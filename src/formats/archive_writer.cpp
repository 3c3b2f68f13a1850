#include "formats/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "os/file_status.h"

namespace backstay {
namespace {

struct Ending {
  std::string_view text;
  int (*add_filter)(archive*);
};

constexpr std::array kEndings{
    Ending{".tar", archive_write_add_filter_none},  Ending{".tar.gz", archive_write_add_filter_gzip},
    Ending{".tgz", archive_write_add_filter_gzip},  Ending{".tar.zst", archive_write_add_filter_zstd},
    Ending{".tzst", archive_write_add_filter_zstd},
};

const Ending* ending_of(std::string_view path) {
  const auto* found = std::ranges::find_if(kEndings, [&](const Ending& e) { return path.ends_with(e.text); });
  return found == kEndings.end() ? nullptr : found;
}

}  // namespace

struct ArchiveWriter::State {
  std::string path;
  DurableFile file;
  std::optional<Error> write_error;
  std::vector<char> buffer = std::vector<char>(64 << 10);
  // Last, so that it goes first: freeing it still writes to the file.
  std::unique_ptr<archive, int (*)(archive*)> writer{archive_write_new(), archive_write_free};

  static la_ssize_t write(archive* writer, void* self, const void* data, std::size_t size) {
    auto& state = *static_cast<State*>(self);
    const auto written = state.file.write({static_cast<const char*>(data), size});
    if (written) return static_cast<la_ssize_t>(size);
    state.write_error = written.error();
    archive_set_error(writer, EIO, "cannot write");
    return -1;
  }

  Error problem() const {
    const char* message = archive_error_string(writer.get());
    return write_error.value_or(
        Error{fmt::format("{}: cannot write: {}", path, message != nullptr ? message : "no detail")});
  }
};

bool is_tar_name(std::string_view path) { return ending_of(path) != nullptr; }

bool stays_inside(std::string_view member_name) {
  return !member_name.empty() && member_name.front() != '/' && member_name.find('\0') == std::string::npos &&
         fmt::format("/{}/", member_name).find("/../") == std::string::npos;
}

Result<ArchiveWriter> ArchiveWriter::create(const std::string& path, Readers readers) {
  const Ending* ending = ending_of(path);
  if (ending == nullptr) return fail("{}: an archive's name must end in .tar, .tar.gz or .tar.zst", path);
  auto file = DurableFile::create(path, readers);
  if (!file) return fail(file.error());
  auto state = std::make_unique<State>(State{.path = path, .file = std::move(*file)});
  archive* writer = state->writer.get();
  // GNU tar stores names of any length as the bytes that they are, whatever the locale.
  if (archive_write_set_format_gnutar(writer) != ARCHIVE_OK || ending->add_filter(writer) != ARCHIVE_OK ||
      archive_write_set_bytes_in_last_block(writer, 1) != ARCHIVE_OK ||
      archive_write_open(writer, state.get(), nullptr, State::write, nullptr) != ARCHIVE_OK) {
    return fail(state->problem());
  }
  return ArchiveWriter(std::move(state));
}

ArchiveWriter::ArchiveWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
ArchiveWriter::ArchiveWriter(ArchiveWriter&& other) noexcept = default;
ArchiveWriter::~ArchiveWriter() = default;

Result<void> ArchiveWriter::add(const std::string& name, std::string_view content, Time modified) {
  MemoryStream stream(content);
  return add(name, stream, content.size(), modified);
}

Result<void> ArchiveWriter::add(const std::string& name, ByteStream& content, std::uint64_t size_bytes,
                                Time modified) {
  if (!stays_inside(name)) return fail("{}: \"{}\" is no name for a member", state_->path, name);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size_bytes));
  archive_entry_set_mtime(entry.get(),
                          std::chrono::floor<std::chrono::seconds>(modified).time_since_epoch().count(), 0);
  if (archive_write_header(state_->writer.get(), entry.get()) < ARCHIVE_WARN) return fail(state_->problem());
  auto& buffer = state_->buffer;
  while (size_bytes > 0) {
    const auto size = content.read({buffer.data(), std::min<std::size_t>(buffer.size(), size_bytes)});
    if (!size) return fail("{}: cannot read {}: {}", state_->path, name, size.error().message);
    if (*size == 0) return fail("{}: {} shrank while it was read", state_->path, name);
    if (archive_write_data(state_->writer.get(), buffer.data(), *size) < 0) return fail(state_->problem());
    size_bytes -= *size;
  }
  return {};
}

Result<void> ArchiveWriter::add_file(const std::string& name, const std::string& path) {
  auto file = InputFile::open(path);
  if (!file) return fail(file.error());
  const auto size = file_size(path);
  if (!size) return fail(size.error());
  return add(name, *file, *size, file->modified());
}

Result<void> ArchiveWriter::finish() {
  if (archive_write_close(state_->writer.get()) != ARCHIVE_OK || state_->write_error) {
    return fail(state_->problem());
  }
  return state_->file.commit();
}

}  // namespace backstay
