#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time_zone.h"
#include "catalog/catalog.h"
#include "diagnose/diagnosis.h"
#include "diagnose/read_sources.h"

namespace backstay {

class KeyStore;

struct DiagnoseRequest {
  std::vector<std::string> paths;
  std::vector<std::string> inventories;
  std::string temporary_folder;  // one of `paths` that will be gone, so its files are cited without it
  unsigned threads = 1;
  FromLocal from_local;  // for stamps with no zone; if empty they are read as UTC
  OnProgress on_progress;
  bool charts = false;  // also gather what only the HTML report shows
  std::shared_ptr<const KeyStore> redact_with;
};

// Fails if a path is missing, an inventory cannot be read, or there is no record at all.
[[nodiscard]] Result<Diagnosis> diagnose(const DiagnoseRequest& request, const Catalog& catalog);

}  // namespace backstay
