#pragma once

#include <string>
#include <string_view>

namespace backstay {

// A spreadsheet's stored number as its format code shows it: 7 under "0.00" is "7.00". Dates and times come
// out as 2026-03-03 10:00:00 whatever their code; thousands separators and units are left out.
std::string format_cell_number(std::string_view stored, std::string_view code, bool counts_from_1904);

// The code of a format that workbooks use without defining it (ECMA-376, part 1, 18.8.30).
std::string_view built_in_number_format(unsigned id);

}  // namespace backstay
