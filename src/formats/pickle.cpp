#include "formats/pickle.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "base/text.h"
#include "base/unicode.h"

namespace backstay {
namespace {

using Kind = PickleValue::Kind;
using Cause = PickleError::Cause;

constexpr std::size_t kMaxValues = 2'000'000;
constexpr std::size_t kMaxOpcodes = 16'000'000;
constexpr std::uint32_t kMaxDepth = 100;
// In values, with each repeat written out. It bounds the work of whoever walks the result.
constexpr std::uint64_t kMaxExpanded = 100'000'000;
constexpr std::size_t kBytesPerValue = 16;
constexpr std::size_t kInertScale = 8;

// The opcodes are those of CPython's Lib/pickletools.py.
enum Opcode : unsigned char {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kLong4 = 0x8b,
  kShortBinUnicode = 0x8c,
  kBinUnicode8 = 0x8d,
  kBinBytes8 = 0x8e,
  kEmptySet = 0x8f,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

constexpr std::pair<unsigned char, std::string_view> kRunsCode[] = {
    {'c', "GLOBAL"}, {0x93, "STACK_GLOBAL"}, {'R', "REDUCE"},     {'b', "BUILD"}, {'i', "INST"},
    {'o', "OBJ"},    {0x81, "NEWOBJ"},       {0x92, "NEWOBJ_EX"}, {0x82, "EXT1"}, {0x83, "EXT2"},
    {0x84, "EXT4"},  {'P', "PERSID"},        {'Q', "BINPERSID"}};

// Python writes a lone surrogate as if it were a character.
bool is_python_text(std::string_view text) {
  while (!text.empty()) {
    const auto follows = [&](std::size_t at) {
      return (static_cast<unsigned char>(text[at]) & 0xC0) == 0x80;
    };
    const bool is_three = text.size() >= 3 && text[0] == '\xED' && follows(1) && follows(2);
    const std::size_t length = is_three ? 3 : utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

// The stack machine. After an error each step does nothing harmful, so only the loop checks for one.
class Machine {
 public:
  Machine(std::string_view bytes, bool inert) : rest_(bytes), size_(bytes.size()), inert_(inert) {}

  tl::expected<Pickle, PickleError> run() {
    if (!is_pickle(rest_)) refuse("not a pickle of protocol 2 to 5");
    for (std::size_t count = 0; !error_; ++count) {
      if (count == scaled(kMaxOpcodes))
        refuse(fmt::format("the pickle has more than {} opcodes", with_commas(count)), Cause::kPastLimit);
      offset_ = position();
      const auto opcode = static_cast<unsigned char>(number(1));
      if (opcode == kStop) break;
      step(opcode);
      if (opcode != kFrame && offset_ < frame_end_ && position() > frame_end_) damaged();
    }
    if (stack_.size() != 1 || !marks_.empty() || position() < frame_end_) damaged();
    if (error_) return tl::unexpected(*error_);
    pickle_.root = &pickle_.values[stack_.front()];
    pickle_.size_bytes = size_ - rest_.size();
    return std::move(pickle_);
  }

 private:
  struct Extent {
    std::uint64_t expanded = 1;
    std::uint32_t depth = 0;
    bool placed = false;  // in a container, after which it may not change
  };

  void step(unsigned char opcode);
  void step_inertly(unsigned char opcode);

  std::uint64_t scaled(std::uint64_t limit) const { return inert_ ? limit * kInertScale : limit; }

  std::size_t position() const { return size_ - rest_.size(); }

  void refuse(std::string message, Cause cause = Cause::kDamaged) {
    if (!error_) error_ = PickleError{std::move(message), cause};
  }
  void truncated() { refuse("the pickle is truncated", Cause::kTruncated); }
  void damaged() { refuse(fmt::format("the pickle is damaged at byte {}", offset_)); }

  void refuse_opcode(unsigned char opcode) {
    const auto* found = std::ranges::find(kRunsCode, opcode, [](const auto& row) { return row.first; });
    refuse(found == std::end(kRunsCode)
               ? fmt::format("the pickle has the unknown opcode {:#04x} at byte {}", opcode, offset_)
               : fmt::format("the pickle would import or call code ({} at byte {}); only plain data is read",
                             found->second, offset_));
  }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) truncated();
    const auto bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  static std::uint64_t little_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i)
      value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    return value;
  }
  std::uint64_t number(std::size_t size) { return little_endian(take(size)); }

  void push(PickleValue value) {
    if (extents_.size() == scaled(kMaxValues))
      refuse(fmt::format("the pickle holds more than {} values", with_commas(extents_.size())),
             Cause::kPastLimit);
    stack_.push_back(static_cast<std::uint32_t>(extents_.size()));
    extents_.push_back({.expanded = 1 + value.text.size() / kBytesPerValue});
    pickle_.values.push_back(std::move(value));
  }

  void push_text(std::size_t size_bytes) { push({.kind = Kind::kText, .text = take(number(size_bytes))}); }
  void push_unicode(std::size_t size_bytes) {
    push_text(size_bytes);
    if (inert_ && !is_python_text(pickle_.values.back().text)) damaged();
  }

  // A frame holds whole opcodes, and no other frame.
  void begin_frame() {
    const std::uint64_t size = number(8);
    if (!inert_) return;
    if (offset_ < frame_end_) return damaged();
    if (size > rest_.size()) return truncated();
    frame_end_ = position() + size;
  }

  void push_unsigned(std::size_t size) {
    push({.kind = Kind::kInteger, .integer = static_cast<std::int64_t>(number(size))});
  }

  void push_signed(std::string_view bytes) {
    if (bytes.size() > 8) return push({});
    const auto spare = bytes.empty() ? 0 : 64 - 8 * bytes.size();
    const auto value = static_cast<std::int64_t>(little_endian(bytes) << spare) >> spare;
    push({.kind = Kind::kInteger, .integer = value});
  }

  // Where the values since the last mark start.
  std::size_t pop_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) return last(stack_.size() + 1);
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  // Where the last so many values start.
  std::size_t last(std::size_t count) {
    const std::size_t floor = inert_ && !marks_.empty() ? marks_.back() : 0;
    if (floor + count > stack_.size()) damaged();
    return stack_.size() - std::min(count, stack_.size());
  }

  // Moves the values from there on into the container under them.
  void fill(Kind kind, std::size_t from) {
    if (from == 0 || pickle_.values[stack_[from - 1]].kind != kind) return damaged();
    if (kind == Kind::kDict && (stack_.size() - from) % 2 != 0) return damaged();
    Extent& extent = extents_[stack_[from - 1]];
    auto& items = pickle_.values[stack_[from - 1]].items;
    for (const std::uint32_t item : std::span(stack_).subspan(from)) {
      extents_[item].placed = true;
      if (extent.placed) return refuse("the pickle holds a value that holds itself", Cause::kPastLimit);
      extent.expanded += extents_[item].expanded;
      extent.depth = std::max(extent.depth, extents_[item].depth + 1);
      items.push_back(&pickle_.values[item]);
    }
    stack_.resize(from);
    if (extent.depth > kMaxDepth)
      refuse(fmt::format("the pickle is nested more than {} deep", kMaxDepth), Cause::kPastLimit);
    if (extent.expanded > scaled(kMaxExpanded))
      refuse(fmt::format("the pickle's repeats expand to more than {} values",
                         with_commas(scaled(kMaxExpanded))),
             Cause::kPastLimit);
  }

  // Replaces the values from there on with a container of them.
  void wrap(Kind kind, std::size_t from) {
    push({.kind = kind});
    const auto moved = std::span(stack_).subspan(from);
    std::ranges::rotate(moved, moved.end() - 1);
    fill(kind, from + 1);
  }
  void make_tuple(std::size_t from) { wrap(Kind::kList, from); }

  // As fill(), where the container may be an object, such as an OrderedDict.
  void extend(Kind kind, std::size_t from) {
    if (from == 0 || pickle_.values[stack_[from - 1]].kind != Kind::kObject) return fill(kind, from);
    wrap(kind, from);
    fill(Kind::kObject, from);
  }

  void push_line() {
    push({.kind = Kind::kText, .text = take(rest_.find('\n'))});
    take(1);
  }

  // Picklers number the memo in order, from 0 or from 1.
  void put(std::uint64_t index) {
    if (stack_.empty() || index > memo_.size() + 1) return damaged();
    if (index >= memo_.size()) memo_.resize(index + 1, stack_.back());
    memo_[index] = stack_.back();
  }

  void get(std::uint64_t index) {
    if (index >= memo_.size()) return damaged();
    stack_.push_back(memo_[index]);
  }

  std::string_view rest_;
  std::size_t size_;
  bool inert_;
  std::size_t offset_ = 0;  // of the opcode at hand
  std::size_t frame_end_ = 0;
  Pickle pickle_;
  std::vector<Extent> extents_;  // beside the values
  std::vector<std::uint32_t> stack_;
  std::vector<std::uint32_t> marks_;
  std::vector<std::uint32_t> memo_;
  std::optional<PickleError> error_;
};

void Machine::step(unsigned char opcode) {
  // clang-format off
  switch (opcode) {
    case kProto: take(1); return;
    case kFrame: return begin_frame();
    case kMark: return marks_.push_back(static_cast<std::uint32_t>(stack_.size()));
    case kPop: return stack_.resize(last(1));
    case kPopMark: return stack_.resize(pop_mark());
    case kNone: return push({});
    case kNewTrue: return push({.kind = Kind::kBool, .integer = 1});
    case kNewFalse: return push({.kind = Kind::kBool});
    case kBinInt1: return push_unsigned(1);
    case kBinInt2: return push_unsigned(2);
    case kBinInt: return push_signed(take(4));
    case kLong1: return push_signed(take(number(1)));
    case kLong4: return push_signed(take(number(4)));
    case kBinFloat: return push({.kind = Kind::kFloat, .real = std::bit_cast<double>(__builtin_bswap64(number(8)))});
    case kShortBinUnicode: return push_unicode(1);
    case kBinUnicode: return push_unicode(4);
    case kBinUnicode8: return push_unicode(8);
    case kShortBinString: case kShortBinBytes: return push_text(1);
    case kBinString: case kBinBytes: return push_text(4);
    case kBinBytes8: case kByteArray8: return push_text(8);
    case kEmptyList: case kEmptyTuple: case kEmptySet: return push({.kind = Kind::kList});
    case kEmptyDict: return push({.kind = Kind::kDict});
    case kTuple1: case kTuple2: case kTuple3: return make_tuple(last(opcode - kTuple1 + 1));
    case kTuple: case kFrozenSet: return make_tuple(pop_mark());
    case kAppend: return extend(Kind::kList, last(1));
    case kAppends: case kAddItems: return extend(Kind::kList, pop_mark());
    case kSetItem: return extend(Kind::kDict, last(2));
    case kSetItems: return extend(Kind::kDict, pop_mark());
    case kBinPut: return put(number(1));
    case kLongBinPut: return put(number(4));
    case kMemoize: return put(memo_.size());
    case kBinGet: return get(number(1));
    case kLongBinGet: return get(number(4));
    default: return inert_ ? step_inertly(opcode) : refuse_opcode(opcode);
  }
  // clang-format on
}

void Machine::step_inertly(unsigned char opcode) {
  // clang-format off
  switch (opcode) {
    case kGlobal: push_line(); push_line(); return make_tuple(last(2));
    case kStackGlobal: return make_tuple(last(2));
    case kNewObjEx: make_tuple(last(2)); return wrap(Kind::kObject, last(2));
    case kReduce: case kNewObj: return wrap(Kind::kObject, last(2));
    case kBuild: return fill(Kind::kObject, last(1));
    case kBinPersId: return;
    default: return damaged();
  }
  // clang-format on
}

}  // namespace

const PickleValue& PickleValue::operator[](std::string_view key) const {
  static const PickleValue missing;
  for (std::size_t i = 0; kind == Kind::kDict && i + 1 < items.size(); i += 2) {
    if (items[i]->kind == Kind::kText && items[i]->text == key) return *items[i + 1];
  }
  for (std::size_t i = 2; kind == Kind::kObject && i < items.size(); ++i) {
    if (const PickleValue& member = (*items[i])[key]; &member != &missing) return member;
  }
  return missing;
}

bool is_pickle(std::string_view start) {
  return start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

Result<Pickle> parse_pickle(std::string_view bytes) {
  return Machine(bytes, false).run().map_error([](const PickleError& error) { return Error{error.message}; });
}

tl::expected<Pickle, PickleError> parse_pickle_inertly(std::string_view bytes) {
  return Machine(bytes, true).run();
}

}  // namespace backstay
