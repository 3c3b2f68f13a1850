#include <algorithm>

#include "base/hosts.h"
#include "base/text.h"
#include "chaos/expect.h"
#include "chaos/measure.h"

namespace backstay::chaos {
namespace {

// "sbatch: Job 12 to start at 2026-03-03T10:00:00 using 2 processors on nodes n[1-2] in partition main"
std::string_view nodes_of_test_only(std::string_view text) {
  constexpr std::string_view kLead = " processors on nodes ";
  const auto at = text.find(kLead);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + kLead.size());
  return text.substr(0, text.find_first_of(" \n"));
}

}  // namespace

Result<std::vector<std::string>> hosts_placed(std::string_view output, std::string_view errors) {
  const std::string both = fmt::format("{}\n{}", errors, output);
  const std::string_view named = nodes_of_test_only(both);
  const std::string list = named.empty() ? replace_all(trim(output), "\n", ",") : std::string(named);
  // Words with spaces between them are prose, in which any node would seem to be avoided.
  auto hosts =
      (contains(list, " ") ? std::nullopt : expand_host_list(list)).value_or(std::vector<std::string>());
  if (hosts.empty() || !std::ranges::all_of(hosts, is_host_name))
    return fail("expected a host list, one host a line, or what sbatch --test-only says; found \"{}\"",
                excerpt_of(output));
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  return hosts;
}

Result<std::vector<std::string>> ask_placement(const std::vector<std::string>& command) {
  const auto finished = run_look(command);
  if (!finished) return fail(finished.error());
  if (!finished->succeeded())
    return fail("{} failed: {}", command.front(), excerpt_of(finished->complaint()));
  return hosts_placed(finished->output, finished->errors);
}

}  // namespace backstay::chaos
