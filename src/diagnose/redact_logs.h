#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "os/durable_file.h"
#include "redact/key_store.h"

namespace backstay {

struct RedactedLogs {
  std::size_t files = 0;
  std::size_t pseudonyms = 0;
  std::vector<std::string> warnings;  // of what was left out; they name the originals
};

// Writes a redacted copy of logs, bundles or inventories. `output` is a tar archive by its ending; a file if
// it has another ending or is "-", and there is one log; or else a folder, which must be new or empty.
// Archives among the logs become folders. Nothing is at `output` unless all went well.
[[nodiscard]] Result<RedactedLogs> redact_logs(const std::vector<std::string>& paths,
                                               const std::string& output, const KeyStore& keys,
                                               const Catalog& catalog,
                                               Readers readers = Readers::kAsUmaskAllows);

}  // namespace backstay
