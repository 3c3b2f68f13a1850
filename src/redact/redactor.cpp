#include "redact/redactor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hosts.h"
#include "base/text.h"
#include "logs/path_names.h"
#include "redact/words.h"

namespace backstay {
namespace {

using Kind = Mention::Kind;

void find_mentions(std::string_view line, bool with_places, Mentions& found) {
  find_labelled(line, found);
  find_qualified(line, found);
  find_in_phrases(line, with_places, found);
}

bool looks_like_host(std::string_view name) {
  const std::string plain = short_host_name(name);
  const bool is_number = plain.size() >= 8 && std::ranges::all_of(plain, is_hex);
  if (contains(name, ".") && is_top_level_domain(lower(name.substr(name.rfind('.') + 1))))
    return !is_public_domain(lower(name)) && plain != "www" && std::ranges::count(name, '.') >= 2;
  return is_letter(name.front()) && has_digit(plain) && !is_number && !is_device_name(plain) &&
         !is_ordinary_word(plain);
}

// How much of the word at `at` is the tail of an escape, to which a name may be glued: \n, \x1b, #012, %2F,
// and the 32m of a colour.
std::size_t escape_size(std::string_view text, std::size_t at) {
  const char mark = at > 0 ? text[at - 1] : ' ';
  const auto word = text.substr(at);
  const auto has = [&](std::size_t from, std::size_t size, bool (*is_kind)(char)) {
    return word.size() >= size && std::ranges::all_of(word.substr(from, size - from), is_kind) ? size : 0;
  };
  if (mark == '\\') return word[0] == 'u' ? has(1, 5, is_hex) : word[0] == 'x' ? has(1, 3, is_hex) : 1;
  if (mark == '#') return word[0] == '0' ? has(0, 3, is_digit) : 0;
  if (mark == '%') return has(0, 2, is_hex);
  if (mark != '[' && mark != ';') return 0;
  const auto end = word.substr(0, 4).find_first_not_of("0123456789");
  return end != std::string_view::npos && (word[end] == 'm' || word[end] == 'K' || word[end] == 'A') ? end + 1
                                                                                                     : 0;
}

std::size_t word_size(std::string_view text) {
  return std::ranges::find_if_not(text, is_alnum) - text.begin();
}

// Copies `text`, but for what replace(at) gives at the starts of words.
std::string replace_words(std::string_view text, const auto& replace) {
  std::string out;
  out.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) {
    if (!is_alnum(text[at])) {
      out += text[at++];
    } else if (const std::optional<Replacement> found = replace(at)) {
      out += found->text;
      at += found->size;
    } else {
      const std::size_t escape = escape_size(text, at);
      const std::size_t size = escape > 0 ? escape : word_size(text.substr(at));
      out += text.substr(at, size);
      at += size;
    }
  }
  return out;
}

// Where in `text` a name may start, by these mentions of it.
std::set<std::size_t> places_in(std::string_view text, const Mentions& mentions) {
  std::set<std::size_t> places;
  for (const Mention& mention : mentions) {
    if (mention.kind == Kind::kVersion || mention.kind == Kind::kSerial || mention.text.empty()) continue;
    const std::size_t start = mention.text.data() - text.data();
    places.insert(start);
    for (std::size_t i = 0; i < mention.text.size(); ++i) {
      if (mention.text[i] == ',') places.insert(start + i + 1);
    }
  }
  return places;
}

}  // namespace

void Redactor::learn_hosts(std::string_view list, bool is_sure) {
  const bool is_list = list.find_first_of("[,") != std::string_view::npos;
  if (is_list && !lists_learnt_.insert(fmt::format("{}{}", is_sure, list)).second) return;
  for (const auto& host : expand_host_list(list).value_or(std::vector<std::string>())) {
    if (is_sure || looks_like_host(host)) names_.learn_host(host);
  }
}

void Redactor::learn(const Mention& mention) {
  switch (mention.kind) {
    case Kind::kHost:
    case Kind::kMaybeHost:
      return learn_hosts(mention.text, mention.kind == Kind::kHost);
    case Kind::kPlace:
      return;
    case Kind::kDomain:
      return names_.learn_domain(mention.text);
    case Kind::kUser:
      return names_.learn_user(mention.text);
    case Kind::kSerial:
      return names_.learn_serial(mention.text);
    case Kind::kGuid:
      return addresses_.learn_guid(mention.text);
    case Kind::kVersion:
      return addresses_.learn_version(mention.text);
  }
}

void Redactor::learn_text(std::string_view text) {
  Mentions found;
  find_mentions(text, false, found);
  for (const Mention& mention : found) learn(mention);
  addresses_.learn_text(text);
}

void Redactor::learn_value(std::string_view label, std::string_view value) {
  const auto kind = kind_of_label(label);
  if (kind == Kind::kGuid && !value.starts_with("0x")) return learn({*kind, fmt::format("0x{}", value)});
  if (kind) learn({*kind, value});
  // A fabric's description of a node, as against its maker's: "n1 mlx5_0", "leaf".
  if (const auto words = split(value, ' '); label.ends_with("node") && words.size() <= 2)
    learn({Kind::kHost, words.front()});
  learn_text(value);
  if (kind != Kind::kVersion) addresses_.learn_text(fmt::format("{}={}", label, value));
}

std::string Redactor::text(std::string_view text, Mentions marked) {
  if (names_.needs_places()) find_mentions(text, true, marked);
  const auto places = places_in(text, marked);
  return replace_words(text, [&](std::size_t at) {
    auto found = addresses_.replace(text, at);
    return found ? found : names_.replace(text.substr(at), places.contains(at));
  });
}

std::string Redactor::value(std::string_view label, std::string_view value) {
  const auto kind = kind_of_label(label);
  if (kind == Kind::kGuid && !value.starts_with("0x")) return text(fmt::format("0x{}", value)).substr(2);
  // Otherwise the whole of it would count as a place.
  if (kind == Kind::kVersion || (!kind && !has_digit(value) && is_ordinary_word(lower(value))))
    return std::string(value);
  return text(value, {{kind.value_or(Kind::kVersion), value}});
}

std::string Redactor::path(std::string_view path) {
  const auto parts = split(path, '/');
  Mentions marked;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto name = i + 1 < parts.size() ? parts[i] : without_extensions(parts[i]);
    if (!is_source_word(name)) marked.push_back({Kind::kPlace, name});
    marked.push_back({Kind::kPlace, host_in_name(parts[i])});
  }
  return text(path, std::move(marked));
}

std::string restore(std::string_view text, const Originals& originals) {
  std::set<std::size_t, std::greater<>> sizes;
  for (const auto& [pseudonym, original] : originals) sizes.insert(pseudonym.size());
  return replace_words(text, [&](std::size_t at) -> std::optional<Replacement> {
    for (const std::size_t size : sizes) {
      if (size == 0 || at + size > text.size() || (at + size < text.size() && is_alnum(text[at + size])))
        continue;
      auto found = originals.find(text.substr(at, size));
      if (found == originals.end()) found = originals.find(lower(text.substr(at, size)));
      if (found != originals.end()) return Replacement{size, found->second};
    }
    return std::nullopt;
  });
}

}  // namespace backstay
