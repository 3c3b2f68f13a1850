#include <algorithm>
#include <utility>

#include "checkpoint/zip_check.h"

// The records are those of PKWARE's APPNOTE.TXT, section 4.3.
namespace backstay::ckpt {
namespace {

constexpr std::uint64_t kWindowBytes = 8 << 10;
constexpr std::uint64_t kLargestDirectory = 256 << 20;
constexpr std::uint64_t kEndBytes = 22;
constexpr std::uint64_t kLocatorBytes = 20;
constexpr std::uint64_t kEnd64Bytes = 56;
constexpr std::uint64_t kEntryBytes = 46;
constexpr std::uint64_t kHeaderBytes = 30;
constexpr std::uint64_t kFull16 = 0xffff;
constexpr std::uint64_t kFull32 = 0xffffffff;
constexpr std::uint64_t kHasDescriptor = 8;
constexpr std::uint64_t kIsFolder = 0x10;

// 0 past the end.
std::uint64_t field(std::string_view record, std::size_t offset, std::size_t size) {
  return little_endian(record.substr(std::min(offset, record.size()), size));
}

struct Directory {
  std::uint64_t count = 0;
  std::uint64_t offset = 0;  // from the archive's start
  std::uint64_t size = 0;
  std::uint64_t end = 0;  // in the file
};

struct Entry {
  ZipMember member;
  std::uint64_t header = 0;  // from the archive's start
  std::uint64_t stored_size = 0;
  std::uint64_t flags = 0;
};

tl::unexpected<Flaw> bad_directory() { return damaged("its zip directory is damaged"); }

// A comment may follow the end record, though PyTorch writes none.
Checked<std::uint64_t> find_end_record(FileWindow& window, ByteRange range) {
  for (const std::uint64_t most : {kEndBytes, kEndBytes + kFull16}) {
    const std::uint64_t from = range.end - std::min(range.size(), most);
    const auto tail = window.read(from, range.end - from);
    if (!tail) return tl::unexpected(tail.error());
    const std::size_t at = tail->rfind("PK\5\6", tail->size() - kEndBytes);
    if (at != std::string_view::npos && at + kEndBytes + field(*tail, at + 20, 2) == tail->size())
      return from + at;
  }
  return damaged("it is cut short, or its end is damaged");
}

Checked<Directory> read_end(FileWindow& window, ByteRange range) {
  const auto at = find_end_record(window, range);
  if (!at) return tl::unexpected(at.error());
  const std::uint64_t before = std::min(*at - range.begin, kEnd64Bytes + kLocatorBytes);
  const auto records = window.read(*at - before, before + kEndBytes);
  if (!records) return tl::unexpected(records.error());
  const std::string_view end = records->substr(before);
  const Directory narrow{field(end, 10, 2), field(end, 16, 4), field(end, 12, 4), *at};
  if (field(end, 8, 2) != narrow.count) return bad_directory();
  if (before < kEnd64Bytes + kLocatorBytes || !records->substr(kEnd64Bytes).starts_with("PK\6\7"))
    return narrow;
  const Directory wide{field(*records, 32, 8), field(*records, 48, 8), field(*records, 40, 8), *at - before};
  const auto agrees = [](std::uint64_t small, std::uint64_t full, std::uint64_t large) {
    return small == full || small == (large & full);
  };
  const bool whole = records->starts_with("PK\6\6") && field(*records, 4, 8) == kEnd64Bytes - 12 &&
                     field(*records, 16, 8) == 0 && field(*records, 24, 8) == wide.count &&
                     field(*records, kEnd64Bytes + 8, 8) == wide.offset + wide.size &&
                     field(*records, kEnd64Bytes + 16, 4) == 1;
  if (!whole || !agrees(narrow.count, kFull16, wide.count) || !agrees(narrow.offset, kFull32, wide.offset) ||
      !agrees(narrow.size, kFull32, wide.size)) {
    return bad_directory();
  }
  return wide;
}

Checked<std::uint64_t> start_of(const Directory& directory) {
  if (directory.size > directory.end || directory.offset > directory.end - directory.size)
    return bad_directory();
  return directory.end - directory.size - directory.offset;
}

// The zip64 field holds, in this order, those numbers that did not fit.
void widen(std::string_view extra, Entry& entry) {
  while (extra.size() >= 4 && field(extra, 0, 2) != 1) {
    extra.remove_prefix(std::min<std::size_t>(extra.size(), 4 + field(extra, 2, 2)));
  }
  std::size_t at = 4;
  for (std::uint64_t* number : {&entry.member.plain_size, &entry.stored_size, &entry.header}) {
    if (*number == kFull32 && extra.size() >= at + 8) *number = field(extra, std::exchange(at, at + 8), 8);
  }
}

Checked<Entry> take_entry(std::string_view& rest) {
  const std::uint64_t name_size = field(rest, 28, 2);
  const std::uint64_t extra_size = field(rest, 30, 2);
  const std::uint64_t size = kEntryBytes + name_size + extra_size + field(rest, 32, 2);
  if (!rest.starts_with("PK\1\2") || size > rest.size() || field(rest, 34, 2) != 0) return bad_directory();
  Entry entry{.member = {.name = std::string(rest.substr(kEntryBytes, name_size)),
                         .plain_size = field(rest, 24, 4),
                         .crc = static_cast<std::uint32_t>(field(rest, 16, 4)),
                         .method = static_cast<std::uint16_t>(field(rest, 10, 2))},
              .header = field(rest, 42, 4),
              .stored_size = field(rest, 20, 4),
              .flags = field(rest, 8, 2)};
  widen(rest.substr(kEntryBytes + name_size, extra_size), entry);
  // PyTorch reads nothing of what is marked as a folder, and leaves the tensor as the allocator gave it.
  if ((field(rest, 38, 4) & kIsFolder) != 0 && entry.member.plain_size > 0) return bad_directory();
  if (entry.member.method == 0 && entry.stored_size != entry.member.plain_size) return bad_directory();
  rest.remove_prefix(size);
  return entry;
}

// Its signature is optional, and nothing says for sure whether its sizes have 32 bits or 64.
bool descriptor_agrees(std::string_view bytes, const Entry& entry) {
  if (bytes.starts_with("PK\7\10")) bytes.remove_prefix(4);
  const auto sizes_agree = [&](std::size_t width) {
    return field(bytes, 4, width) == entry.stored_size &&
           field(bytes, 4 + width, width) == entry.member.plain_size;
  };
  return field(bytes, 0, 4) == entry.member.crc && (sizes_agree(4) || sizes_agree(8));
}

// `room` is what lies before the directory.
Checked<ZipMember> locate(FileWindow& window, ByteRange room, Entry entry) {
  const std::string& name = entry.member.name;
  const auto differs = [&] { return damaged("the header of its member {} is damaged", name); };
  const std::uint64_t header_size = kHeaderBytes + name.size();
  if (entry.header > room.size() || header_size > room.size() - entry.header) return differs();
  const auto header = window.read(room.begin + entry.header, header_size);
  if (!header) return tl::unexpected(header.error());
  const std::uint64_t begin = room.begin + entry.header + header_size + field(*header, 28, 2);
  if (!header->starts_with("PK\3\4") || field(*header, 6, 2) != entry.flags ||
      field(*header, 8, 2) != entry.member.method || field(*header, 26, 2) != name.size() ||
      !header->ends_with(name) || begin > room.end || entry.stored_size > room.end - begin) {
    return differs();
  }
  entry.member.data = {begin, begin + entry.stored_size};
  if ((entry.flags & kHasDescriptor) == 0) {
    if (field(*header, 14, 4) != entry.member.crc) return differs();
  } else if (entry.stored_size > 0) {
    const std::uint64_t end = entry.member.data.end;
    const auto descriptor = window.read(end, std::min<std::uint64_t>(24, room.end - end));
    if (!descriptor) return tl::unexpected(descriptor.error());
    if (!descriptor_agrees(*descriptor, entry)) return differs();
  }
  return std::move(entry.member);
}

}  // namespace

Checked<std::string_view> FileWindow::read(std::uint64_t offset, std::uint64_t size) {
  if (offset > file_.size() || size > file_.size() - offset) return damaged("it is cut short");
  if (offset < begin_ || offset + size > begin_ + bytes_.size()) {
    begin_ = offset / kDiskAlignment * kDiskAlignment;
    bytes_.resize(std::min(std::max(offset + size - begin_, kWindowBytes), file_.size() - begin_));
    if (const auto filled = file_.read(begin_, bytes_); !filled) {
      bytes_.clear();
      return unreadable(filled.error());
    }
  }
  return std::string_view(bytes_).substr(offset - begin_, size);
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

Checked<std::uint64_t> find_zip_start(FileWindow& window, std::uint64_t end) {
  return read_end(window, {0, end}).and_then(start_of);
}

Checked<std::vector<ZipMember>> read_zip(FileWindow& window, ByteRange archive) {
  const auto directory = read_end(window, archive);
  if (!directory) return tl::unexpected(directory.error());
  if (start_of(*directory) != archive.begin) return damaged("its zip directory does not fit its size");
  if (directory->size > kLargestDirectory) return damaged("its zip directory is too large to be PyTorch's");
  const ByteRange room{archive.begin, directory->end - directory->size};
  const auto read = window.read(room.end, directory->size);
  if (!read) return tl::unexpected(read.error());
  const std::string entries(*read);
  std::vector<ZipMember> members;
  std::uint64_t total = 0;
  for (std::string_view rest = entries; !rest.empty();) {
    auto member =
        take_entry(rest).and_then([&](Entry entry) { return locate(window, room, std::move(entry)); });
    if (!member) return tl::unexpected(member.error());
    // Members that overlap could make a small file take any time.
    total += member->data.size();
    if (total > room.size()) return bad_directory();
    members.push_back(std::move(*member));
  }
  if (members.size() != directory->count || members.empty()) return bad_directory();
  return members;
}

}  // namespace backstay::ckpt
