#include "cli/controller_token.h"

#include "base/text.h"
#include "base/unicode.h"
#include "cli/option_values.h"
#include "controller/trust_folder.h"
#include "formats/json_writer.h"

namespace backstay {
namespace {

using fleet::Caller;

// With a book, it shows the tokens.
std::string json_of(const std::vector<Caller>& callers, const fleet::TokenBook* book) {
  JsonWriter json;
  json.begin_object().key("schema").string("backstay.tokens/1").key("tokens").begin_array();
  for (const Caller& caller : callers) {
    json.begin_object().key("role").string(name_of(caller.role)).key("name").string(caller.name);
    json.key("token").string_or_null(book != nullptr ? book->token_for(caller) : "").end_object();
  }
  return json.end_array().end_object().finish();
}

std::string whose(const std::vector<Caller>& callers) {
  const Caller& first = callers.front();
  return callers.size() == 1 ? fmt::format("the token of {} {}", name_of(first.role), first.name)
                             : "the tokens of " + counted(callers.size(), name_of(first.role));
}

Result<std::string> revoke(const Arguments& arguments, const std::vector<Caller>& callers) {
  if (arguments.has("--out")) return fail("--revoke makes no token; run it again without, for a fresh one");
  if (const auto done = fleet::revoke_tokens(arguments.one("--trust"), callers); !done)
    return fail(done.error());
  if (arguments.has(kJsonOption.name)) return json_of(callers, nullptr);
  return fmt::format("Revoked {}. The same command without --revoke now makes a fresh one.\n",
                     whose(callers));
}

Result<std::string> issue(const Arguments& arguments, const std::vector<Caller>& callers) {
  const auto book = fleet::read_token_book(arguments.one("--trust"));
  if (!book) return fail(book.error());
  const bool json = arguments.has(kJsonOption.name);
  if (!arguments.has("--out")) {
    if (json) return json_of(callers, &*book);
    if (callers.size() > 1) return fail("for several tokens, give --out DIR or --json");
    return book->token_for(callers.front()) + "\n";
  }
  const std::string out = arguments.one("--out");
  if (const auto done = fleet::write_tokens(*book, callers, out); !done) return fail(done.error());
  return json ? json_of(callers, nullptr) : fmt::format("Wrote {} to {}.\n", whose(callers), printable(out));
}

Result<int> run_token(const Arguments& arguments, const Console& console) {
  const auto role = choice_of(arguments, "--role", {"agent", "reader", "operator"});  // in the order of Role
  if (!role) return fail(role.error());
  const auto callers = fleet::callers_named(static_cast<fleet::Role>(*role), arguments.all("NAME"));
  if (!callers) return fail(callers.error());
  const auto text = arguments.has("--revoke") ? revoke(arguments, *callers) : issue(arguments, *callers);
  if (!text) return fail(text.error());
  console.out(*text);
  return 0;
}

}  // namespace

Command controller_token_command() {
  return {
      .name = "token",
      .summary = "Make or revoke tokens; a running controller follows at once",
      .options = {{"NAME", "", "A person or program; for agents, a list of nodes",
                   Option::Count::kAtLeastOne},
                  {"--trust", "DIR", "The folder that 'controller init' made", Option::Count::kOne},
                  {"--role", "ROLE", "agent, reader or operator", Option::Count::kOne},
                  {"--out", "DIR", "Write each to DIR/NAME.token, and print none"},
                  {"--revoke", "", "Refuse every token made so far for this role and name"},
                  kJsonOption},
      .examples =
          "  backstay controller token --trust /etc/backstay/trust --role operator alice\n"
          "  backstay controller token --trust /etc/backstay/trust --role agent 'n[129-256]' --out tokens\n"
          "  backstay controller token --trust /etc/backstay/trust --role agent n017 --revoke",
      .run = run_token};
}

}  // namespace backstay
