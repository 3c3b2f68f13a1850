#include "formats/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "formats/archive_budget.h"
#include "formats/gzip.h"

namespace backstay {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kTarMagicOffset = 257;
constexpr std::size_t kMaxNameBytes = 1024;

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

// The holes of a sparse member are left out. A few bytes of a tar can stand for terabytes of them.
class MemberStream final : public ByteStream {
 public:
  explicit MemberStream(archive* reader) : reader_(reader) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    while (block_.empty() && !ended_) {
      const void* data = nullptr;
      std::size_t size = 0;
      la_int64_t offset = 0;
      const int status = archive_read_data_block(reader_, &data, &size, &offset);
      ended_ = status != ARCHIVE_OK;
      fatal_ = status == ARCHIVE_FATAL;
      if (status < ARCHIVE_OK) return fail(Error{problem(reader_)});
      if (!ended_) block_ = {static_cast<const char*>(data), size};
    }
    const auto size = block_.copy(buffer.data(), buffer.size());
    block_.remove_prefix(size);
    return size;
  }

  bool fatal() const { return fatal_; }

 private:
  archive* reader_;
  std::string_view block_;
  bool ended_ = false;
  bool fatal_ = false;
};

// Counts the bytes of the outermost file.
class PackedStream final : public ByteStream {
 public:
  PackedStream(ByteStream& bytes, ArchiveBudget& budget) : bytes_(bytes), budget_(budget) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    auto size = bytes_.read(buffer);
    budget_.add_packed(size.value_or(0));
    return size;
  }

 private:
  ByteStream& bytes_;
  ArchiveBudget& budget_;
};

// A member's content, charged to the budget.
class UnpackedStream final : public ByteStream {
 public:
  UnpackedStream(ByteStream& bytes, ArchiveBudget& budget, std::size_t layer)
      : bytes_(bytes), budget_(budget), layer_(layer) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    auto size = budget_.refusal() ? 0 : bytes_.read(buffer);
    budget_.add_unpacked(layer_, buffer.first(size.value_or(0)));
    was_refused_ = budget_.refusal().has_value();
    return was_refused_ ? fail(*budget_.refusal()) : size;
  }

  void drain() {
    std::array<char, 16 << 10> buffer{};
    while (read(buffer).value_or(0) > 0) {
    }
  }

  ArchiveBudget& budget() const { return budget_; }
  std::size_t layer() const { return layer_; }
  bool was_refused() const { return was_refused_; }

 private:
  ByteStream& bytes_;
  ArchiveBudget& budget_;
  std::size_t layer_;
  bool was_refused_ = false;
};

// Of those that libarchive is used for. The second is zstd's skippable frame.
int filter_of(std::string_view start) {
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18"))
    return ARCHIVE_FILTER_ZSTD;
  if (start.starts_with("\xFD\x37zXZ\0"sv)) return ARCHIVE_FILTER_XZ;
  if (start.starts_with("BZh") && start.size() > 10 && start.substr(4, 6) == "1AY&SY")
    return ARCHIVE_FILTER_BZIP2;
  return ARCHIVE_FILTER_NONE;
}

// One layer at a time. Left to guess what is inside, libarchive takes a log that starts with zeros for an
// empty tar, and unpacks layers that no budget sees.
int allow_formats(archive* reader, std::string_view start) {
  const int filter = filter_of(start);
  if (filter == ARCHIVE_FILTER_NONE) {
    archive_read_support_format_tar(reader);
    return archive_read_support_format_zip_streamable(reader);
  }
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
  return archive_read_append_filter(reader, filter);
}

std::string member_name(archive* reader, archive_entry* entry) {
  if (archive_format(reader) == ARCHIVE_FORMAT_RAW) return "";
  const char* name = archive_entry_pathname(entry);
  if (name == nullptr) name = archive_entry_pathname_utf8(entry);
  return name != nullptr ? std::string(name, strnlen(name, kMaxNameBytes)) : "(unreadable name)";
}

using Visit = std::function<void(const ArchiveMember&)>;

// An error that the visitor was given is not returned as well.
Result<void> unpack(std::string_view start, ByteStream& rest, const Visit& visit, ArchiveBudget& budget,
                    std::size_t layer) {
  if (is_gzip(start)) {
    const auto bytes = open_gzip(start, rest);
    UnpackedStream content(*bytes, budget, layer);
    visit({.content = content});
    return {};
  }
  Feed feed{start, rest};
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  if (allow_formats(reader.get(), start) < ARCHIVE_WARN ||
      archive_read_open(reader.get(), &feed, nullptr, feed_more, nullptr) != ARCHIVE_OK) {
    return fail(budget.refusal().value_or(Error{problem(reader.get())}));
  }
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return {};
    budget.add_member();
    if (budget.refusal()) return fail(*budget.refusal());
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return fail(Error{problem(reader.get())});
    MemberStream bytes(reader.get());
    UnpackedStream content(bytes, budget, layer);
    ArchiveMember member{.name = member_name(reader.get(), entry), .content = content};
    const auto seconds = archive_entry_mtime(entry);
    if (seconds > 0 && seconds < (1LL << 33)) member.modified = Time(std::chrono::seconds(seconds));
    if (archive_entry_filetype(entry) == AE_IFREG) visit(member);
    if (bytes.fatal() || content.was_refused() || archive_format(reader.get()) == ARCHIVE_FORMAT_RAW)
      return {};
    // To find the next member of a zip, libarchive may have to unpack the rest of this one.
    if (archive_format(reader.get()) == ARCHIVE_FORMAT_ZIP) content.drain();
    if (budget.refusal()) return fail(*budget.refusal());
    if (bytes.fatal()) return fail(Error{problem(reader.get())});
  }
}

}  // namespace

bool is_archive(std::string_view start) {
  if (is_gzip(start) || filter_of(start) != ARCHIVE_FILTER_NONE || start.starts_with("PK\x03\x04"))
    return true;
  if (start.size() < kTarMagicOffset + 8) return false;
  const auto magic = start.substr(kTarMagicOffset, 8);
  return magic.starts_with("ustar\0"sv) || magic == "ustar  \0"sv;
}

Result<void> for_each_member(std::string_view start, ByteStream& rest, const Visit& visit) {
  if (const auto* outer = dynamic_cast<UnpackedStream*>(&rest))
    return unpack(start, rest, visit, outer->budget(), outer->layer() + 1);
  ArchiveBudget budget;
  budget.add_packed(start.size());
  PackedStream packed(rest, budget);
  return unpack(start, packed, visit, budget, 0);
}

}  // namespace backstay
