#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace backstay::reference {

// The title, a notice that the page is generated, and an introduction that is Markdown already.
std::string page_head(std::string_view title, std::string_view introduction);
// Plain text, with what Markdown would take for markup escaped. Spans in backticks stay as they are.
std::string prose(std::string_view text);
// Empty stays empty.
std::string code(std::string_view text);

using Row = std::vector<std::string>;
// After a blank line. Empty if there are no rows.
std::string table(const Row& heads, const std::vector<Row>& rows);

}  // namespace backstay::reference
