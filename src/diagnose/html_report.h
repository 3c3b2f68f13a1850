#pragma once

#include <string>
#include <string_view>

#include "diagnose/diagnosis.h"

namespace backstay {

// The report as one page that needs no other file. See docs/html.md.
std::string to_html(const Diagnosis& diagnosis);

// html_report.css. The build generates the definition (cmake/embed.cmake).
std::string_view html_report_style();

}  // namespace backstay
