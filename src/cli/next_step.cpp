#include "cli/next_step.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace backstay {
namespace {

// By how a message ends, in lower case.
constexpr auto kRemedyForSystemError = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"no such file or directory", "check the path"},
    {"no such file or folder", "check the path"},
    {"no such folder", "check the path"},
    {"no such file", "check the path"},
    {"not a directory", "a file is where the path needs a folder"},
    {"is a directory", "name a file"},
    {"permission denied", "run it as a user who has access"},
    {"read-only file system", "choose a place that can be written"},
    {"no space left on device", "make room, or choose another place"},
    {"the port is in use", "stop what listens there, or give --listen another port"},
});

bool is_about_usage(std::string_view message, const Command& command) {
  const auto first = message.substr(0, message.find_first_of(" :"));
  return first == "give" || std::ranges::count(command.options, first, &Option::name) > 0;
}

// The argument whose value the message starts with, as one about a file does; or nothing.
std::string_view argument_blamed(std::string_view message, const Arguments& arguments) {
  for (const auto& [name, values] : arguments.given) {
    if (std::ranges::any_of(values, [&](const auto& value) { return message.starts_with(value + ": "); }))
      return name;
  }
  return "";
}

std::string with_remedy(const std::string& message, std::string_view path, std::string_view blamed) {
  if (contains(message, "; ")) return message;
  for (const auto& [ending, remedy] : kRemedyForSystemError) {
    if (lower(message).ends_with(ending)) return fmt::format("{}; {}", message, remedy);
  }
  return blamed.empty() ? message : fmt::format("{}; see {} in '{} --help'", message, blamed, path);
}

}  // namespace

std::string pointing_to_help(std::string_view message, std::string_view path) {
  return fmt::format("{}{} '{} --help'", message, message.ends_with('?') ? " See" : "; see", path);
}

std::string with_next_step(const std::string& message, std::string_view path, const Command& command,
                           const Arguments& arguments) {
  const auto blamed = argument_blamed(message, arguments);
  if (blamed.empty() && is_about_usage(message, command)) return pointing_to_help(message, path);
  if (!blamed.empty() && message.starts_with(": "))
    return pointing_to_help(fmt::format("{}: the value is empty", blamed), path);
  return with_remedy(message.starts_with("-: ") ? "standard input" + message.substr(1) : message, path,
                     blamed);
}

}  // namespace backstay
