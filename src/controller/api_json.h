#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controller/overview.h"
#include "formats/json.h"
#include "formats/json_writer.h"

namespace backstay::fleet {

// The documents of docs/api.md. They are kept apart from the stored forms, which may change.

// An object with "schema" and "time", left open.
JsonWriter begin_document(std::string_view schema, Time now);
void write_listed_node(const NodeCopy& copy, Time now, JsonWriter& json);

std::string status_json(const Overview& overview, std::optional<Time> certificate_expires, Time now);
std::string node_json(const NodeCopy& copy, std::span<const AuditRecord> history, bool enforcing, Time now);
std::string audit_json(std::span<const AuditRecord> records, std::optional<std::uint64_t> next, Time now);
std::string incidents_json(std::span<const Incident> incidents, Time now);
std::string incident_json(const Incident& incident, Time now);
std::string probes_json(std::span<const StoredProbe> probes, Time now);

struct GivenOrder {
  std::vector<std::string> nodes;  // each once
  Order order;
};

// The body of POST /api/v1/orders. Unlike a report's, a key that it does not know is refused.
[[nodiscard]] Result<GivenOrder> parse_order(std::string_view text);
std::string order_json(const GivenOrder& given, bool enforcing, Time now);

// Writes again what was parsed.
void write_parsed(const Json& value, JsonWriter& json);

}  // namespace backstay::fleet
