#pragma once

#include <vector>

#include "cli/command.h"
#include "diagnose/diagnosis.h"

namespace backstay {

inline constexpr Option kHtmlOption{
    .name = "--html", .value = "FILE", .help = "Also write a report as one HTML file"};

inline std::vector<Option> html_options() { return {kHtmlOption}; }

// Fails if --html names a folder, one of the inputs, or a file with something else in it than a web page.
[[nodiscard]] Result<void> check_html_file(const Arguments& arguments);

// Makes that check itself.
[[nodiscard]] Result<void> write_html_if_asked(const Diagnosis& diagnosis, const Arguments& arguments,
                                               const Console& console);

}  // namespace backstay
