#include "cli/parse.h"

#include <algorithm>
#include <array>

#include "catalog/spelling.h"
#include "cli/usage.h"

namespace backstay {
namespace {

// What other programs call a thing, and our word for it.
constexpr auto kOurFlagFor = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--nodes", "--hosts"},
    {"--nodelist", "--hosts"},
    {"--hosts", "--nodes"},
    {"--output", "--out"},
    {"--time-limit", "--timeout"},
    {"--state-dir", "--state"},
    {"--port", "--listen"},
    {"--format", "--json"},
    {"--verbose", "--all"},
});

const Option* flag_spelled(const Command& command, std::string_view word) {
  const auto found = std::ranges::find_if(command.options, [&](const Option& option) {
    return !is_positional(option) && std::ranges::count(spellings_of(option), word) > 0;
  });
  return found == command.options.end() ? nullptr : &*found;
}

// Empty if there is no likely one.
std::string flag_meant(const Command& command, std::string_view word) {
  for (const auto& [theirs, ours] : kOurFlagFor) {
    if (word == theirs && flag_spelled(command, ours) != nullptr) return std::string(ours);
  }
  std::vector<std::string_view> known{"--help"};
  for (const Option& option : command.options) {
    if (!is_positional(option)) known.push_back(option.name);
  }
  if (const auto near = near_spellings(word, known, 1); !near.empty()) return near.front();
  std::erase_if(known, [&](std::string_view name) { return !name.starts_with(word); });
  return known.size() == 1 ? std::string(known.front()) : "";
}

Error unknown_flag(const Command& command, std::string_view word) {
  const std::string meant = flag_meant(command, word);
  return {fmt::format("unknown option {}{}", word, meant.empty() ? "" : "; did you mean " + meant + "?")};
}

class ArgumentParser {
 public:
  ArgumentParser(const Command& command, std::span<const std::string> words)
      : command_(command), rest_(words) {}

  Result<Arguments> parse() {
    for (bool may_be_flag = true; !rest_.empty();) {
      const std::string& word = next();
      if (may_be_flag && word == "--") {
        may_be_flag = false;
        continue;
      }
      const bool is_flag = may_be_flag && word.size() > 1 && word.starts_with('-');
      if (const auto taken = is_flag ? take_flag(word) : take_positional(word); !taken)
        return fail(taken.error());
    }
    for (const Option& option : command_.options) {
      if (is_required(option) && !arguments_.has(option.name)) return fail("{} is required", option.name);
    }
    return std::move(arguments_);
  }

 private:
  const std::string& next() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  bool has_room(const Option& option) const { return is_repeatable(option) || !arguments_.has(option.name); }

  Result<void> add(const Option& option, std::string_view value) {
    arguments_.given[std::string(option.name)].emplace_back(value);
    return {};
  }

  Result<void> take_positional(std::string_view word) {
    for (const Option& option : command_.options) {
      if (is_positional(option) && has_room(option)) return add(option, word);
    }
    return fail("unexpected argument \"{}\"", word);
  }

  // With an unset shell variable, "--out $OUT --json" must not write a file named --json.
  bool can_be_value(std::string_view word) const {
    return word != "--" && flag_spelled(command_, word.substr(0, word.find('='))) == nullptr;
  }

  Result<void> take_flag(std::string_view word) {
    const auto name = word.substr(0, word.find('='));
    const bool has_value = name.size() < word.size();
    const Option* flag = flag_spelled(command_, name);
    if (flag == nullptr) return fail(unknown_flag(command_, name));
    if (flag->value.empty()) return has_value ? fail("{} takes no value", name) : add(*flag, "true");
    if (!has_room(*flag)) return fail("{} may be given only once", flag->name);
    if (has_value) return add(*flag, word.substr(name.size() + 1));
    if (rest_.empty() || !can_be_value(rest_.front()))
      return fail("{0} needs a value: {0} {1}", flag->name, flag->value);
    return add(*flag, next());
  }

  const Command& command_;
  std::span<const std::string> rest_;
  Arguments arguments_;
};

}  // namespace

Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words) {
  return ArgumentParser(command, words).parse();
}

}  // namespace backstay
