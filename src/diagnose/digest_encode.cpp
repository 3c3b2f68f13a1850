#include "diagnose/digest_fields.h"
#include "diagnose/digest_records.h"

namespace backstay {
namespace {

void append_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  void put(unsigned field, std::unsigned_integral auto number) {
    append_number(out_, field << 1);
    append_number(out_, number);
  }

  void put(unsigned field, std::string_view bytes) {
    append_number(out_, field << 1 | 1);
    append_number(out_, bytes.size());
    out_ += bytes;
  }

  void put(unsigned field, Duration duration) {
    const auto doubled = static_cast<std::uint64_t>(duration.count()) << 1;
    put(field, duration.count() < 0 ? ~doubled : doubled);
  }

  void put(unsigned field, Time time) { put(field, time.time_since_epoch()); }
  void put(unsigned field, Category category) { put(field, to_string(category)); }
  void put(unsigned field, const Glyph* glyph) { put(field, glyph->name); }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void put(unsigned field, Enum value) {
    put(field, static_cast<unsigned>(value));
  }

  void put(unsigned field, const std::string& text) { put(field, std::string_view(text)); }

  void put(unsigned field, const std::bitset<256>& bits) {
    std::string set;
    for (std::size_t i = 0; bits.any() && i < bits.size(); ++i) {
      if (bits[i]) set += static_cast<char>(i);
    }
    put(field, set);
  }

  template <typename T>
  void put(unsigned field, const std::optional<T>& value) {
    if (value) put(field, *value);
  }

  template <typename T>
  void put(unsigned field, const std::vector<T>& items) {
    for (const T& item : items) put(field, item);
  }

  void put(unsigned field, const HasFields auto& all) {
    std::string bytes;
    Encoder inner(bytes);
    for_each_field(all, [&](unsigned number, const auto& member) { inner.put(number, member); });
    put(field, bytes);
  }

 private:
  std::string& out_;
};

void append(std::string& out, RecordKind kind, const auto& all) {
  Encoder(out).put(static_cast<unsigned>(kind), all);
}

}  // namespace

void append_record(std::string& out, const Glyph& glyph) { append(out, RecordKind::kGlyph, glyph); }
void append_record(std::string& out, const FileSources& file) { append(out, RecordKind::kFile, file); }
void append_record(std::string& out, const Source& source) { append(out, RecordKind::kSource, source); }

}  // namespace backstay
