#include "cli/option_values.h"

#include <algorithm>
#include <set>

#include "base/duration.h"
#include "base/hosts.h"
#include "base/text.h"
#include "catalog/spelling.h"

namespace backstay {

Result<Duration> duration_or_zero_of(const Arguments& arguments, std::string_view name, Duration otherwise) {
  if (!arguments.has(name)) return otherwise;
  const std::string given(trim(arguments.one(name)));
  const auto duration = parse_duration(given);
  if (!duration) return fail("{}: expected a duration such as 90s, 5m or 2d, found \"{}\"", name, given);
  if (*duration == Duration(0) || !parse_double(given)) return *duration;
  return fail("{0}: \"{1}\" has no unit, so it could be seconds or hours; write {1}s, {1}m, {1}h or {1}d",
              name, given);
}

Result<Duration> duration_of(const Arguments& arguments, std::string_view name, Duration otherwise) {
  auto duration = duration_or_zero_of(arguments, name, otherwise);
  if (arguments.has(name) && duration == Duration(0)) return fail("{}: must be above zero", name);
  return duration;
}

Result<std::size_t> choice_of(const Arguments& arguments, std::string_view name,
                              const std::vector<std::string_view>& known) {
  const std::string given = arguments.one(name, known.front());
  const auto found = std::ranges::find(known, given);
  if (found != known.end()) return static_cast<std::size_t>(found - known.begin());
  return fail("{}: unknown value \"{}\"{}", name, given, spelling_hint(given, known));
}

Result<std::vector<std::string>> hosts_of(const Arguments& arguments, std::string_view name) {
  std::vector<std::string> hosts;
  std::set<std::string> seen;
  for (const std::string& list : arguments.all(name)) {
    const auto some = expand_host_list(list);
    if (!some || some->empty() || !std::ranges::all_of(*some, is_host_name))
      return fail("{}: expected a host list such as n[001-004], found \"{:.80}\"", name, list);
    std::ranges::copy_if(*some, std::back_inserter(hosts),
                         [&](const std::string& host) { return seen.insert(host).second; });
  }
  return hosts;
}

}  // namespace backstay
