#pragma once

#include <string_view>

namespace backstay {

// What a column of an inventory holds, by its heading.

// "Rack", "rack_id", "Cabinet No." and "topology.example.com/rack", but not "rack unit".
bool is_rack_heading(std::string_view heading);
// A make, a serial, a version or a place: what a vendor may be told. Not an owner, an address or a price.
bool is_equipment_heading(std::string_view heading);
// Inventories do hold BMC passwords, and a report or a redacted copy leaves the site.
bool is_secret_heading(std::string_view heading);

}  // namespace backstay
