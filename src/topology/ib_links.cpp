#include "topology/ib_links.h"

#include <tsl/robin_map.h>

#include <array>
#include <optional>

#include "base/text.h"
#include "logs/scanner.h"
#include "topology/source_text.h"
#include "topology/topology.h"

namespace backstay::topology {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// "S-2c5eab0300b87b40" for a switch, "H-..." for an adapter, "R-..." for a router; then # "its description".
struct IbDevice {
  char kind = 0;
  std::string_view guid;
  std::string_view port;
  std::string_view description;
};

std::optional<IbDevice> parse_device(std::string_view line) {
  const auto open = line.find('"');
  const auto close = open == kNowhere ? kNowhere : line.find('"', open + 1);
  if (close == kNowhere || close < open + 4 || line[open + 2] != '-') return std::nullopt;
  IbDevice device{.kind = line[open + 1], .guid = line.substr(open + 3, close - open - 3)};
  Scanner s{line.substr(close + 1)};
  if (s.skip('[')) device.port = s.take_while(is_digit);
  const auto first = s.rest.find('"');
  const auto last = first == kNowhere ? kNowhere : s.rest.find('"', first + 1);
  if (last == kNowhere) return first == kNowhere ? std::optional(device) : std::nullopt;
  device.description = trim(s.rest.substr(first + 1, last - first - 1));
  return device;
}

bool is_heading(std::string_view line, std::string_view word) {
  Scanner s{line};
  return s.skip(word) && s.skip_spaces() && !s.take_while(is_digit).empty() && s.skip_spaces() && s.skip('"');
}

bool is_port_row(std::string_view line) {
  return (line.starts_with("CA ") || line.starts_with("SW ")) && contains(line, " 0x");
}

// "SW 1719 10 0x7cfe9003009ce5b0"
std::optional<IbDevice> parse_row_end(Scanner s) {
  std::array<std::string_view, 4> words;
  for (auto& word : words) {
    s.skip_spaces();
    word = s.word();
  }
  const auto [kind, lid, port, guid] = words;
  if (!guid.starts_with("0x")) return std::nullopt;
  if (kind != "SW" && kind != "CA") return IbDevice{.kind = 'R'};
  return IbDevice{.kind = kind == "SW" ? 'S' : 'H', .guid = guid.substr(2), .port = port};
}

class LinkReader {
 public:
  // False if the line is damaged. Lines of other kinds tell nothing of cables.
  bool add(std::string_view line) {
    if (line.starts_with('[') && line.size() > 1 && is_digit(line[1])) return add_port(line);
    if (line.starts_with("vendid=")) lacks_heading_ = true;
    if (is_heading(line, "Switch") || is_heading(line, "Ca") || is_heading(line, "Rt"))
      return add_heading(line);
    return !is_port_row(line) || add_row(line);
  }

  IbLinks links;

 private:
  std::size_t number(const IbDevice& device) {
    const auto [found, is_new] = numbers_.try_emplace(device.guid, links.switches.size());
    if (is_new) links.switches.push_back({.guid = device.guid, .description = device.description});
    return found->second;
  }

  bool add_heading(std::string_view line) {
    lacks_heading_ = false;
    current_.reset();
    if (!line.starts_with("Switch")) return true;  // the switches tell of every cable
    const auto device = parse_device(line);
    if (!device) return false;
    current_ = number(*device);
    links.switches[*current_].described = true;
    return true;
  }

  // [1] "H-e09d7303007a4bd8"[1](e09d7303007a4bd8) # "a08-c01 mlx5_5" lid 647 4xNDR
  bool add_port(std::string_view line) {
    if (lacks_heading_ || !current_) return !lacks_heading_;
    const auto peer = parse_device(line);
    if (peer) connect(*current_, *peer);
    return peer.has_value();
  }

  // CA 134 1 0x7cfe9003003b4bde 4x EDR - SW 1719 10 0x7cfe9003009ce5b0 ( 'o0001 HCA-1' - 'ib-i1l1s01' )
  bool add_row(std::string_view line) {
    const auto dash = line.substr(0, line.find('\'')).find(" - ");
    if (dash == kNowhere) return true;  // a port with no cable
    auto near = parse_row_end({line});
    auto far = parse_row_end({line.substr(dash + 3)});
    const auto open = line.find('\'');
    const auto middle = line.find("' - '", open + 1);
    const auto close = line.rfind('\'');
    if (!near || !far || middle == kNowhere || close < middle + 5) return false;
    near->description = trim(line.substr(open + 1, middle - open - 1));
    far->description = trim(line.substr(middle + 5, close - middle - 5));
    if (near->kind != 'S') std::swap(near, far);
    if (near->kind != 'S') return true;
    const std::size_t from = number(*near);
    links.switches[from].described = true;
    connect(from, *far);
    return true;
  }

  void connect(std::size_t from, const IbDevice& peer) {
    if (peer.kind == 'H') links.adapters.push_back({peer.guid, peer.port, peer.description, from});
    if (peer.kind != 'S') return;
    const std::size_t to = number(peer);
    links.switches[from].neighbours.push_back(to);
    links.switches[to].neighbours.push_back(from);
  }

  tsl::robin_map<std::string_view, std::size_t> numbers_;
  std::optional<std::size_t> current_;  // the switch whose ports are being listed
  bool lacks_heading_ = false;          // a device has begun, and is not yet named
};

}  // namespace

bool is_ibnetdiscover_line(std::string_view line) {
  return line.starts_with("vendid=0x") || is_heading(line, "Switch") || is_heading(line, "Ca") ||
         is_port_row(line);
}

Result<IbLinks> parse_ib_links(std::string_view text, const std::string& path) {
  LinkReader reader;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    if (!reader.add(trim_left(line))) {
      return fail("{}:{}: this line of ibnetdiscover, or its heading, is damaged or cut short: {}", path,
                  lines.number(), excerpt(line));
    }
    if (reader.links.switches.size() > kMostNodes)
      return fail("{}:{}: more than {} switches", path, lines.number(), with_commas(kMostNodes));
  }
  if (reader.links.switches.empty()) {
    return fail(
        "{}:{}: the output of ibnetdiscover ends without a switch; was the port down, or the file cut?", path,
        lines.number());
  }
  return std::move(reader.links);
}

}  // namespace backstay::topology
