#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "os/terminal.h"

namespace backstay {

struct Option {
  enum class Count { kAtMostOne, kOne, kAny, kAtLeastOne };

  std::string_view name;   // "--inventory", or "PATH" for a positional argument
  std::string_view value;  // "FILE"; empty for a flag or a positional argument
  std::string_view help;
  Count count = Count::kAtMostOne;
};

inline constexpr Option kJsonOption{.name = "--json", .help = "Print JSON"};
inline constexpr Option kCatalogOption{
    .name = "--catalog",
    .value = "DIR",
    .help = "Add the glyphs and rules in this folder; they win over the built-in ones",
    .count = Option::Count::kAny};

// What the user gave, by option name. Options that were not given are absent.
struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> given;

  bool has(std::string_view name) const { return given.contains(name); }
  std::vector<std::string> all(std::string_view name) const;
  std::string one(std::string_view name, std::string_view otherwise = "") const;
  [[nodiscard]] Result<std::uint64_t> number(std::string_view name, std::uint64_t otherwise,
                                             std::uint64_t least, std::uint64_t most) const;
};

// Results go to `out`; progress and warnings to `err`.
struct Console {
  std::function<void(std::string_view)> out;
  std::function<void(std::string_view)> err;
  Terminal out_terminal;
  Terminal err_terminal;

  void warn(std::string_view message) const;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<Option> options;
  std::string_view examples;
  // Returns the exit status. An error is printed, and is status 2. Null if a verb is required.
  Result<int> (*run)(const Arguments&, const Console&) = nullptr;
  std::vector<Command> verbs;  // "list" in "backstay node list"
  // In place of `options` and `run`: takes every word after the command's name as it is, even --help.
  Result<int> (*run_unparsed)(const std::vector<std::string>&, const Console&) = nullptr;
};

}  // namespace backstay
