#include "formats/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>
#include <vector>

#include "formats/gzip.h"

namespace backstay {
namespace {

using namespace std::string_view_literals;

// zstd, zstd's skippable frame, xz
constexpr std::array kCompressionMagics{"\x28\xB5\x2F\xFD"sv, "\x50\x2A\x4D\x18"sv, "\xFD\x37zXZ\0"sv};
constexpr std::size_t kTarMagicOffset = 257;

std::string problem(archive* reader) {
  const char* message = archive_error_string(reader);
  return fmt::format("truncated or damaged archive ({})", message != nullptr ? message : "no detail");
}

struct Feed {
  std::string_view start;
  ByteStream& rest;
  std::vector<char> buffer = std::vector<char>(64 << 10);
};

la_ssize_t feed_more(archive* reader, void* state, const void** data) {
  auto& feed = *static_cast<Feed*>(state);
  if (!feed.start.empty()) {
    *data = feed.start.data();
    return static_cast<la_ssize_t>(std::exchange(feed.start, {}).size());
  }
  *data = feed.buffer.data();
  const auto size = feed.rest.read(feed.buffer);
  if (size) return static_cast<la_ssize_t>(*size);
  archive_set_error(reader, EIO, "%s", size.error().message.c_str());
  return -1;
}

class MemberStream final : public ByteStream {
 public:
  explicit MemberStream(archive* reader) : reader_(reader) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    // A failed call loses all that it had unpacked, so ask for little at a time.
    const auto size =
        archive_read_data(reader_, buffer.data(), std::min<std::size_t>(buffer.size(), 64 << 10));
    if (size >= 0) return static_cast<std::size_t>(size);
    fatal_ = size == ARCHIVE_FATAL;
    return fail(Error{problem(reader_)});
  }

  bool fatal() const { return fatal_; }

 private:
  archive* reader_;
  bool fatal_ = false;
};

bool is_compressed(std::string_view start) {
  return is_gzip(start) ||
         std::ranges::any_of(kCompressionMagics, [&](auto magic) { return start.starts_with(magic); }) ||
         (start.starts_with("BZh") && start.size() > 10 && start.substr(4, 6) == "1AY&SY");
}

// One layer at a time. Left to guess what is inside, libarchive takes a log that starts with zeros for an
// empty tar.
void allow_formats(archive* reader, std::string_view start) {
  if (!is_compressed(start)) {
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip_streamable(reader);
    return;
  }
  archive_read_support_filter_zstd(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
}

std::string member_name(archive* reader, archive_entry* entry) {
  if (archive_format(reader) == ARCHIVE_FORMAT_RAW) return "";
  const char* name = archive_entry_pathname(entry);
  if (name == nullptr) name = archive_entry_pathname_utf8(entry);
  return name != nullptr ? name : "(unreadable name)";
}

}  // namespace

bool is_archive(std::string_view start) {
  if (is_compressed(start) || start.starts_with("PK\x03\x04")) return true;
  if (start.size() < kTarMagicOffset + 8) return false;
  const auto magic = start.substr(kTarMagicOffset, 8);
  return magic.starts_with("ustar\0"sv) || magic == "ustar  \0"sv;
}

Result<void> for_each_member(std::string_view start, ByteStream& rest,
                             const std::function<void(const ArchiveMember&)>& visit) {
  if (is_gzip(start)) {
    visit({.content = *open_gzip(start, rest)});
    return {};
  }
  Feed feed{start, rest};
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  allow_formats(reader.get(), start);
  if (archive_read_open(reader.get(), &feed, nullptr, feed_more, nullptr) != ARCHIVE_OK) {
    return fail(Error{problem(reader.get())});
  }
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return {};
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return fail(Error{problem(reader.get())});
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    MemberStream content(reader.get());
    ArchiveMember member{.name = member_name(reader.get(), entry), .content = content};
    const auto seconds = archive_entry_mtime(entry);
    if (seconds > 0 && seconds < (1LL << 33)) member.modified = Time(std::chrono::seconds(seconds));
    visit(member);
    if (content.fatal()) return {};  // the visitor was given the error
  }
}

}  // namespace backstay
