#pragma once

#include <optional>

#include "catalog/catalog.h"
#include "logs/record.h"

namespace backstay {

// What the catalogue and the record's reader make of it, given the candidates for its shape.
std::optional<Match> classify(const Catalog& catalog, const Record& record,
                              const Catalog::Candidates& candidates);

// An event log's row means little without its sensor. `storage` backs the result.
inline std::string_view full_message(const Record& record, std::string& storage) {
  if (record.sensor.empty() || record.sensor == record.message) return record.message;
  return storage.assign(record.sensor).append(": ").append(record.message);
}

}  // namespace backstay
