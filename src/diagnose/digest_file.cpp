#include "diagnose/digest_file.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "diagnose/digest_records.h"
#include "formats/zstd_frames.h"

namespace backstay {
namespace {

constexpr std::string_view kMagic =
    "\x89"
    "backstay digest\n";
// Changes only if an older release would misread the content. New fields and kinds of record do not change
// it.
constexpr unsigned char kVersion = 1;

// A real digest takes some tens of times its size in memory.
constexpr std::uint64_t kFreeBytes = 128 << 20;
constexpr std::uint64_t kMaxExpansion = 500;

void for_each_glyph(auto& source, const auto& visit) {
  for (auto& burst : source.bursts) visit(burst.glyph);
  for (auto& remark : source.remarks) visit(remark.glyph);
}

std::string record_of(const Glyph& glyph) {
  std::string bytes;
  append_record(bytes, glyph);
  return bytes;
}

Error damaged(std::string_view detail) {
  return {fmt::format("skipped: a truncated or damaged digest ({}); make it again", detail)};
}

// The content of one frame after another, all within one budget.
class Unpacker {
 public:
  explicit Unpacker(FrameReader& reader) : reader_(reader) {}

  Result<void> read() {
    for (bool more = true; more;) {
      const auto unpacked = reader_.unpack(waiting_);
      if (!unpacked) return fail(damaged(unpacked.error().message));
      more = *unpacked;
      const std::uint64_t allowed = kFreeBytes + kMaxExpansion * reader_.bytes_read();
      decoding_.budget_bytes += allowed - std::exchange(allowed_, allowed);
      const bool sound = take_records();
      if (waiting_.size() >= decoding_.budget_bytes / 4)
        return fail(damaged(fmt::format("it unpacks to over {} times its size", kMaxExpansion)));
      if (!sound) return fail(damaged("a record makes no sense"));
    }
    if (!waiting_.empty()) return fail(damaged("its last record is cut short"));
    return {};
  }

  void move_to(std::vector<FileSources>& files, GlyphPool& pool) {
    std::unordered_map<const Glyph*, const Glyph*> adopted;
    for (const auto& [name, glyph] : decoding_.glyphs) adopted[&glyph] = pool.adopt(glyph);
    for (FileSources& file : files_) {
      for (Source& source : file.sources)
        for_each_glyph(source, [&](const Glyph*& glyph) { glyph = adopted[glyph]; });
      files.push_back(std::move(file));
    }
    files_.clear();
    decoding_.glyphs.clear();
  }

 private:
  bool take_records() {
    std::string_view left = waiting_;
    while (true) {
      std::string_view rest = left;
      const auto head = take_record_head(rest);
      if (!head || head->size > rest.size()) break;
      if (!take_record(head->kind, rest.substr(0, head->size))) return false;
      left = rest.substr(head->size);
    }
    waiting_.erase(0, waiting_.size() - left.size());
    return true;
  }

  bool take_record(std::uint64_t kind, std::string_view bytes) {
    if (kind == static_cast<unsigned>(RecordKind::kGlyph)) {
      Glyph glyph;
      return decode_record(bytes, decoding_, glyph) && decoding_.glyphs.emplace(glyph.name, glyph).second;
    }
    if (kind == static_cast<unsigned>(RecordKind::kFile))
      return decode_record(bytes, decoding_, files_.emplace_back(FileSources{.from_digest = true}));
    if (kind == static_cast<unsigned>(RecordKind::kSource))
      return !files_.empty() && decode_record(bytes, decoding_, files_.back().sources.emplace_back());
    // Of a later release. It is charged for, or nothing would bound the time.
    decoding_.budget_bytes -= std::min(decoding_.budget_bytes, bytes.size() + sizeof(RecordHead));
    return true;
  }

  FrameReader& reader_;
  std::string waiting_;
  std::uint64_t allowed_ = 0;
  Decoding decoding_;
  std::vector<FileSources> files_;
};

Result<void> check_header(std::string_view header) {
  if (!is_digest(header)) return fail(damaged("something else follows it"));
  if (header.size() <= kMagic.size()) return fail(damaged("it ends too soon"));
  const auto version = static_cast<unsigned char>(header.back());
  if (version == kVersion) return {};
  return fail(
      "skipped: a digest of format {}, and this backstay reads format {}; use the release that made it",
      version, kVersion);
}

}  // namespace

const Glyph* GlyphPool::adopt(const Glyph& stored) {
  if (const Glyph* known = catalog_.find(stored.name)) return known;
  const std::lock_guard lock(mutex_);
  Glyph& kept = foreign_.try_emplace(stored.name, stored).first->second;
  // Where digests differ on it, their order must not decide.
  if (record_of(stored) < record_of(kept)) kept = stored;
  return &kept;
}

bool is_digest(std::string_view start) {
  return !start.empty() && kMagic.starts_with(start.substr(0, kMagic.size()));
}

std::string encode_digest(const std::vector<FileSources>& files) {
  std::string out(kMagic);
  out += static_cast<char>(kVersion);
  FrameWriter writer(out);
  std::string bytes;
  const auto write = [&](const auto& record) {
    bytes.clear();
    append_record(bytes, record);
    writer.write(bytes);
  };
  std::unordered_set<const Glyph*> written;
  for (const FileSources& file : files) {
    write(file);
    for (const Source& source : file.sources) {
      for_each_glyph(source, [&](const Glyph* glyph) {
        if (written.insert(glyph).second) write(*glyph);
      });
      write(source);
    }
  }
  writer.finish();
  return out;
}

Result<void> decode_digests(std::string_view start, ByteStream& rest, GlyphPool& glyphs,
                            std::vector<FileSources>& files) {
  FrameReader reader(start, rest);
  Unpacker unpacker(reader);
  while (true) {
    const auto header = reader.read_plain(kMagic.size() + 1);
    if (!header) return fail(damaged(header.error().message));
    if (header->empty()) return {};
    if (auto known = check_header(*header); !known) return known;
    if (auto read = unpacker.read(); !read) return read;
    unpacker.move_to(files, glyphs);
  }
}

}  // namespace backstay
