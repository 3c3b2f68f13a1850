#include "base/text.h"
#include "chaos/families.h"
#include "os/file_status.h"
#include "os/process.h"

namespace backstay::chaos {
namespace {

// The holder asks for hits between its looks at the lease.
constexpr Duration kHitsCommandLimit = std::chrono::seconds(5);

Result<std::uint64_t> read_site_counter(const Fault& fault) {
  const auto output = output_of(
      {.arguments = fault.words("hits"), .time_limit = kHitsCommandLimit, .output_limit_bytes = 4096});
  if (!output) return fail("hits: {}", output.error().message);
  const auto count = parse_u64(trim(*output));
  if (!count) return fail("hits: expected a count, found \"{}\"", trim(*output));
  return *count;
}

Result<void> note_site_counter(const Fault& fault, Facts& facts) {
  if (!fault.has("hits")) return {};
  const auto count = read_site_counter(fault);
  if (!count) return fail("{}; it must print a count before the fault too", count.error().message);
  facts.known["count_before"] = std::to_string(*count);
  return {};
}

Result<void> look_at_site_commands(const Fault& fault, Survey& survey) {
  // An undo that cannot start must be found out before the harm.
  for (const char* name : {"apply", "undo", "hits"}) {
    const auto words = fault.words(name);
    if (!words.empty() && !can_run(words.front())) return fail("{}: cannot run \"{}\"", name, words.front());
  }
  survey.targets.push_back("command " + join(fault.words("apply"), " "));
  if (!fault.has("hits")) survey.notes.emplace_back("With no hits command, the verdict cannot be a pass.");
  return note_site_counter(fault, survey.facts);
}

std::vector<Action> site_command_actions(const Fault& fault, const Facts& /*facts*/) {
  return {{.says = "apply the site's own fault",
           .op = run_op(fault.words("apply")),
           .undo_says = "run its undo",
           .undo = {run_op(fault.words("undo"))},
           .in_background = fault.flag("background"),
           .outlasts_reboot = true}};
}

Result<Hits> ask_hits_command(const Fault& fault, const Facts& facts) {
  if (!fault.has("hits")) return Hits{.of = "hits", .detail = "There is no hits command to count them."};
  const auto before = parse_u64(facts["count_before"]);
  if (!before) return fail("hits: there is no count from before the fault");
  return read_site_counter(fault).map([&](std::uint64_t now) {
    if (now > *before) return Hits{.count = now - *before, .of = "hits"};
    return Hits{0, "hits", fmt::format("The count was {} before the fault, and {} in it.", *before, now)};
  });
}

}  // namespace

Family command_faults() {
  using Type = Parameter::Type;
  constexpr auto kRequired = Parameter::Need::kRequired;
  const FaultKind kind{
      .name = "command",
      .summary = "A fault of your own, with its undo",
      .caveat = "What the commands touch is not known, so the blast radius does not bound it.",
      .parameters = {{"apply", Type::kWords, "The command that causes it", "", kRequired},
                     {"undo", Type::kWords, "The command that undoes it; safe to run twice", "", kRequired},
                     {"hits", Type::kWords, "A command that prints a count; its increase is the hits"},
                     {"background", Type::kFlag, "Whether `apply` goes on until it is ended", "false"}},
      .look = look_at_site_commands,
      .look_again = note_site_counter,
      .actions = site_command_actions,
      .hits = ask_hits_command};
  return {.kinds = {kind}};
}

}  // namespace backstay::chaos
