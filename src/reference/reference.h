#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "cli/command.h"

// Manuals written from the code's own tables. Nothing here looks at the machine or the clock, so the same
// source always gives the same bytes.
namespace backstay::reference {

using Texts = std::map<std::string, std::string>;  // by file name

Texts man_pages(const std::vector<Command>& commands, std::string_view version);

std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);
std::string fish_completion(const std::vector<Command>& commands);

std::string commands_page(const std::vector<Command>& commands);
std::string checks_page();
std::string faults_page();
std::string metrics_page();
std::string glyphs_page(const Catalog& catalog);

}  // namespace backstay::reference
