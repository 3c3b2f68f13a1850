#include "logs/input.h"

#include <algorithm>
#include <cstring>

#include "base/unicode.h"
#include "formats/archive.h"
#include "formats/pickle.h"
#include "logs/flight_dump.h"
#include "logs/flight_file.h"
#include "logs/gathered.h"
#include "logs/utf16_stream.h"
#include "view/html_page.h"

namespace backstay {
namespace {

constexpr std::size_t kBlockBytes = 128 << 10;  // stays in the processor's cache
constexpr std::size_t kSniffBytes = 4096;
constexpr std::size_t kMaxLineBytes = 64 << 20;      // a Redfish log can be one line
constexpr std::uint64_t kMaxSkippedBytes = 1 << 30;  // in search of the end of such a line
constexpr std::uint64_t kMaxHoleBytes = 4ULL << 30;
constexpr std::size_t kMaxDumpBytes = 64 << 20;
constexpr std::size_t kMaxWarnings = 1000;  // about the members of one archive
constexpr int kMaxArchiveDepth = 8;         // a .tar.gz is two

// Runs of zeros do not count: crashes and log rotation leave them in text files.
bool is_binary(std::string_view start) {
  if (JournalExportReader::starts_entry(start)) return false;
  start = start.substr(0, 1024);
  if (!start.empty() && std::ranges::all_of(start, [](unsigned char c) { return c >= ' ' || c == '\n'; }))
    return false;
  std::size_t odd = 0;
  std::size_t others = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const auto c = static_cast<unsigned char>(start[i]);
    if (c == 0 && i > 0 && start[i - 1] == 0) continue;
    const bool is_odd = c < ' ' && !is_space(start[i]) && c != '\x1b' && c != '\a' && c != '\b';
    ++(is_odd ? odd : others);
  }
  return others == 0 || (odd > 2 && odd * 20 > others);
}

std::string binary_warning(std::string_view start) {
  if (start.starts_with("LPKSHHRH"))
    return "skipped: a binary journal; convert it with journalctl --file FILE -o json";
  return "skipped: binary, not a log";
}

// Colour codes, from dmesg --color=always or a saved terminal, would hide the header.
std::string_view without_colours(std::string_view text, std::string& storage) {
  storage.clear();
  for (Scanner s{text}; !s.rest.empty();) {
    storage += s.take(s.rest.find('\x1b'));
    Scanner code = s;
    const bool opens = code.skip("\x1b[");
    code.take_while([](char c) { return is_digit(c) || c == ';'; });
    if (opens && code.skip('m')) {
      s = code;
    } else {
      storage += s.take(1);
    }
  }
  return storage;
}

// Gives the reader each whole line of `text`, and returns what is left.
std::string_view feed_lines(std::string_view text, std::uint64_t& number, GatheredReader& reader) {
  const bool coloured = contains(text, "\x1b");
  std::string storage;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    const auto line = text.substr(0, end);
    reader.add(coloured && !reader.wants_exact_bytes() ? without_colours(line, storage) : line, ++number);
    text.remove_prefix(end + 1);
  }
  return text;
}

std::size_t leading_zeros(std::string_view bytes) {
  const bool all = bytes.starts_with('\0') && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
  return all ? bytes.size() : std::min(bytes.find_first_not_of('\0'), bytes.size());
}

}  // namespace

void InputReader::read(Origin origin) {
  warnings_ = 0;
  auto file = InputFile::open(origin.path);
  if (!file) return warn_about(origin, file.error().message.substr(origin.path.size() + 2));
  origin.modified = file->modified();
  read_stream(*file, origin, 0);
  if (const auto warnings = std::exchange(warnings_, 0); warnings > kMaxWarnings)
    warn_about(origin,
               fmt::format("{} more of its members were skipped", with_commas(warnings - kMaxWarnings)));
  // One long line should not cost its memory for the rest of the run.
  if (buffer_.size() > 8 * kBlockBytes) buffer_ = std::vector<char>();
}

// Enough to tell the format. A log that was truncated while open starts with a hole of zeros, which is
// skipped.
std::string_view InputReader::read_start(ByteStream& stream, const Origin& origin) {
  buffer_.resize(kBlockBytes);
  std::size_t filled = 0;
  std::uint64_t hole = 0;
  while (filled < kSniffBytes && hole < kMaxHoleBytes) {
    const auto size = stream.read(std::span(buffer_).subspan(filled));
    if (!size) warn_about(origin, "cannot read: " + size.error().message);
    if (!size && filled == 0) return {};
    if (!size || *size == 0) break;
    filled += *size;
    const auto zeros = leading_zeros({buffer_.data(), filled});
    if (zeros < 2 && hole == 0) continue;
    std::memmove(buffer_.data(), buffer_.data() + zeros, filled -= zeros);
    hole += zeros;
  }
  if (filled == 0 && hole > 0) warn_about(origin, "skipped: binary, nothing but zeros");
  return {buffer_.data(), filled};
}

void InputReader::read_stream(ByteStream& stream, const Origin& origin, int depth) {
  const std::string_view start = read_start(stream, origin);
  if (start.empty() && is_named_as_dump(origin)) read_flight_file(start, origin, sink_);
  // A report of our own often lies beside the logs that it is of.
  if (start.empty() || start.starts_with(kHtmlPageStart) || sink_.take_whole(origin, start, stream)) return;
  if (is_pickle(start)) return read_dump(std::string(start), stream, origin);
  if (is_archive(start)) {
    if (depth >= kMaxArchiveDepth)
      return warn_about(origin, fmt::format("skipped: packed more than {} deep", depth));
    return read_archive(std::string(start), stream, origin, depth);
  }
  const Encoding encoding = detect_encoding(start);
  if (encoding == Encoding::kBytes) return read_content(start, stream, origin);
  Utf16Stream decoded(start, stream, encoding);
  if (const auto text = read_start(decoded, origin); !text.empty()) read_content(text, decoded, origin);
}

void InputReader::read_content(std::string_view start, ByteStream& stream, const Origin& origin) {
  if (starts_flight_dump(start)) return read_dump(std::string(start), stream, origin);
  if (is_binary(start)) return warn_about(origin, binary_warning(start));
  read_text(start.size(), stream, origin);
}

void InputReader::read_archive(std::string_view start, ByteStream& rest, const Origin& origin, int depth) {
  const auto result = for_each_member(start, rest, [&](const ArchiveMember& member) {
    Origin inner = origin;
    if (!member.name.empty()) {
      const auto name = std::string_view(member.name).substr(member.name.starts_with("./") ? 2 : 0);
      inner.path = fmt::format("{}/{}", origin.path, name);
      inner.name = fmt::format("{}/{}", origin.name, name);
      if (origin.is_argument) inner.root_bytes = origin.path.size() + 1;
      inner.is_argument = false;
      inner.modified = member.modified.value_or(origin.modified);
    }
    read_stream(member.content, inner, depth + 1);
  });
  if (!result) warn_about(origin, result.error().message);
}

// A dump is read whole. Of any other pickle, which may be a model of many gigabytes, the start is enough.
void InputReader::read_dump(std::string bytes, ByteStream& rest, const Origin& origin) {
  const std::size_t start_bytes = bytes.size();
  const bool is_dump = starts_flight_dump(bytes);
  for (auto size = rest.read(buffer_); size != 0U; size = rest.read(buffer_)) {
    if (!size) {
      warn_about(origin, "cannot read: " + size.error().message);
      break;
    }
    if (!is_dump) return warn_about(origin, "skipped: a pickle, but not a flight recorder's dump");
    if (bytes.size() > kMaxDumpBytes)
      return warn_about(origin,
                        fmt::format("skipped: a flight recorder's dump of over {} MB", kMaxDumpBytes >> 20));
    bytes.append(buffer_.data(), *size);
  }
  if (read_flight_file(bytes, origin, sink_)) return on_bytes_ ? on_bytes_(bytes.size()) : void();
  MemoryStream after_start(std::string_view(bytes).substr(start_bytes));
  read_text(bytes.copy(buffer_.data(), start_bytes), after_start, origin);
}

void InputReader::read_text(std::size_t filled, ByteStream& rest, const Origin& origin) {
  std::string_view text(buffer_.data(), filled);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  // Serial consoles end lines with a carriage return alone.
  const bool ends_with_return = !contains(text, "\n") && contains(trim(text), "\r");
  const auto mend = [&](std::size_t from, std::size_t size) {
    if (ends_with_return) std::ranges::replace(std::span(buffer_).subspan(from, size), '\r', '\n');
  };
  mend(0, filled);
  sink_.begin(origin);
  GatheredReader reader(sink_, origin.modified, text);
  std::uint64_t number = 0;
  for (std::size_t fresh = text.size(); fresh > 0;) {
    if (on_bytes_) on_bytes_(fresh);
    // Only the fresh bytes can hold a newline; searching a long line again and again would take square time.
    if (contains(text.substr(text.size() - fresh), "\n")) text = feed_lines(text, number, reader);
    if (!reader.refusal().empty() || sink_.has_had_enough()) {
      text = {};
      break;
    }
    if (text.size() >= kMaxLineBytes) {
      const auto after = skip_line(rest, ends_with_return ? '\r' : '\n');
      sink_.warn(fmt::format("line {} is longer than {} MB; {}", ++number, kMaxLineBytes >> 20,
                             after ? "it was skipped" : "the rest of the file was skipped"));
      text = after.value_or("");
      if (!after) break;
      mend(text.data() - buffer_.data(), text.size());
      text = feed_lines(text, number, reader);
    }
    const std::size_t kept = text.size();
    if (text.data() != buffer_.data()) std::memmove(buffer_.data(), text.data(), kept);
    buffer_.resize(std::max(buffer_.size(), kept + kBlockBytes / 2));
    const auto size =
        rest.read(std::span(buffer_).subspan(kept, std::min(buffer_.size() - kept, kBlockBytes)));
    if (!size) sink_.warn(fmt::format("cannot read past line {}: {}", number, size.error().message));
    fresh = size.value_or(0);
    mend(kept, fresh);
    text = {buffer_.data(), kept + fresh};
  }
  if (!text.empty()) feed_lines(std::string(text) + '\n', number, reader);
  reader.finish();
  if (!reader.refusal().empty()) sink_.warn(reader.refusal() + "; the rest of the file was skipped");
  sink_.end();
}

// Returns what was read after the end of the line, or nothing if no end is found.
std::optional<std::string_view> InputReader::skip_line(ByteStream& rest, char line_end) {
  for (std::uint64_t skipped = 0; skipped < kMaxSkippedBytes;) {
    const auto size = rest.read(std::span(buffer_).first(kBlockBytes));
    if (!size) sink_.warn("cannot read: " + size.error().message);
    if (!size || *size == 0) break;
    const std::string_view text(buffer_.data(), *size);
    if (const auto end = text.find(line_end); end != std::string_view::npos) return text.substr(end + 1);
    skipped += *size;
  }
  return std::nullopt;
}

void InputReader::warn_about(const Origin& origin, std::string message) {
  if (++warnings_ > kMaxWarnings) return;
  sink_.begin(origin);
  sink_.warn(std::move(message));
  sink_.end();
}

}  // namespace backstay
