#include "checkpoint/torch_file.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "checkpoint/checksum.h"
#include "formats/pickle.h"

namespace backstay::ckpt {
namespace {

using Kind = PickleValue::Kind;

constexpr std::uint64_t kLargestPickle = 64 << 20;
constexpr std::uint64_t kLargestSafetensorsHeader = 100'000'000;  // the library's own limit

constexpr std::pair<std::string_view, std::uint64_t> kStorageSizes[] = {
    {"BoolStorage", 1},          {"ByteStorage", 1}, {"CharStorage", 1},         {"UntypedStorage", 1},
    {"ShortStorage", 2},         {"HalfStorage", 2}, {"BFloat16Storage", 2},     {"IntStorage", 4},
    {"FloatStorage", 4},         {"LongStorage", 8}, {"ComplexFloatStorage", 8}, {"DoubleStorage", 8},
    {"ComplexDoubleStorage", 16}};

bool starts_as_legacy(std::string_view start) {
  constexpr std::string_view kMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  return is_pickle(start) && contains(start.substr(0, 32), kMagic);
}

// A persistent id: ("storage", class, key, device, elements, ...).
bool is_storage(const PickleValue& value) {
  return value.kind == Kind::kList && value.items.size() >= 5 && value.items[0]->text == "storage" &&
         value.items[1]->items.size() == 2;
}

// The keys that lead to a storage, joined by dots.
std::optional<std::string> name_of_storage(const PickleValue& value, std::string_view key) {
  if (is_storage(value)) return value.items[2]->text == key ? std::optional("") : std::nullopt;
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    auto name = name_of_storage(*value.items[i], key);
    if (!name) continue;
    if (value.kind != Kind::kDict || i % 2 == 0) return name;
    const PickleValue& label = *value.items[i - 1];
    const std::string head =
        label.kind == Kind::kText ? std::string(label.text) : std::to_string(label.integer);
    return name->empty() ? head : head + "." + *name;
  }
  return std::nullopt;
}

std::string describe(FileWindow& window, std::span<const ZipMember> members, const ZipMember& member) {
  const auto words = split(member.name, '/');
  const ZipMember& first = members.front();
  if (words.size() == 3 && words[1] == "data" && first.name.ends_with("/data.pkl") &&
      first.data.size() <= kLargestPickle) {
    const auto pickle = parse_pickle_inertly(window.read(first.data.begin, first.data.size()).value_or(""));
    const auto name = pickle ? name_of_storage(*pickle->root, words[2]) : std::nullopt;
    if (name && !name->empty()) return "tensor " + *name;
  }
  return "its member " + member.name;
}

bool ends_in_another_archive(FileWindow& window) {
  const auto begin = find_zip_start(window, window.file().size());
  return begin && *begin > 0 && read_zip(window, {*begin, window.file().size()});
}

Checked<void> check_archive(FileWindow& window, Depth depth) {
  const auto members = read_zip(window, {0, window.file().size()});
  if (!members && ends_in_another_archive(window))
    return cannot_tell(
        "it holds more than one archive, as a DCP shard does, which is verified with its folder");
  if (!members) return tl::unexpected(members.error());
  if (depth == Depth::kTrailers) return {};
  const auto outcomes = check_crcs(window.file(), *members);
  if (!outcomes) return tl::unexpected(outcomes.error());
  auto worst = std::ranges::find(*outcomes, CrcOutcome::kDiffers);
  if (worst == outcomes->end()) worst = std::ranges::max_element(*outcomes);
  if (*worst == CrcOutcome::kMatches) return {};
  Flaw flaw = crc_flaw(*worst, describe(window, *members, (*members)[worst - outcomes->begin()]));
  if (const auto hit = std::ranges::count(*outcomes, CrcOutcome::kDiffers); hit > 1) {
    flaw.message += fmt::format("; {} are damaged in all", counted(hit, "member"));
  }
  return tl::unexpected(flaw);
}

// The old format is five pickles, of which the fourth is the object and the fifth lists its storages. Then
// comes each storage, after eight bytes that give its length. Nothing if a storage's type is not known.
tl::expected<std::optional<std::uint64_t>, PickleError> legacy_size(std::string_view start) {
  std::uint64_t size = 0;
  std::map<std::string_view, std::uint64_t> storages;
  for (int number = 1; number <= 5; ++number) {
    // With padding, a pickle that is cut within its first bytes is truncated like any other.
    const auto pickle = parse_pickle_inertly(start.size() - size > 2 ? start.substr(size) : "\x80\x02(");
    if (!pickle) return tl::unexpected(pickle.error());
    size += pickle->size_bytes;
    for (const PickleValue& value : pickle->values) {
      if (number != 4 || !is_storage(value)) continue;
      const auto* type = std::ranges::find(kStorageSizes, value.items[1]->items[1]->text,
                                           [](const auto& row) { return row.first; });
      if (type == std::end(kStorageSizes)) return std::nullopt;
      storages[value.items[2]->text] = 8 + type->second * static_cast<std::uint64_t>(value.items[4]->integer);
    }
  }
  for (const auto& [key, bytes] : storages) size += bytes;
  return size;
}

Checked<void> check_legacy(FileWindow& window, Depth depth) {
  const std::uint64_t size = window.file().size();
  for (const std::uint64_t most : {kLargestPickle / 64, kLargestPickle}) {
    const auto start = window.read(0, std::min(size, most));
    if (!start) return tl::unexpected(start.error());
    const auto needed = legacy_size(*start);
    if (needed && *needed > size) {
      return damaged("it is cut short, at {} of {}", with_commas(size), counted(needed->value_or(0), "byte"));
    }
    if (needed || needed.error().cause != PickleError::Cause::kTruncated) break;
    if (size <= most) return damaged("it is cut short, at {}", counted(size, "byte"));
  }
  if (depth == Depth::kTrailers) return {};
  return cannot_tell("it is in torch.save's old format, which carries no checksum");
}

}  // namespace

Flaw in_file(const std::string& path, Flaw flaw) {
  if (!flaw.message.starts_with(path + ": ")) flaw.message = fmt::format("{}: {}", path, flaw.message);
  return flaw;
}

bool starts_as_torch_save(std::string_view start) {
  return starts_as_legacy(start) || (start.starts_with("PK\3\4") && contains(start, "/data.pkl"));
}

Checked<bool> should_be_zip(FileWindow& window, ByteRange range) {
  const auto start = window.read(range.begin, std::min<std::uint64_t>(range.size(), 64));
  if (!start) return tl::unexpected(start.error());
  if (std::string_view("PK\3\4").starts_with(start->substr(0, 4))) return true;
  if (start->find_first_not_of('\0') == std::string_view::npos) return true;
  const std::uint64_t tail = std::min<std::uint64_t>(range.size(), 22);
  return window.read(range.end - tail, tail).map([](std::string_view end) {
    return end.starts_with("PK\5\6");
  });
}

Flaw crc_flaw(CrcOutcome outcome, std::string_view subject) {
  if (outcome == CrcOutcome::kDiffers) return {fmt::format("{} does not match its CRC-32", subject)};
  if (outcome == CrcOutcome::kAbsent)
    return {"it was saved with CRCs switched off, so it carries no checksum", false};
  return {fmt::format("{} is compressed in a way that PyTorch does not write", subject), false};
}

Checked<void> check_torch_save(const ReadableFile& file, Depth depth) {
  if (file.size() == 0) return damaged("it is empty");
  FileWindow window(file);
  const auto start = window.read(0, std::min<std::uint64_t>(file.size(), 64));
  if (!start) return tl::unexpected(start.error());
  if (starts_as_legacy(*start)) return check_legacy(window, depth);
  const auto is_zip = should_be_zip(window, {0, file.size()});
  if (!is_zip) return tl::unexpected(is_zip.error());
  if (*is_zip) return check_archive(window, depth);
  return cannot_tell("it is in no format of torch.save; either it is something else, or it is overwritten");
}

bool starts_as_safetensors(FileWindow& window, std::uint64_t offset) {
  const auto start = window.read(offset, 9);
  return start && start->back() == '{' && little_endian(*start) <= kLargestSafetensorsHeader;
}

Checked<void> check_safetensors(FileWindow& window, std::uint64_t offset, Depth depth) {
  const auto start = window.read(offset, 8);
  if (!start) return tl::unexpected(start.error());
  const std::uint64_t header_size = little_endian(*start);
  if (header_size > kLargestSafetensorsHeader) return damaged("its safetensors header is damaged");
  const auto text = window.read(offset + 8, header_size);
  if (!text) return tl::unexpected(text.error());
  const auto header = parse_json(*text);
  if (!header && is_json_past_limit(header.error())) return cannot_tell("its header is too large to read");
  if (!header || header->kind != Json::Kind::kObject) return damaged("its safetensors header is damaged");
  std::uint64_t data_size = 0;
  for (const Json& tensor : header->items) {
    if (tensor.key == "__metadata__") continue;
    const auto& offsets = tensor["data_offsets"].items;
    const auto end = offsets.size() == 2 ? whole_number(offsets[1]) : std::nullopt;
    if (!end) return damaged("its safetensors header is damaged at tensor {}", tensor.key);
    data_size = std::max(data_size, *end);
  }
  const std::uint64_t size = window.file().size();
  if (const std::uint64_t needed = offset + 8 + header_size + data_size; needed != size) {
    return damaged("it is {}: {} where its header gives {}", size < needed ? "cut short" : "too long",
                   counted(size, "byte"), with_commas(needed));
  }
  if (depth == Depth::kTrailers) return {};
  return cannot_tell("its size is right, but safetensors carries no checksum");
}

}  // namespace backstay::ckpt
