#pragma once

#include <map>
#include <string>
#include <vector>

// In both, an empty value removes a variable.
namespace backstay {

// For the children that this thread starts from now on.
void set_inherited_variable(const char* name, const std::string& value);
// Each as "NAME=VALUE": ours, changed by the above and then by these.
std::vector<std::string> environment_with(std::map<std::string, std::string> changes);

}  // namespace backstay
