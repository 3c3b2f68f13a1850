#include "diagnose/html_parts.h"

#include "base/text.h"
#include "diagnose/attributes.h"

namespace backstay {

std::string readable_time(Time time) {
  const std::string text = format_time(time);
  return fmt::format("{} {} UTC", text.substr(0, 10), text.substr(11, 8));
}

Html code(std::string_view name) { return Tag("code")(abridged(name, kMaxNameBytes)); }

Html faint(const Html& content) { return Tag("p", "faint")(content); }

Html hosts_in_brief(const std::vector<std::string>& hosts, std::size_t most_bytes) {
  return Tag("code")(abridged(some_hosts(hosts, most_bytes), most_bytes + kMaxNameBytes));
}

Html and_more(std::size_t shown, std::size_t all, std::string_view noun) {
  if (shown >= all) return {};
  return faint(
      fmt::format("And {}; --json lists them all.", counted(all - shown, fmt::format("more {}", noun))));
}

std::string meaning_of(std::string_view glyph, const Diagnosis& diagnosis) {
  const auto found = diagnosis.charts.meanings.find(glyph);
  return found == diagnosis.charts.meanings.end() ? "" : abridged(found->second, kMaxTextBytes);
}

}  // namespace backstay
