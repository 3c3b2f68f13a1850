#include "os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "os/machine.h"

namespace backstay {

Terminal terminal_of(int descriptor) {
  Terminal terminal;
  if (isatty(descriptor) == 0) return terminal;
  terminal.interactive = environment_value("TERM") != "dumb";
  terminal.colour = terminal.interactive && environment_value("NO_COLOR").empty();
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.columns = std::clamp<std::size_t>(size.ws_col, 40, 160);
  }
  return terminal;
}

}  // namespace backstay
