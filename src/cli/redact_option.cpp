#include "cli/redact_option.h"

#include "base/text.h"

namespace backstay {

std::vector<Option> key_options() {
  return {{.name = "--redact-key",
           .value = "FILE",
           .help = "The secret that pseudonyms depend on (default: ~/.local/state/backstay/redact.key)"},
          {.name = "--redact-name",
           .value = "NAME",
           .help = "Replace this word or list of hosts too",
           .count = Option::Count::kAny}};
}

std::vector<Option> redact_options() {
  auto options = key_options();
  options.insert(options.begin(),
                 {.name = "--redact",
                  .help = "Replace host names, addresses, serials and user names by stable pseudonyms"});
  return options;
}

Result<KeyStore> open_keys(const Arguments& arguments) {
  return KeyStore::open({.key_file = arguments.one("--redact-key"), .names = arguments.all("--redact-name")});
}

Result<std::optional<KeyStore>> keys_if_asked(const Arguments& arguments) {
  if (arguments.has("--redact")) return open_keys(arguments);
  // Whoever gives these believes that the output is redacted.
  for (const Option& option : key_options()) {
    if (arguments.has(option.name)) return fail("{} needs --redact", option.name);
  }
  return std::nullopt;
}

Result<void> redact_if_asked(DiagnoseRequest& request, const Arguments& arguments) {
  auto keys = keys_if_asked(arguments);
  if (!keys) return fail(keys.error());
  if (*keys) request.redact_with = std::make_shared<KeyStore>(std::move(**keys));
  return {};
}

void warn_of(const std::vector<std::string>& warnings, const Console& console) {
  constexpr std::size_t kShown = 8;
  for (std::size_t i = 0; i < std::min(warnings.size(), kShown); ++i) console.warn(warnings[i]);
  if (warnings.size() > kShown)
    console.warn(fmt::format("and {} more; --json shows them", with_commas(warnings.size() - kShown)));
}

}  // namespace backstay
