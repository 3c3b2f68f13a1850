#include "catalog/error_records.h"

#include <array>

#include "base/text.h"
#include "catalog/component.h"
#include "catalog/pattern.h"

namespace backstay {
namespace {

constexpr std::uint64_t kUncorrected = std::uint64_t{1} << 61;

// The error code 000F 0000 1MMM CCCC is the memory controller's, whatever F, M and C are.
bool from_memory_controller(std::uint64_t status) { return (status & 0xEF80) == 0x0080; }

// Of a pattern with one group.
std::string_view field(const Pattern& pattern, std::string_view text) {
  const auto captures = pattern.capture(text);
  return captures && !captures->empty() ? captures->front().text : std::string_view();
}

struct SectionKind {
  std::string_view mark;
  std::array<std::string_view, 3> glyphs;  // corrected, recoverable, fatal
};

constexpr std::array kSectionKinds{
    SectionKind{"section_type: PCIe", {"pcie.ce", "pcie.ue", "pcie.fatal"}},
    SectionKind{"section_type: memory", {"mem.ce", "mem.ue", "mem.ue"}},
    SectionKind{"processor error", {"cpu.mce.corrected", "cpu.fault", "cpu.mce.uncorrected"}},
    SectionKind{"", {"host.corrected_error", "host.platform_error", "host.fatal_error"}},
};

struct Section {
  std::string_view text;
  std::size_t level = 0;
};

// One record can hold several sections, and corrected ones may come before the one that matters.
std::optional<Section> worst_section(std::string_view text) {
  static const Pattern start_pattern(R"(Error \d+, type: (?:corrected|recoverable|fatal))");
  static const Pattern severity_pattern(R"(event severity: (?:corrected|recoverable|fatal))");
  const auto level_of = [](std::string_view head) -> std::size_t {
    if (head.ends_with("fatal")) return 2;
    return head.ends_with("recoverable") ? 1 : 0;
  };
  std::optional<Section> worst;
  for (auto head = start_pattern.find(text); head;) {
    const std::string_view rest = text.substr(head->data() + head->size() - text.data());
    const auto next = start_pattern.find(rest);
    const Section section{.text = next ? rest.substr(0, next->data() - rest.data()) : rest,
                          .level = level_of(*head)};
    if (!worst || section.level > worst->level) worst = section;
    head = next;
  }
  if (worst) return worst;
  const auto severity = severity_pattern.find(text);
  if (!severity) return std::nullopt;
  return Section{.text = text, .level = level_of(*severity)};
}

}  // namespace

void decode_machine_check(std::string_view text, const Glyphs& glyphs, Match& match) {
  static const Pattern status_pattern(R"(Bank \d+: (?P<status>[[:xdigit:]]{16}))");
  static const Pattern socket_pattern(R"( SOCKET (?P<socket>\d+))");
  static const Pattern microcode_pattern(R"( microcode (?:0x)?(?P<microcode>[[:xdigit:]]+))");
  const auto status = parse_u64(field(status_pattern, text), 16);
  if (!status) return;
  const bool uncorrected = (*status & kUncorrected) != 0;
  if (from_memory_controller(*status)) {
    match.glyph = built_in_glyph(glyphs, uncorrected ? "mem.ue" : "mem.ce");
  } else {
    match.glyph = built_in_glyph(glyphs, uncorrected ? "cpu.mce.uncorrected" : "cpu.mce.corrected");
  }
  if (const auto socket = field(socket_pattern, text); !socket.empty()) {
    match.component = "socket " + std::string(socket);
  }
  // Spelled as the kernel's boot line spells it, so that the two agree.
  if (const auto microcode = parse_u64(field(microcode_pattern, text), 16)) {
    match.facts.emplace_back("microcode", fmt::format("{:#x}", *microcode));
  }
}

void decode_apei(std::string_view text, const Glyphs& glyphs, Match& match) {
  // The second device_id of a section is the product's, and has no colon in it.
  static const Pattern device_pattern(
      R"(device_id: ?(?P<address>[[:xdigit:]]+:[[:xdigit:]]{2}:[[:xdigit:]]{2}))");
  static const Pattern module_pattern(R"((?:DIMM location|fru_text): ?(?P<module>[^{]*[^{ ]))");
  const auto section = worst_section(text);
  if (!section) return;
  for (const SectionKind& kind : kSectionKinds) {
    if (!contains(section->text, kind.mark)) continue;
    match.glyph = built_in_glyph(glyphs, kind.glyphs[section->level]);
    break;
  }
  match.component = canonical_component(field(device_pattern, section->text));
  if (match.glyph->category == Category::kHostMemory) match.component = field(module_pattern, section->text);
}

}  // namespace backstay
