#include "redact/rewrite.h"

#include <algorithm>

#include "base/text.h"
#include "logs/journal.h"
#include "logs/wrapping.h"

namespace backstay {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kStepBytes = 64 << 10;
constexpr std::size_t kMaxLineBytes = 256 << 20;
constexpr auto kNone = std::string_view::npos;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

void append_sized(std::string& out, std::string_view text, int size_bytes) {
  for (int i = 0; i < size_bytes; ++i) out += static_cast<char>(std::uint64_t{text.size()} >> (8 * i));
  out += text;
}

// journalctl -o json gives a message that is not plain text as an array of bytes.
std::string change_byte_array(std::string_view line, const ChangeText& change) {
  const auto key = line.starts_with('{') ? line.find("\"MESSAGE\"") : kNone;
  const auto open = key == kNone ? kNone : line.find_first_not_of(": ", key + 9);
  const auto close = open != kNone && line[open] == '[' ? line.find(']', open) : kNone;
  if (close == kNone) return std::string(line);
  std::string message;
  for (const auto item : split(line.substr(open + 1, close - open - 1), ',')) {
    const auto byte = parse_u64(trim(item));
    if (!byte) return std::string(line);
    message += static_cast<char>(*byte);
  }
  std::vector<std::string> items;
  for (const char c : change(message)) items.push_back(std::to_string(static_cast<unsigned char>(c)));
  return fmt::format("{}{}{}", line.substr(0, open + 1), join(items, ","), line.substr(close));
}

// In the export format a name alone on its line is followed by a size and that many bytes.
bool is_binary_field(std::string_view line) {
  return !line.empty() &&
         std::ranges::all_of(line, [](char c) { return is_upper(c) || is_digit(c) || c == '_'; });
}

class LineChanger {
 public:
  LineChanger(std::string_view start, const ChangeText& change)
      : change_(change), is_export_(JournalExportReader::starts_entry(start)), width_(wrapped_width(start)) {}

  // Returns what is left because it is not whole.
  std::string_view add(std::string_view text) {
    for (auto end = text.find('\n'); end != kNone; end = text.find('\n')) {
      const auto line = text.substr(0, end);
      auto rest = text.substr(end + 1);
      if (is_export_ && is_binary_field(line)) {
        const auto size = little_endian(rest.substr(0, 8));
        if (rest.size() < 8 || size > rest.size() - 8) break;
        out_.append(line).append(1, '\n');
        append_sized(out_, change_(rest.substr(8, size)), 8);
        rest.remove_prefix(8 + size);
      } else {
        width_ == 0 ? put(line, "\n") : add_wrapped(line);
      }
      text = rest;
    }
    return text;
  }

  void finish(std::string_view last) {
    if (!held_.empty() && starts_anew(last)) put(std::exchange(held_, {}), "\n");
    put(held_.append(last), "");
  }

  std::string take() { return std::exchange(out_, {}); }

 private:
  void put(std::string_view line, std::string_view ending) {
    out_.append(change_(change_byte_array(line, change_))).append(ending);
  }

  // Lines that a terminal cut are joined: a name may lie across the cut, and the widths are about to change.
  void add_wrapped(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!held_.empty() && (starts_anew(line) || held_.size() > kStepBytes))
      put(std::exchange(held_, {}), "\n");
    held_ += line;
    if (columns_of(line) != width_) put(std::exchange(held_, {}), "\n");
  }

  const ChangeText& change_;
  bool is_export_;
  std::size_t width_;
  std::string held_;
  std::string out_;
};

// What follows each opcode of protocols 2 to 5 that plain data needs.
struct Operand {
  std::string_view opcodes;
  std::size_t size;
  char rewritten_as = 0;  // for a string, whose size the operand is: its opcode with a size of four bytes
};
constexpr Operand kOperands[] = {
    {"()]}N012aelstdu.\x85\x86\x87\x88\x89\x8f\x90\x91\x94"sv, 0},
    {"Khq\x80"sv, 1},
    {"M"sv, 2},
    {"Jjr"sv, 4},
    {"G\x95"sv, 8},
    {"\x8a"sv, 1, '\x8a'},
    {"\x8c"sv, 1, 'X'},
    {"X"sv, 4, 'X'},
    {"U"sv, 1, 'T'},
    {"T"sv, 4, 'T'},
};
constexpr char kFrame = '\x95';
constexpr char kLong = '\x8a';

}  // namespace

Result<void> rewrite_lines(std::string_view start, ByteStream& rest, const ChangeText& change,
                           const WriteBytes& write) {
  LineChanger changer(start, change);
  std::string waiting(start);
  Result<std::size_t> fresh = start.size();
  while (fresh && *fresh > 0) {
    if (contains(std::string_view(waiting).substr(waiting.size() - *fresh), "\n")) {
      waiting.erase(0, waiting.size() - changer.add(waiting).size());
      if (auto written = write(changer.take()); !written) return written;
    }
    const std::size_t used = waiting.size();
    if (used >= kMaxLineBytes) return fail("a line is longer than {} MB", kMaxLineBytes >> 20);
    waiting.resize(used + kStepBytes);
    fresh = rest.read({waiting.data() + used, kStepBytes});
    waiting.resize(used + fresh.value_or(0));
  }
  // A line that damage cut short may end in half a name.
  if (!fresh) return fail(fresh.error());
  changer.finish(waiting);
  return write(changer.take());
}

std::optional<std::string> rewrite_pickle(std::string_view bytes, const ChangeText& change) {
  std::string out;
  while (!bytes.empty()) {
    const char opcode = bytes.front();
    const auto* operand =
        std::ranges::find_if(kOperands, [&](const Operand& o) { return o.opcodes.find(opcode) != kNone; });
    if (operand == std::end(kOperands) || bytes.size() <= operand->size) return std::nullopt;
    const auto head = bytes.substr(0, 1 + operand->size);
    bytes.remove_prefix(head.size());
    if (operand->rewritten_as == 0) {
      // Frames are optional, and their sizes would now be wrong.
      if (opcode != kFrame) out += head;
      if (opcode == '.') return out;
      continue;
    }
    const auto text = bytes.substr(0, little_endian(head.substr(1)));
    bytes.remove_prefix(text.size());
    if (opcode == kLong) {
      out.append(head).append(text);
    } else {
      out += operand->rewritten_as;
      append_sized(out, change(text), 4);
    }
  }
  return std::nullopt;
}

}  // namespace backstay
