#include "redact/names.h"

#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "redact/words.h"

namespace backstay {
namespace {

using Kind = Mention::Kind;
constexpr std::size_t kMaxNameBytes = 253;
constexpr std::size_t kMaxListBytes = 1 << 20;
constexpr std::size_t kLeastSerialBytes = 6;
constexpr std::ptrdiff_t kLeastTellingLetters = 4;
constexpr std::size_t kMostExtraDigits = 6;

bool is_name_part(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '_' || c == '+'; }

std::string_view leading(std::string_view text, std::size_t most, bool (*is_part)(char)) {
  text = text.substr(0, most);
  return text.substr(0, std::ranges::find_if_not(text, is_part) - text.begin());
}

// The letters that a name starts with; for one that starts with digits, how many of them.
std::string start_of(std::string_view text) {
  const auto letters = leading(text, kMaxNameBytes, is_letter);
  return letters.empty() ? std::to_string(leading(text, kMaxNameBytes, is_digit).size()) : lower(letters);
}

// "node9" and "node10" are of one series. With fewer letters, as in "h1" and "h100", that is no guide.
std::string series_of(std::string_view name) {
  std::string series(name);
  std::ranges::replace_if(series, is_digit, '#');
  if (std::ranges::count_if(name, is_letter) < kLeastTellingLetters) return series;
  const auto repeats = std::ranges::unique(series, [](char a, char b) { return a == '#' && b == '#'; });
  series.erase(repeats.begin(), repeats.end());
  return series;
}

// Each start of `text` that ends a word, the longest first, until `visit` gives something.
template <typename Visit>
auto first_of_prefixes(std::string_view text, std::size_t most, Visit visit) -> decltype(visit(text)) {
  for (std::size_t size = leading(text, most, is_name_part).size(); size > 0; --size) {
    if (!is_alnum(text[size - 1]) || (size < text.size() && is_alnum(text[size]))) continue;
    if (auto found = visit(text.substr(0, size))) return found;
  }
  return {};
}

// "n[1-3]" or "r[1-2]n[01,04]-ib", if `text` starts with the like.
std::string_view list_at(std::string_view text) {
  const auto is_plain = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  const auto is_range = [](char c) { return is_digit(c) || c == '-' || c == ','; };
  std::size_t size = 0;
  while (size < kMaxListBytes) {
    const auto open = size + leading(text.substr(size), kMaxNameBytes, is_plain).size();
    if (!text.substr(open).starts_with('[')) return size == 0 ? "" : text.substr(0, open);
    const auto close = open + 1 + leading(text.substr(open + 1), kMaxListBytes, is_range).size();
    if (!text.substr(close).starts_with(']')) break;
    size = close + 1;
  }
  return text.substr(0, size);
}

}  // namespace

void LearntNames::add(std::string_view name, Kind kind, Where where) {
  const auto [entry, added] = known_.try_emplace(lower(name), Known{kind, where, std::string(name)});
  // A host must get a host's pseudonym, whatever else is called so.
  if (!added && kind < entry->second.kind) entry->second = {kind, where, std::string(name)};
  starts_.insert(start_of(name));
  longest_ = std::max(longest_, name.size());
  needs_places_ |= where == Where::kAtPlaces;
}

void LearntNames::learn_host(std::string_view name) {
  const std::string plain = lower(name);
  const bool is_address = std::ranges::count(name, '.') == 3 && std::ranges::none_of(name, is_letter);
  if (!is_host_name(name) || is_address || is_common_name(plain)) return;
  if (const auto dot = name.find('.'); dot != std::string_view::npos) {
    learn_domain(name.substr(dot + 1));
    return learn_host(name.substr(0, dot));
  }
  if (is_ordinary_word(plain)) return add(name, Kind::kHost, Where::kAtPlaces);
  const bool may_be_hex = plain.size() <= 8 && std::ranges::all_of(plain, is_hex);
  if (is_device_name(plain) || may_be_hex) return add(name, Kind::kHost, Where::kAsSpelled);
  add(name, Kind::kHost, Where::kAnywhere);
  if (name.size() <= 2 || !has_digit(name)) return;
  series_.insert(series_of(name));
  longest_ = std::max(longest_, name.size() + kMostExtraDigits);
}

void LearntNames::learn_domain(std::string_view name) {
  if (!is_host_name(name) || is_common_name(lower(name))) return;
  for (auto dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
    partial_domains_.insert(lower(name.substr(0, dot)));
  // The domains above it are the site's too, up to one such as "ac.uk".
  do {
    domains_.insert(lower(name));
    starts_.insert(start_of(name));
    name.remove_prefix(std::min(name.find('.'), name.size() - 1) + 1);
  } while (contains(name, ".") && name.size() > 6);
}

void LearntNames::learn_user(std::string_view name) {
  const std::string plain = lower(name);
  // "2okafor" is a name, and "250ms" and "0xffff" are not.
  const bool starts_well =
      !name.empty() &&
      (is_letter(name.front()) || (is_digit(name.front()) && !plain.starts_with("0x") &&
                                   std::ranges::count_if(name, is_letter) >= kLeastTellingLetters));
  const bool is_name = starts_well && name.size() <= kMaxNameBytes && is_alnum(name.back()) &&
                       std::ranges::all_of(name, is_name_part);
  if (!is_name || is_common_name(plain) || plain.starts_with("systemd-")) return;
  add(name, Kind::kUser,
      is_ordinary_word(plain) || is_device_name(plain) ? Where::kAtPlaces : Where::kAnywhere);
}

void LearntNames::learn_serial(std::string_view text) {
  while (!text.empty()) {
    const auto is_part = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
    const auto word = is_alnum(text.front()) ? leading(text, kMaxNameBytes, is_part) : "";
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
    if (word.size() < kLeastSerialBytes || !is_alnum(word.back())) continue;
    const bool is_filler = word.find_first_not_of(word.front()) == std::string_view::npos;
    const bool is_word =
        !has_digit(word) && (!std::ranges::all_of(word, is_upper) || is_ordinary_word(lower(word)));
    if (!is_filler && !is_word && !is_common_name(lower(word))) add(word, Kind::kSerial, Where::kAnywhere);
  }
}

bool LearntNames::is_in_series(std::string_view word) const {
  return has_digit(word) && series_.contains(series_of(word)) && !is_device_name(lower(word));
}

bool LearntNames::is_host(std::string_view word) const {
  const auto found = known_.find(lower(word));
  return found != known_.end() ? found->second.kind == Kind::kHost : is_in_series(word);
}

std::size_t LearntNames::domain_size(std::string_view text, bool after_host) const {
  if (domains_.empty()) return 0;
  return first_of_prefixes(text, kMaxNameBytes, [&](std::string_view name) {
    const std::string plain = lower(name);
    const bool is_known = domains_.contains(plain) ? after_host || contains(name, ".")
                                                   : after_host && partial_domains_.contains(plain);
    return is_known ? name.size() : 0;
  });
}

std::optional<Replacement> LearntNames::replace_word(std::string_view word, std::string_view after,
                                                     bool at_place) {
  const auto found = known_.find(lower(word));
  if (found == known_.end() && !is_in_series(word)) return std::nullopt;
  const std::size_t domain = after.starts_with('.') ? domain_size(after.substr(1), true) : 0;
  const Known known = found != known_.end() ? found->second : Known{Kind::kHost, Where::kAnywhere};
  const bool as_spelled = known.spelling == word;
  const bool fits = known.where == Where::kAnywhere || (domain > 0 && known.kind == Kind::kHost) ||
                    (known.where == Where::kAsSpelled ? as_spelled || at_place : as_spelled && at_place);
  if (!fits) return std::nullopt;
  if (known.kind == Kind::kSerial) return Replacement{word.size(), pseudonyms_.serial(word)};
  std::string text = known.kind == Kind::kUser ? pseudonyms_.user(word) : pseudonyms_.host(word);
  if (domain == 0) return Replacement{word.size(), std::move(text)};
  return Replacement{word.size() + 1 + domain, text + '.' + pseudonyms_.domain(after.substr(1, domain))};
}

// Pseudonyms are in no order, so the list is written out.
std::optional<Replacement> LearntNames::replace_list(std::string_view text) {
  const auto list = list_at(text);
  if (list.empty()) return std::nullopt;
  // As in "sshd[812]", of which there is no end.
  if (list.find_first_of("-,", list.find('[')) == std::string_view::npos) {
    std::string name(list);
    std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
    if (!is_host(name) || is_device_name(lower(name))) return std::nullopt;
    return Replacement{list.size(), pseudonyms_.host(name)};
  }
  const auto [entry, added] = lists_.try_emplace(std::string(list));
  auto hosts = added ? expand_host_list(list) : std::nullopt;
  if (hosts && std::ranges::any_of(*hosts, [&](const auto& host) { return is_host(host); })) {
    for (auto& host : *hosts) host = pseudonyms_.host(host);
    entry->second = join(*hosts, ",");
  }
  if (entry->second.empty()) return std::nullopt;
  return Replacement{list.size(), entry->second};
}

std::optional<Replacement> LearntNames::replace(std::string_view text, bool at_place) {
  if (!starts_.contains(start_of(text))) return std::nullopt;
  if (auto list = replace_list(text)) return list;
  auto found = first_of_prefixes(text, longest_, [&](std::string_view word) {
    return replace_word(word, text.substr(word.size()), at_place);
  });
  const std::size_t domain = domain_size(text, false);
  if (domain == 0 || (found && found->size >= domain)) return found;
  return Replacement{domain, pseudonyms_.domain(text.substr(0, domain))};
}

}  // namespace backstay
