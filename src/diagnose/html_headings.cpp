#include "diagnose/html_headings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace backstay {
namespace {

using Words = std::initializer_list<std::string_view>;

// " gpu model 2 " for "GpuModel_2".
std::string words_of(std::string_view heading) {
  std::string words = " ";
  char before = ' ';
  for (const char c : heading) {
    const bool starts_word =
        !is_alnum(c) || (is_upper(c) && !is_upper(before)) || is_digit(c) != is_digit(before);
    if (starts_word && !words.ends_with(' ')) words += ' ';
    if (is_alnum(c)) words += to_lower(c);
    before = c;
  }
  return words.ends_with(' ') ? words : words + ' ';
}

// A space in a part stands for the start or the end of a word.
bool has_any(std::string_view heading, Words parts) {
  const std::string words = words_of(heading);
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(words, part); });
}

}  // namespace

bool is_rack_heading(std::string_view heading) {
  const std::string words = words_of(heading);
  if (has_any(heading, {" in rack", " per rack", " of rack"})) return false;
  for (const auto* noun : {"rack", "cabinet", "cab"}) {
    for (const auto* ending :
         {"", "s", "id", "name", "no", "nr", "num", "number", "label", "code", "location"}) {
      if (words.ends_with(fmt::format(" {}{} ", noun, ending)) ||
          words.ends_with(fmt::format(" {} {} ", noun, ending)))
        return true;
    }
  }
  return false;
}

bool is_equipment_heading(std::string_view heading) {
  return !is_secret_heading(heading) &&
         has_any(heading,
                 {"vendor", "manufacturer", " make ", "model",       "product", "platform", " sku ",
                  " part ", "serial",       " sn ",   "service tag", "version", "revision", "firmware",
                  " fw ",   "bios",         "kernel", "driver",      " os ",    " cuda ",   "riser",
                  "board",  "chassis",      " rack",  "cabinet",     " slot ",  " pdu ",    " cdu "});
}

bool is_secret_heading(std::string_view heading) {
  return has_any(heading, {"passw", " pass ", "passphrase", " pw ", " pwd ", "secret", "token", " key ",
                           "apikey", " cred", "community"});
}

}  // namespace backstay
