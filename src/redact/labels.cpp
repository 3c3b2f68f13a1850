#include <algorithm>
#include <string>
#include <unordered_map>

#include "base/text.h"
#include "redact/mentions.h"
#include "redact/words.h"

namespace backstay {
namespace {

using Kind = Mention::Kind;
constexpr std::size_t kMaxLabelBytes = 40;
constexpr std::size_t kMaxLabelWords = 3;

// By how a label ends, without case or joints.
const std::unordered_map<std::string_view, Kind>& endings() {
  static const auto table = [] {
    std::unordered_map<std::string_view, Kind> all;
    const auto add = [&](Kind kind, std::string_view list) {
      for (const auto word : split(list, ' ')) all.emplace(word, kind);
    };
    add(Kind::kHost,
        "hostname hostnames hostlist fqdn nodename nodelist nodehostname nodeaddr batchhost submithost rhost "
        "masteraddr podname dnsname computername printer");
    add(Kind::kMaybeHost, "host hosts node nodes peer peers pod server machine switch bmc instance");
    add(Kind::kDomain, "domainname dnsdomain");
    add(Kind::kUser, "user username userid ruser logname acct groupid owner");
    add(Kind::kSerial,
        "serial serials serialnumber serialnum serialno sn servicetag svctag assettag machineid ppid nodeid "
        "expressservicecode sku");
    add(Kind::kGuid, "guid nodeguid portguid sysimgguid switchguid caguid");
    add(Kind::kVersion,
        "version ver firmware fw bios vbios driver kernel revision rev cpld microcode release");
    return all;
  }();
  return table;
}

bool starts_word(std::string_view label, std::size_t i) {
  if (!is_alnum(label[i])) return false;
  if (i == 0 || !is_alnum(label[i - 1])) return true;
  const bool before_lower = i + 1 < label.size() && is_letter(label[i + 1]) && !is_upper(label[i + 1]);
  return is_upper(label[i]) && (!is_upper(label[i - 1]) || before_lower);
}

bool is_quoting(char c) { return c == ' ' || c == '\t' || c == '"' || c == '\'' || c == '\\'; }
bool is_name_part(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '_'; }

std::string_view label_before(std::string_view text) {
  while (!text.empty() && is_quoting(text.back())) text.remove_suffix(1);
  std::size_t size = 0;
  for (; size < std::min(text.size(), kMaxLabelBytes); ++size) {
    const char c = text[text.size() - 1 - size];
    if (!is_name_part(c) && c != ' ' && c != '/') break;
  }
  return text.substr(text.size() - size);
}

std::string_view value_at(std::string_view text, Kind kind) {
  while (!text.empty() && is_quoting(text.front())) text.remove_prefix(1);
  // Lists of hosts hold brackets and commas, and serials may come in parts.
  const std::string_view also = kind == Kind::kSerial ? "/" : kind <= Kind::kMaybeHost ? "[]," : "";
  const auto* end = std::ranges::find_if_not(
      text, [&](char c) { return is_name_part(c) || also.find(c) != std::string_view::npos; });
  auto value = text.substr(0, end - text.begin());
  if (text.substr(value.size()).starts_with('=')) return {};  // the next key: this one has no value
  const auto is_stray = [&](char c) { return c == ',' || c == '.' || (c == ']' && !contains(value, "[")); };
  while (!value.empty() && is_stray(value.back())) value.remove_suffix(1);
  return value;
}

// Module paths and attributes are dotted too, so the likes of "model.encoder.net" must not count.
bool is_plainly_qualified(std::string_view name) {
  const auto top = name.substr(name.rfind('.') + 1);
  if (top == "com" || top == "org" || top == "edu" || top == "gov" || top == "mil") return true;
  return is_top_level_domain(top) && std::ranges::count(name, '.') >= 2 && is_letter(name.front()) &&
         has_digit(name.substr(0, name.find('.')));
}

void add_qualified(std::string_view line, std::size_t start, std::string_view name, Mentions& found) {
  const std::string plain = lower(name);
  const auto before = line.substr(0, start);
  const bool is_mail = before.ends_with('@') && is_top_level_domain(plain.substr(plain.rfind('.') + 1));
  if (is_mail) {
    const auto own = before.substr(0, start - 1);
    const auto first =
        std::find_if_not(own.rbegin(), own.rend(), [](char c) { return is_name_part(c) || c == '+'; });
    if (!is_public_domain(plain) || contains(own.substr(own.rend() - first), "."))
      found.push_back({Kind::kUser, own.substr(own.rend() - first)});
  }
  const bool is_share = before.ends_with("//") && is_top_level_domain(plain.substr(plain.rfind('.') + 1));
  const bool is_marked = is_mail || is_share || before.ends_with("://");
  if (is_public_domain(plain) || !(is_marked || is_plainly_qualified(plain))) return;
  const bool names_host = has_digit(name.substr(0, name.find('.'))) && std::ranges::count(name, '.') >= 2;
  found.push_back({names_host ? Kind::kHost : Kind::kDomain, name});
}

}  // namespace

std::optional<Kind> kind_of_label(std::string_view label) {
  std::optional<Kind> kind;
  std::string ending;
  std::size_t words = 0;
  for (std::size_t i = label.size(); i-- > 0 && words < kMaxLabelWords;) {
    if (is_alnum(label[i])) ending.insert(ending.begin(), to_lower(label[i]));
    if (!starts_word(label, i)) continue;
    ++words;
    if (const auto found = endings().find(ending); found != endings().end()) kind = found->second;
  }
  return kind;
}

void find_labelled(std::string_view line, Mentions& found) {
  for (std::size_t i = 1; i < line.size(); ++i) {
    if ((line[i] != ':' && line[i] != '=' && line[i] != '>') || is_digit(line[i - 1])) continue;
    const auto label = label_before(line.substr(0, i));
    const auto kind = kind_of_label(label);
    const bool is_closing_tag = line[i] == '>' && label.starts_with('/');
    // "ruser= rhost=n1" and "--hostname=  Sets the name" give no value.
    const bool is_blank = line[i] == '=' && line[i - 1] != ' ' && line.substr(i + 1).starts_with(' ');
    if (!kind || is_closing_tag || is_blank) continue;
    const auto value = value_at(line.substr(i + 1), *kind);
    // After a bare "host" there is no need for a digit, as there is in "cannot reach host: timeout".
    const bool is_sure =
        equal_ignoring_case(trim(label), "host") || (line[i] == '=' && label.ends_with(" host"));
    const bool is_number = *kind <= Kind::kMaybeHost && parse_u64(value);
    if (!value.empty() && !is_number)
      found.push_back({is_sure && !is_ordinary_word(lower(value)) ? Kind::kHost : *kind, value});
    i += value.size();
  }
}

void find_qualified(std::string_view line, Mentions& found) {
  for (std::size_t dot = line.find('.'); dot != std::string_view::npos; dot = line.find('.', dot + 1)) {
    const auto is_part = [](char c) { return is_alnum(c) || c == '.' || c == '-'; };
    std::size_t start = dot;
    while (start > 0 && is_part(line[start - 1])) --start;
    while (dot + 1 < line.size() && is_part(line[dot + 1])) ++dot;
    // After an escape, as in "\nn1.example.com".
    if (start > 0 && line[start - 1] == '\\') ++start;
    while (start < dot && !is_alnum(line[start])) ++start;
    auto name = line.substr(start, dot + 1 - start);
    while (!name.empty() && !is_alnum(name.back())) name.remove_suffix(1);
    if (contains(name, ".") && is_letter(name.back())) add_qualified(line, start, name, found);
  }
}

}  // namespace backstay
