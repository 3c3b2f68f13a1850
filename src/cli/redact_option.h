#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "diagnose/diagnose.h"
#include "redact/key_store.h"

namespace backstay {

// --redact-key and --redact-name.
std::vector<Option> key_options();
// Those, and --redact.
std::vector<Option> redact_options();

[[nodiscard]] Result<KeyStore> open_keys(const Arguments& arguments);
// Nothing without --redact.
[[nodiscard]] Result<std::optional<KeyStore>> keys_if_asked(const Arguments& arguments);
[[nodiscard]] Result<void> redact_if_asked(DiagnoseRequest& request, const Arguments& arguments);

// Shows the first few.
void warn_of(const std::vector<std::string>& warnings, const Console& console);

}  // namespace backstay
