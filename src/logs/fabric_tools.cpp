#include "logs/fabric_tools.h"

#include <fmt/format.h>

#include <algorithm>

#include "logs/scanner.h"

namespace backstay {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kSwitch = "switch";
constexpr std::string_view kAdapter = "adapter";
// A description has at most 64 bytes, but a site's map of names may give longer ones.
constexpr std::size_t kMaxLineBytes = 4096;

std::string_view scan_digits(Scanner& s) {
  s.skip_spaces();
  return s.take_while(is_digit);
}

std::string_view scan_guid(Scanner& s) {
  s.skip_spaces();
  return s.skip("0x") ? s.take_while(is_hex) : std::string_view();
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const auto start = text.find(open);
  if (start == kNone) return {};
  text.remove_prefix(start + open.size());
  return trim(text.substr(0, text.find(close)));
}

std::string_view scan_quoted(Scanner& s) {
  s.skip_spaces();
  if (!s.skip('"')) return {};
  const auto text = s.take(s.rest.find('"'));
  s.skip('"');
  return trim(text);
}

// The "[  ]" after a port's number, which may hold its number on the panel.
void skip_panel_number(Scanner& s) {
  if (s.skip('[')) s.take(s.rest.find(']'));
  s.skip(']');
}

std::string_view kind_of(std::string_view word) { return word.starts_with('S') ? kSwitch : kAdapter; }

bool is_filler(std::string_view text) {
  return std::ranges::any_of(
      std::array{"vendid=0x", "devid=0x", "sysimgguid=0x", "switchguid=0x", "caguid=0x",
                 "## Summary: ", "##          ", "## Thresholds:", "## Suppressed:"},
      [&](const char* start) { return text.starts_with(start); });
}

}  // namespace

std::optional<Reading> FabricToolParser::parse(std::string_view text) {
  if (text.empty() || text.size() > kMaxLineBytes) return std::nullopt;
  if (parse_heading(text) || is_filler(text)) {
    seen_ = true;
    return Reading();
  }
  if (auto reading = parse_link(text)) return reading;
  if (auto reading = parse_counters(text)) return reading;
  if (auto reading = parse_port_row(text)) return reading;
  if (!seen_) return std::nullopt;
  return text.front() == '[' ? parse_discovered(text) : parse_ibstat(text);
}

Reading FabricToolParser::port_of(std::string_view glyph, const Node& node, std::string_view port) {
  Reading reading{
      .glyph = glyph,
      .component = fmt::format("{} port {}", node.guid.empty() ? node.name : "0x" + node.guid, port)};
  reading.values.add("guid", node.guid).add("lid", node.lid).add("node", node.name).add("kind", node.kind);
  reading.values.add("port", port);
  return reading;
}

bool FabricToolParser::parse_heading(std::string_view text) {
  Scanner s{trim_right(text)};
  const auto name_before_colon = [&] { return std::string(trim(s.rest.substr(0, s.rest.size() - 1))); };
  if (s.rest.ends_with(':') && (s.skip("Switch: ") || s.skip("Switch "))) {  // iblinkinfo
    const std::string guid(scan_guid(s));
    if (guid.empty()) return false;
    node_ = {.guid = guid, .name = name_before_colon(), .kind = kSwitch};
  } else if (s.rest.ends_with(':') && s.skip("CA: ")) {
    node_ = {.name = name_before_colon(), .kind = kAdapter};
  } else if (s.rest.ends_with('"') && s.skip("Errors for ")) {  // ibqueryerrors gives only a switch's GUID
    const std::string guid(scan_guid(s));
    if (guid.empty() && s.peek() != '"') return false;
    node_ = {.guid = guid, .name = std::string(scan_quoted(s)), .kind = guid.empty() ? kAdapter : ""};
  } else if ((s.skip("Switch") || s.skip("Ca")) && !scan_digits(s).empty()) {  // ibnetdiscover
    const auto id = scan_quoted(s);
    s.skip_spaces();
    if (id.size() != 18 || !s.skip('#')) return false;
    const std::string name(scan_quoted(s));
    node_ = {std::string(id.substr(2)), std::string(between(s.rest, " lid ", " ")), name, kind_of(id)};
  } else if (text.starts_with("CA '") && s.rest.ends_with('\'')) {  // ibstat
    device_ = between(text, "'", "'");
    node_ = {.kind = kAdapter};
    return true;
  } else {
    return false;
  }
  device_.clear();
  return true;
}

// [guid] ["name"] lid port[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==> [guid] lid port[  ] "name" (Could be
// ...)
std::optional<Reading> FabricToolParser::parse_link(std::string_view text) const {
  const auto open = text.find("] ==(");
  const auto close = open == kNone ? kNone : text.find(")==>", open);
  if (close == kNone) return std::nullopt;
  Scanner s{trim_left(text)};
  s.skip("Link info:");
  Node node = node_;
  if (const auto guid = scan_guid(s); !guid.empty()) node.guid = guid;
  if (const auto name = scan_quoted(s); !name.empty()) node = {.guid = node.guid, .name = std::string(name)};
  node.lid = scan_digits(s);
  const auto port = scan_digits(s);
  if (port.empty()) return std::nullopt;

  Scanner state{text.substr(open + 5, close - open - 5)};
  const bool is_down = contains(state.rest, "Down/");
  Reading reading = port_of(is_down ? "ib.port.down" : "ib.port.link", node, port);
  if (is_down) return reading;
  reading.values.add("width", scan_digits(state));
  state.skip('X');
  state.skip_spaces();
  reading.values.add("speed", state.word());
  Scanner peer{text.substr(close + 4)};
  reading.values.add("peer_guid", scan_guid(peer));
  reading.values.add("peer_lid", scan_digits(peer));
  reading.values.add("peer_port", scan_digits(peer));
  skip_panel_number(peer);
  reading.values.add("peer_node", scan_quoted(peer));
  reading.values.add("could_be", between(peer.rest, "Could be ", ")"));
  return reading;
}

// GUID 0x200001 port 1: [SymbolErrorCounter == 5000] [PortXmitData == 10152 (39.656KB)]
std::optional<Reading> FabricToolParser::parse_counters(std::string_view text) {
  Scanner s{trim_left(text)};
  const auto guid = s.skip("GUID ") ? scan_guid(s) : std::string_view();
  if (guid.empty() || !s.skip(" port ") || !contains(s.rest, " == ")) return std::nullopt;
  const auto port = scan_digits(s);
  if (port.empty()) return Reading();  // the sum of all ports
  // Without its heading, the line is not of the node before.
  if (node_.kind != kAdapter && parse_u64(node_.guid, 16) != parse_u64(guid, 16)) node_ = {};
  node_.guid = guid;
  Reading reading = port_of("ib.port.counters", node_, port);
  for (const auto item : split(s.rest, '[')) {
    Scanner counter{item};
    const auto name = counter.take_while(is_alnum);
    if (counter.skip(" == ")) reading.values.add(name, scan_digits(counter));
  }
  return reading;
}

// [1] "H-0000000000100006"[1](100007)  # "n3 mlx5_0" lid 7 4xSDR
std::optional<Reading> FabricToolParser::parse_discovered(std::string_view text) const {
  Scanner s{text.substr(1)};
  const auto port = s.take_while(is_digit);
  if (port.empty() || !s.skip(']')) return std::nullopt;
  s.take_while([](char c) { return c != '"' && !is_space(c); });
  const auto id = scan_quoted(s);
  if (id.size() != 18 || id[1] != '-' || !s.skip('[')) return std::nullopt;
  // Each link is listed from both ends, and an adapter's end says no more.
  if (node_.kind != kSwitch) return Reading();
  Reading reading = port_of("ib.port.link", node_, port);
  reading.values.add("peer_port", s.take_while(is_digit)).add("peer_kind", kind_of(id));
  const auto port_guid = between(s.take(s.rest.find('#')), "(", ")");
  reading.values.add("peer_guid", port_guid.empty() ? id.substr(2) : port_guid);
  s.skip('#');
  reading.values.add("peer_node", scan_quoted(s));
  if (s.skip(" lid ")) reading.values.add("peer_lid", scan_digits(s));
  reading.values.add("width", scan_digits(s));
  return reading;
}

// CA 9 1 0x10000b 4x SDR - SW 3 3 0x200001 ( 'n5 mlx5_0' - 'leaf2' ), from ibnetdiscover -p
std::optional<Reading> FabricToolParser::parse_port_row(std::string_view text) {
  if (!text.starts_with("CA ") && !text.starts_with("SW ")) return std::nullopt;
  Scanner s{text.substr(2)};
  Node node{.lid = std::string(scan_digits(s)),
            .name = std::string(between(text, "'", "'")),
            .kind = kind_of(text)};
  const auto port = scan_digits(s);
  node.guid = scan_guid(s);
  const auto width = scan_digits(s);
  if (port.empty() || node.guid.empty() || !s.skip('x')) return std::nullopt;
  s.take(s.rest.find_first_of("-'"));
  if (!s.skip("- ")) return port_of("ib.port.down", node, port);
  Reading reading = port_of("ib.port.link", node, port);
  reading.values.add("width", width).add("peer_kind", kind_of(s.word()));
  reading.values.add("peer_lid", scan_digits(s));
  reading.values.add("peer_port", scan_digits(s));
  reading.values.add("peer_guid", scan_guid(s));
  reading.values.add("peer_node", between(s.rest, "' - '", "'"));
  return reading;
}

// It tells which host has a GUID, where the adapters describe themselves only by their maker.
std::optional<Reading> FabricToolParser::parse_ibstat(std::string_view text) {
  if (device_.empty() || !text.starts_with('\t') || !contains(text, ":")) return std::nullopt;
  Scanner s{trim(text)};
  if (!is_upper(s.peek())) return std::nullopt;
  if (!s.skip("Port GUID:")) return Reading();
  Reading reading{.glyph = "ib.adapter", .component = device_};
  reading.values.add("guid", scan_guid(s)).add("kind", kAdapter);
  return reading;
}

}  // namespace backstay
