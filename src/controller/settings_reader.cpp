#include "controller/settings_reader.h"

#include <algorithm>
#include <array>

#include "base/hosts.h"
#include "base/sizes.h"
#include "base/text.h"

namespace backstay::fleet {
namespace {

using Read = SettingsReader::Read;

constexpr std::size_t kMostNodes = 1'000'000;

void refuse_value(const Yaml& value, Fields& fields, std::string_view expected) {
  fields.refuse(value.key, fmt::format("{}: expected {}, found \"{}\"", value.key, expected, value.text));
}

std::optional<Share> parse_share(std::string_view text) {
  if (!text.ends_with('%')) {
    const auto nodes = parse_u64(text);
    return nodes && *nodes <= kMostNodes ? std::optional(Share{.least = *nodes}) : std::nullopt;
  }
  const auto percent = parse_double(trim(text.substr(0, text.size() - 1)));
  if (!percent || !(*percent >= 0 && *percent <= 100)) return std::nullopt;
  return Share{.fraction = *percent / 100};
}

}  // namespace

void SettingsReader::read_map(const Yaml& map, const std::vector<Key>& keys,
                              const std::vector<std::string_view>& required) {
  std::vector<std::string_view> known(keys.size());
  std::ranges::transform(keys, known.begin(), &Key::name);
  for (const Yaml& member : map.items) {
    const auto dot = member.key.find('.');
    const std::string outer = member.key.substr(0, dot);
    if (dot == std::string::npos || std::ranges::count(known, outer) == 0) continue;
    refuse(member.key_place, fmt::format(R"(unknown key "{}"; nest it, as in "{}: {{{}: ...}}")", member.key,
                                         outer, member.key.substr(dot + 1)));
  }
  Fields fields(file(), map, known);
  fields.require(required);
  for (const Yaml& member : map.items) {
    note(fields);
    const auto key = std::ranges::find(keys, member.key, &Key::name);
    const bool is_left_out =
        member.kind == Yaml::Kind::kNull && std::ranges::count(required, member.key) == 0;
    if (key != keys.end() && !is_left_out) key->read(member, fields);
  }
  note(fields);
}

Read SettingsReader::section(std::vector<Key> keys) {
  return [this, keys = std::move(keys)](const Yaml& map, Fields&) { read_map(map, keys); };
}

Read SettingsReader::each_item(std::function<void(const Yaml&)> read) {
  return [this, read = std::move(read)](const Yaml& items, Fields&) {
    if (items.kind != Yaml::Kind::kList)
      refuse(items.place, fmt::format("{}: expected a list, with each item starting \"- \"", items.key));
    std::ranges::for_each(items.items, read);
  };
}

Read SettingsReader::each_member(std::function<void(const Yaml&)> read) {
  return [this, read = std::move(read)](const Yaml& map, Fields&) {
    if (map.kind != Yaml::Kind::kMap)
      refuse(map.place, fmt::format("{}: expected keys and values, such as {{name: value}}", map.key));
    std::ranges::for_each(map.items, read);
  };
}

Read SettingsReader::flag(bool& out) {
  return [&out](const Yaml& value, Fields& fields) { fields.flag(value.key, out); };
}

Read SettingsReader::text(std::string& out) {
  return [&out](const Yaml& value, Fields& fields) { fields.text(value.key, out); };
}

// The error does not repeat it, as it may be a secret.
Read SettingsReader::url(std::string& out) {
  return [&out](const Yaml& value, Fields& fields) {
    fields.text(value.key, out);
    if (!out.starts_with("http://") && !out.starts_with("https://"))
      fields.refuse(value.key, fmt::format("{}: expected it to start with https:// or http://", value.key));
  };
}

Read SettingsReader::count(std::size_t& out, std::size_t least, std::size_t most) {
  return [&out, least, most](const Yaml& value, Fields& fields) {
    const auto number = parse_u64(value.text);
    if (!number || *number < least || *number > most)
      refuse_value(value, fields, fmt::format("a whole number from {} to {}", least, most));
    out = number.value_or(out);
  };
}

Read SettingsReader::real(double& out, double least, double most) {
  return [&out, least, most](const Yaml& value, Fields& fields) {
    const auto number = parse_double(value.text);
    if (!number || !(*number >= least && *number <= most))
      refuse_value(value, fields, fmt::format("a number from {} to {}", least, most));
    out = number.value_or(out);
  };
}

Read SettingsReader::size(std::uint64_t& out_bytes) {
  return [&out_bytes](const Yaml& value, Fields& fields) {
    const auto bytes = parse_size_or_bytes(value.text);
    if (!bytes) refuse_value(value, fields, "a size such as 512M or 8G");
    out_bytes = bytes.value_or(0);
  };
}

Read SettingsReader::length(Duration& out, Duration least) {
  return [this, &out, least](const Yaml& value, Fields& fields) {
    out = duration(value, Duration(0));
    // Nobody who writes "hold: 6" means seconds.
    if (out >= least && parse_double(value.text) > 0.0)
      refuse_value(value, fields, "a unit, as in 90s, 5m or 6h");
    if (out >= least) return;
    const bool is_short = least < std::chrono::seconds(1);
    refuse_value(
        value, fields,
        "at least " + (is_short ? fmt::format("{}ms", least.count() / 1000) : format_duration(least)));
  };
}

Read SettingsReader::share(Share& out) {
  return [this, &out](const Yaml& value, Fields& fields) {
    if (value.kind == Yaml::Kind::kMap) {
      return read_map(value,
                      {{"least", count(out.least, 0, kMostNodes)}, {"fraction", real(out.fraction, 0, 1)}});
    }
    const auto parsed = parse_share(value.text);
    if (!parsed) return refuse_value(value, fields, "a number of nodes such as 3, or a part such as 5%");
    // A part keeps the default's floor, since 5% of a small fleet is no node at all.
    out = {.least = parsed->fraction > 0 ? out.least : parsed->least, .fraction = parsed->fraction};
  };
}

Read SettingsReader::list(std::vector<std::string>& out) {
  return [this, &out](const Yaml& value, Fields&) { out = names(value); };
}

Read SettingsReader::paths(std::vector<std::string>& out) {
  return [this, &out](const Yaml& value, Fields&) { out = words(value); };
}

Read SettingsReader::hosts(std::vector<std::string>& out) {
  return [this, &out](const Yaml& value, Fields&) {
    for (const std::string& word : words(value)) {
      const auto listed = expand_host_list(word);
      if (!listed || out.size() + listed->size() > kMostNodes) {
        return refuse(value.place,
                      fmt::format(R"({}: expected hosts such as "n[001-004]", found "{}")", value.key, word));
      }
      out.insert(out.end(), listed->begin(), listed->end());
    }
  };
}

Read SettingsReader::command(std::vector<std::string>& out) {
  return [this, &out](const Yaml& value, Fields&) {
    // YAML reads a bare {node} as a map.
    if (std::ranges::any_of(value.items, [](const Yaml& word) { return word.find("node") != nullptr; }))
      refuse(value.place, fmt::format(R"({}: put "{{node}}" in quotes)", value.key));
    out = command_words(value, R"([scontrol, reboot, "{node}"] or [sh, -c, 'a | b']; no shell reads it)");
  };
}

}  // namespace backstay::fleet
