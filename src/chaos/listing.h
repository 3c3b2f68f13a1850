#pragma once

#include <string>
#include <vector>

#include "chaos/kind.h"
#include "view/page.h"

namespace backstay::chaos {

struct ListedKind {
  const FaultKind* kind = nullptr;
  std::vector<std::string> obstacles;  // none if this machine can do it
};

// All kinds for "", those of a strategy for its name, or one kind. Looks at this machine and changes nothing.
[[nodiscard]] Result<std::vector<ListedKind>> list_kinds(const std::vector<FaultKind>& kinds,
                                                         std::string_view wanted);

// Its name, type or choices, default and meaning.
std::vector<std::string> parameter_row(const Parameter& parameter);
void show_kinds(Page& page, const std::vector<ListedKind>& listed);
// With its parameters and its caveat.
void show_kind(Page& page, const ListedKind& listed);
std::string kinds_json(const std::vector<ListedKind>& listed);

}  // namespace backstay::chaos
