#pragma once

#include <string>

#include "chaos/injector.h"
#include "formats/json.h"

// The lines between a runner and its holder, which must be of one release. The runner sends a request, and
// then the words "inject", "beat" and "end". The holder answers with objects, whose "is" is "prepared" or
// "refused", "injected", "status" for each beat, and at last "undoing" and "ended".
namespace backstay::chaos {

struct HoldRequest {
  std::string id;
  Fault fault;
  Limits limits;
};

std::string request_line(const HoldRequest& request);
[[nodiscard]] Result<HoldRequest> request_from(std::string_view line);

std::string prepared_line(const Prepared& prepared);
Prepared prepared_from(const Json& json);

std::string status_line(std::string_view is, const FaultStatus& status);
FaultStatus status_from(const Json& json);

}  // namespace backstay::chaos
