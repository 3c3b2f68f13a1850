#pragma once

#include <optional>

#include "catalog/catalog.h"
#include "logs/record.h"

namespace backstay {

// What the catalogue makes of a record, given the candidates for its shape.
inline std::optional<Match> classify(const Catalog& catalog, const Record& record,
                                     const Catalog::Candidates& candidates) {
  if (candidates.empty() && record.id.empty() && record.channel != Channel::kBmc) return std::nullopt;
  return catalog.match({.text = record.message,
                        .id = record.id,
                        .sensor = record.sensor,
                        .from_bmc = record.channel == Channel::kBmc,
                        .cleared = record.cleared},
                       candidates);
}

// An event log's row means little without its sensor. `storage` backs the result.
inline std::string_view full_message(const Record& record, std::string& storage) {
  if (record.sensor.empty() || record.sensor == record.message) return record.message;
  return storage.assign(record.sensor).append(": ").append(record.message);
}

}  // namespace backstay
