#pragma once

#include <cstddef>

namespace backstay {

// What an output stream can show. The defaults are those of a pipe or a file.
struct Terminal {
  bool interactive = false;
  bool colour = false;
  std::size_t columns = 110;
};

// Respects NO_COLOR and TERM=dumb.
Terminal terminal_of(int descriptor);

}  // namespace backstay
