#include "os/child_environment.h"

#include <fmt/format.h>
#include <unistd.h>

namespace backstay {
namespace {

// Not in the real environment, which other threads may be reading.
std::map<std::string, std::string>& inherited_variables() {
  thread_local std::map<std::string, std::string> variables;
  return variables;
}

}  // namespace

void set_inherited_variable(const char* name, const std::string& value) {
  inherited_variables()[name] = value;
}

std::vector<std::string> environment_with(std::map<std::string, std::string> changes) {
  changes.insert(inherited_variables().begin(), inherited_variables().end());
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) all.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) all.push_back(fmt::format("{}={}", name, value));
  }
  return all;
}

}  // namespace backstay
