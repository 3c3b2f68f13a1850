#include "logs/nvidia_smi_parser.h"

#include <algorithm>

#include "base/pci.h"
#include "base/text.h"
#include "base/words.h"

namespace backstay {
namespace {

using enum SmiField;
using Headings = std::vector<std::pair<std::size_t, std::string>>;

constexpr auto kNone = std::string_view::npos;
// Far above what one host prints.
constexpr std::size_t kMaxGpus = 128;
constexpr std::size_t kMaxDepth = 16;
constexpr std::size_t kMaxLinkLines = 1024;
constexpr std::size_t kMaxLineBytes = 1000;

RecordLine kept(const Line& line) { return {line.number, std::string(line.text.substr(0, kMaxLineBytes))}; }

bool is_error(std::string_view text) {
  return starts_with_any(text, {"Unable to determine the device handle for ", "Failed to initialize NVML: ",
                                "NVIDIA-SMI has failed because", "WARNING: infoROM is corrupted"}) ||
         trim(text) == "No devices were found";
}

// "Fri Jul  3 22:10:45 2026", alone above the table.
bool is_table_stamp(std::string_view text) {
  Scanner s{text};
  return text.size() < 40 && is_upper(s.peek()) && s.peek(3) == ' ' && s.peek(19) == ' ' &&
         is_digit(s.peek(20)) && scan_named_month_stamp(s) && trim(s.rest).empty();
}

Stamp stamp_of(std::string_view text) {
  std::string iso(text);  // --query-gpu writes "2026/07/03 22:10:46.109"
  std::ranges::replace(iso, '/', '-');
  Scanner s{iso};
  auto stamp = scan_iso_stamp(s);
  if (!stamp) stamp = scan_named_month_stamp(s);
  return stamp && stamp->clock > Clock::kNoYear ? *stamp : Stamp();
}

// "GPU 00000000:18:00.0"
bool is_gpu_heading(std::string_view text) {
  return text.starts_with("GPU ") && text.size() > 14 && parse_pci_address(trim(text.substr(4)));
}

// "GPU 0: NVIDIA H200 (UUID: GPU-1a2b)"
bool is_listed_gpu(std::string_view text) {
  Scanner s{text};
  int index = 0;
  return s.skip("GPU ") && s.number(index, 1, 3) && s.skip(": ") && contains(s.rest, " (UUID: ");
}

bool is_query_field(std::string_view text) {
  return starts_with_any(text, {"Timestamp  ", "Driver Version  ", "CUDA Version  ", "Attached GPUs "}) &&
         contains(text, " : ");
}

// The words of a heading or a key, as against a line of a traceback.
bool is_title(std::string_view text) {
  return !text.empty() && text.size() < 64 && is_letter(text.front()) &&
         std::ranges::all_of(
             text, [](char c) { return is_alnum(c) || c == ' ' || c == '.' || c == '-' || c == '/'; });
}

std::vector<std::string_view> cells_of(std::string_view text, char separator) {
  auto cells = split(text, separator);
  for (auto& cell : cells) cell = trim(cell);
  return cells;
}

// "index, temperature.gpu, power.draw [W]"
bool is_csv_header(std::string_view text) {
  if (text.empty() || !is_letter(text.front()) || !contains(text.substr(0, 64), ",")) return false;
  bool is_known = false;
  for (const auto cell : cells_of(text, ',')) {
    const auto name = cell.substr(0, cell.find(" ["));
    if (!std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '.' || c == '_'; })) return false;
    is_known |=
        starts_with_any(name, {"pci.", "pcie.", "temperature.", "ecc.", "clocks_", "remapped_rows.",
                               "retired_pages.", "fabric.", "utilization.", "memory.", "power.",
                               "gpu_recovery_action", "gpu_bus_id", "driver_version", "vbios_version"});
  }
  return is_known;
}

// Whether the cell shows that its row is a GPU's; nothing where the column cannot tell.
std::optional<bool> identifies_gpu(std::string_view column, std::string_view cell) {
  if (cell.starts_with('[')) return std::nullopt;
  if (column == "index") return cell.size() <= 3 && parse_u64(cell);
  if (column == "pci.bus_id" || column == "gpu_bus_id") return parse_pci_address(cell).has_value();
  if (column == "uuid" || column == "gpu_uuid") return cell.starts_with("GPU-");
  if (column == "timestamp") return stamp_of(cell).clock != Clock::kNone;
  return std::nullopt;
}

std::string path_of(const Headings& headings) {
  std::string path;
  for (const auto& [indent, name] : headings) path.append(name).push_back('/');
  return path;
}

}  // namespace

bool SmiParser::starts_capture(std::string_view text) {
  if (text.empty()) return false;
  if (text.front() == '=') return contains(text, "=NVSMI LOG=");
  if (text.front() == '<') return contains(text.substr(0, 128), "nvidia_smi_log");
  return text.starts_with("| NVIDIA-SMI ") || is_gpu_heading(text) || is_listed_gpu(text) ||
         is_query_field(text) || is_error(text) || is_table_stamp(text) || is_csv_header(text);
}

bool SmiParser::is_plainly_smi(std::string_view text) {
  if (text.empty() || !is_space(text.front())) return starts_capture(text) && !is_error(text);
  const auto body = trim(text);
  if (body.starts_with("Link ") && contains(body.substr(0, 9), ": ")) return true;
  if (text.front() == '\t') return body.starts_with('<') && body.ends_with('>');
  const auto colon = text.find("  : ");
  if (!text.starts_with("    ") || !is_title(trim(text.substr(0, colon))) || !is_upper(body.front()))
    return false;
  const auto is_capitalised = [](std::string_view word) { return !word.empty() && is_upper(word.front()); };
  return colon != kNone || std::ranges::all_of(split(body, ' '), is_capitalised);
}

bool SmiParser::add(const Line& line) {
  if (trim(line.text).empty()) return false;
  const bool taken =
      (layout_ == Layout::kXml && add_xml(line)) || (starts_capture(line.text) && add_start(line)) ||
      (layout_ == Layout::kQuery && add_query(line)) || (layout_ == Layout::kTable && add_table(line)) ||
      (layout_ == Layout::kCsv && add_csv(line)) || (layout_ == Layout::kNvlink && add_nvlink(line));
  if (!taken) return false;
  last_line_ = line.number;
  if (!capture_.gpus.empty()) ++capture_.gpus.back().lines;
  if (capture_.host.line.number == 0) capture_.host.line = kept(line);
  return true;
}

void SmiParser::finish() { begin(Layout::kNone); }

void SmiParser::begin(Layout layout) {
  deliver();
  layout_ = layout;
  headings_.clear();
}

void SmiParser::deliver() {
  capture_.stamp = stamp_of(capture_.host.text(kTimestamp));
  if (capture_.host.line.number != 0) on_capture_(capture_);
  capture_ = {};
}

SmiGpu& SmiParser::add_gpu(const Line& line) {
  if (capture_.gpus.size() >= kMaxGpus) deliver();
  headings_.clear();
  return capture_.gpus.emplace_back(SmiGpu{.line = kept(line)});
}

void SmiParser::set(std::string_view key, std::string_view value, const Line& line) {
  set(capture_.gpus.empty() ? capture_.host : capture_.gpus.back(), path_of(headings_).append(key), value,
      line);
}

void SmiParser::set(SmiGpu& gpu, std::string_view key, std::string_view value, const Line& line) const {
  gpu.set(key, value, line);
  if (keep_ == Keep::kAllPrinted) gpu.keep(key, value);
}

// A capture may lack its first lines, so any of several starts one.
bool SmiParser::add_start(const Line& line) {
  const auto text = trim_right(line.text);
  const auto begin_unless_in_head = [&](Layout layout) {
    if (layout_ != layout || !capture_.gpus.empty()) begin(layout);
  };
  const auto begin_if_known = [&](Layout layout, SmiField field, std::string_view value) {
    const auto is_same = [&](const SmiGpu& gpu) { return gpu.text(field) == value; };
    if (layout_ != layout || std::ranges::any_of(capture_.gpus, is_same)) begin(layout);
    add_gpu(line).set(field, value, line);
  };
  if (is_error(text)) {
    if (capture_.errors.size() >= kMaxGpus) deliver();
    capture_.errors.push_back(kept(line));
  } else if (text.front() == '=') {
    begin(Layout::kQuery);
  } else if (text.front() == '<') {
    begin(Layout::kXml);
    add_xml(line);
  } else if (text.front() == '|') {
    begin_unless_in_head(Layout::kTable);
    if (const auto at = text.find("Driver Version: "); at != kNone)
      capture_.host.set(kDriver, Scanner{text.substr(at + 16)}.word(), line);
  } else if (is_gpu_heading(text)) {
    begin_if_known(Layout::kQuery, kAddress, text.substr(4));
  } else if (is_listed_gpu(text)) {
    const auto colon = text.find(':');
    const auto uuid = text.find(" (UUID:");
    begin_if_known(Layout::kNvlink, kIndex, text.substr(4, colon - 4));
    capture_.gpus.back().set(kModel, trim(text.substr(colon + 1, uuid - colon)), line);
    capture_.gpus.back().set(kUuid, trim(text.substr(uuid + 7, text.rfind(')') - uuid - 7)), line);
  } else if (is_query_field(line.text)) {
    begin_unless_in_head(Layout::kQuery);
    add_query(line);
  } else if (is_table_stamp(text)) {
    begin(Layout::kTable);
    capture_.host.set(kTimestamp, text, line);
  } else {
    begin(Layout::kCsv);
    columns_.clear();
    for (const auto cell : cells_of(text, ',')) columns_.emplace_back(cell.substr(0, cell.find(" [")));
  }
  return true;
}

bool SmiParser::add_query(const Line& line) {
  const auto text = trim_left(line.text);
  const std::size_t indent = line.text.size() - text.size();
  const auto colon = text.find(" :");
  const auto key = trim(text.substr(0, colon));
  if ((indent < 4 && !is_query_field(line.text)) || !is_title(key)) return false;
  if (colon == kNone && !is_upper(key.front())) return false;
  while (!headings_.empty() && headings_.back().first >= indent) headings_.pop_back();
  if (colon != kNone) {
    set(key, trim(text.substr(colon + 2)), line);
  } else if (headings_.size() < kMaxDepth) {
    headings_.emplace_back(indent, key);
  }
  return true;
}

// Read tag by tag and not as a document, so that each value has its line and a cut capture is still of use.
bool SmiParser::add_xml(const Line& line) {
  Scanner s{trim(line.text)};
  if (s.rest == "None") return true;
  if (s.peek() != '<' || is_digit(s.peek(1))) return false;
  while (layout_ == Layout::kXml && s.skip('<')) {
    const auto tag = s.take(s.rest.find('>'));
    s.skip('>');
    add_tag(tag, trim(s.take(s.rest.find('<'))), line);
  }
  return true;
}

void SmiParser::add_tag(std::string_view tag, std::string_view text, const Line& line) {
  if (tag.empty() || tag.front() == '?' || tag.front() == '!' || tag.back() == '/') return;
  if (tag == "nvidia_smi_log") {
    if (!capture_.host.values.empty() || !capture_.gpus.empty()) begin(Layout::kXml);
  } else if (tag == "/nvidia_smi_log") {
    layout_ = Layout::kNone;
  } else if (Scanner s{tag}; s.skip("gpu id=\"")) {
    add_gpu(line).set(kAddress, s.take(s.rest.find('"')), line);
  } else if (tag.front() == '/') {
    if (!headings_.empty() && headings_.back().second == tag.substr(1)) headings_.pop_back();
  } else if (!text.empty()) {
    set(tag, text, line);
  } else if (headings_.size() < kMaxDepth) {
    headings_.emplace_back(0, tag.substr(0, kMaxLineBytes));
  }
}

// |   0  NVIDIA H200       On  |   00000000:83:00.0 Off |                    0 |
// | N/A   28C    P0 77W / 700W |       0MiB / 143771MiB |      0%      Default |
bool SmiParser::add_table(const Line& line) {
  const auto text = trim(line.text);
  if (text.starts_with("+---") || text.starts_with("+===")) return true;
  if (!text.starts_with('|') || !text.ends_with('|')) return false;
  const auto cells = cells_of(text, '|');
  if (cells.size() != 5) return true;
  Scanner left{cells[1]};
  const auto first = left.word();
  left.skip_spaces();
  if (const auto address = Scanner{cells[2]}.word(); contains(address, ".") && parse_pci_address(address)) {
    SmiGpu& gpu = add_gpu(line);
    gpu.set(kAddress, address, line);
    gpu.set(kIndex, first, line);
    gpu.set(kUncorrected, cells[3], line);
    if (keep_ == Keep::kAllPrinted && cells[3] != "Off") gpu.keep("volatile uncorrected", cells[3]);
    // A long name is cut short, and would be another model to the search for a common cause.
    if (!contains(left.rest, "...")) gpu.set("name", trim(left.rest.substr(0, left.rest.rfind(' '))), line);
    if (cells[3] == "ERR!") gpu.set(kUnreadable, cells[3], line);
  } else if (!capture_.gpus.empty() && capture_.gpus.back().lines == 1) {
    // The first value is the fan's speed, which some sound boards cannot give.
    if (contains(left.rest, "ERR!")) capture_.gpus.back().set(kUnreadable, "ERR!", line);
    set("temperature.gpu", left.word(), line);
  }
  return true;
}

bool SmiParser::add_csv(const Line& line) {
  if (static_cast<std::size_t>(std::ranges::count(line.text, ',')) + 1 != columns_.size()) return false;
  const auto cells = cells_of(line.text, ',');
  bool is_row = line.number == last_line_ + 1;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto identified = identifies_gpu(columns_[i], cells[i]);
    if (identified == false) return false;
    is_row |= identified.has_value();
  }
  if (!is_row) return false;
  SmiGpu row{.line = kept(line)};
  for (std::size_t i = 0; i < cells.size(); ++i) set(row, columns_[i], cells[i], line);
  const auto is_same = [&](const SmiGpu& gpu) {
    return std::ranges::all_of(std::array{kIndex, kAddress, kUuid},
                               [&](SmiField field) { return gpu.text(field) == row.text(field); });
  };
  if (std::ranges::any_of(capture_.gpus, is_same)) deliver();
  SmiGpu& gpu = add_gpu(line) = std::move(row);
  for (const SmiField field : {kTimestamp, kDriver}) {
    if (!gpu.text(field).empty()) capture_.host.set(field, gpu.text(field), line);
  }
  return true;
}

// "Link 3: 26.562 GB/s", "Link 3: <inactive>", "Link 3: CRC Errors: 0"
bool SmiParser::add_nvlink(const Line& line) {
  if (capture_.gpus.empty()) return false;
  SmiGpu& gpu = capture_.gpus.back();
  Scanner s{trim(line.text)};
  if (s.skip("NVML: ") && contains(lower(s.rest), "all links are inactive")) {
    gpu.set(kNoLinks, "Yes", line);
    return true;
  }
  if (s.skip("MIG ") && contains(s.rest, "(UUID: ")) {
    gpu.set(kMigMode, "Enabled", line);
    return true;
  }
  int link = 0;
  if (!(s.skip("Link ") && s.number(link, 1, 3) && s.skip(": "))) return false;
  if (gpu.links.size() + gpu.link_counters.size() >= kMaxLinkLines) return true;
  const auto colon = s.rest.rfind(": ");
  if (colon == kNone) {
    const bool inactive = contains(lower(s.rest), "inactive");
    if (inactive || s.rest.ends_with("B/s")) gpu.links.push_back({!inactive, kept(line)});
    return true;
  }
  const auto name = s.rest.substr(0, std::min(colon, kMaxLineBytes));
  const auto value = trim(s.rest.substr(colon + 2));
  if (const auto count = parse_u64(value); count > 0)
    gpu.link_counters.push_back({lower(name), *count, kept(line)});
  if (keep_ == Keep::kAllPrinted) gpu.keep(std::string("nvlink ").append(name), value);
  return true;
}

}  // namespace backstay
