#include <algorithm>
#include <limits>

#include "base/shape.h"
#include "diagnose/digest_fields.h"
#include "diagnose/digest_records.h"

namespace backstay {
namespace {

// About 18,000 years either way: beyond any stamp, and no sum of a few overflows.
constexpr std::uint64_t kMaxDoubledMicroseconds = 1ULL << 60;

constexpr Channel last_of(Channel /*type*/) { return Channel::kTool; }
constexpr Clock last_of(Clock /*type*/) { return Clock::kExact; }
constexpr Role last_of(Role /*type*/) { return Role{kRoleNames.size() - 1}; }
constexpr Severity last_of(Severity /*type*/) { return Severity{kSeverityNames.size() - 1}; }
constexpr Subject last_of(Subject /*type*/) { return Subject{kSubjectNames.size() - 1}; }

bool take_number(std::string_view& bytes, std::uint64_t& number) {
  number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

struct Field {
  std::uint64_t number = 0;
  bool has_bytes = false;
  std::uint64_t value = 0;
  std::string_view bytes;
};

bool take_field(std::string_view& bytes, Field& field) {
  std::uint64_t key = 0;
  if (!take_number(bytes, key) || !take_number(bytes, field.value)) return false;
  field.number = key >> 1;
  field.has_bytes = (key & 1) != 0;
  if (!field.has_bytes) return true;
  if (field.value > bytes.size()) return false;
  field.bytes = bytes.substr(0, field.value);
  bytes.remove_prefix(field.value);
  return true;
}

// Of `field` and those of its number that follow it at once.
std::size_t run_length(const Field& field, std::string_view rest) {
  std::size_t count = 1;
  for (Field next; take_field(rest, next) && next.number == field.number;) ++count;
  return count;
}

class Decoder {
 public:
  explicit Decoder(Decoding& decoding) : decoding_(decoding) {}

  // Fields of a later release are passed over.
  bool get_fields(std::string_view bytes, HasFields auto& all) {
    bool sound = true;
    for (Field field; sound && !bytes.empty();) {
      if (!take_field(bytes, field)) return false;
      for_each_field(all, [&](unsigned number, auto& member) {
        if (number == field.number) sound = make_room(field, bytes, member) && get(field, member);
      });
    }
    return sound;
  }

  bool spend(std::uint64_t bytes) {
    const bool covered = bytes <= decoding_.budget_bytes;
    decoding_.budget_bytes -= std::min(bytes, decoding_.budget_bytes);
    return covered;
  }

 private:
  static bool make_room(const Field& /*field*/, std::string_view /*rest*/, const auto& /*member*/) {
    return true;
  }

  // A list's items stand together, so it is allocated once and has no slack.
  template <typename T>
  bool make_room(const Field& field, std::string_view rest, std::vector<T>& items) {
    if (!items.empty()) return items.size() < items.capacity();
    const std::size_t count = run_length(field, rest);
    if (!spend(count * sizeof(T))) return false;
    items.reserve(count);
    return true;
  }

  template <std::unsigned_integral T>
  static bool get(const Field& field, T& number) {
    number = static_cast<T>(field.value);
    return !field.has_bytes && field.value <= std::numeric_limits<T>::max();
  }

  bool get(const Field& field, std::string& text) {
    if (!field.has_bytes || !spend(field.bytes.size())) return false;
    text = field.bytes;
    return true;
  }

  static bool get(const Field& field, Duration& duration) {
    const auto half = static_cast<Duration::rep>(field.value >> 1);
    duration = Duration((field.value & 1) != 0 ? ~half : half);
    return !field.has_bytes && field.value < kMaxDoubledMicroseconds;
  }

  static bool get(const Field& field, Time& time) {
    Duration since{};
    const bool sound = get(field, since);
    time = Time(since);
    return sound;
  }

  static bool get(const Field& field, Category& category) {
    category = parse_category(field.bytes).value_or(Category::kUnknown);
    return field.has_bytes;
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  static bool get(const Field& field, Enum& value) {
    if (field.has_bytes || field.value > static_cast<std::uint64_t>(last_of(value))) return false;
    value = static_cast<Enum>(field.value);
    return true;
  }

  bool get(const Field& field, const Glyph*& glyph) const {
    const auto found = decoding_.glyphs.find(field.bytes);
    if (!field.has_bytes || found == decoding_.glyphs.end()) return false;
    glyph = &found->second;
    return true;
  }

  static bool get(const Field& field, std::bitset<256>& bits) {
    if (!field.has_bytes) return false;
    for (const char bit : field.bytes) bits.set(static_cast<unsigned char>(bit));
    return true;
  }

  template <typename T>
  bool get(const Field& field, std::optional<T>& value) {
    return get(field, value.emplace());
  }

  template <typename T>
  bool get(const Field& field, std::vector<T>& items) {
    return get(field, items.emplace_back());
  }

  bool get(const Field& field, HasFields auto& all) {
    return field.has_bytes && get_fields(field.bytes, all);
  }

  Decoding& decoding_;
};

bool decode(std::string_view bytes, Decoding& decoding, auto& all) {
  Decoder decoder(decoding);
  return decoder.spend(sizeof(all)) && decoder.get_fields(bytes, all);
}

}  // namespace

std::optional<RecordHead> take_record_head(std::string_view& bytes) {
  std::string_view rest = bytes;
  RecordHead head;
  if (!take_number(rest, head.kind) || !take_number(rest, head.size)) return std::nullopt;
  head.kind >>= 1;
  bytes = rest;
  return head;
}

bool decode_record(std::string_view bytes, Decoding& decoding, Glyph& glyph) {
  return decode(bytes, decoding, glyph) && !glyph.name.empty();
}

bool decode_record(std::string_view bytes, Decoding& decoding, FileSources& file) {
  return decode(bytes, decoding, file) && file.part < file.parts && file.parts <= kMaxParts;
}

bool decode_record(std::string_view bytes, Decoding& decoding, Source& source) {
  if (!decode(bytes, decoding, source) || source.origin.root_bytes > source.origin.path.size()) return false;
  std::uint64_t end = 0;
  for (UnknownLine& line : source.unknown) {
    if (line.shape_offset < end) return false;
    end = std::uint64_t{line.shape_offset} + line.shape_size;
    if (end > source.shapes.size()) return false;
    line.shape_hash = hash_text(source.shape_of(line));
  }
  const auto has_glyph = [](const auto& item) { return item.glyph != nullptr; };
  return std::ranges::all_of(source.bursts, has_glyph) && std::ranges::all_of(source.remarks, has_glyph);
}

}  // namespace backstay
