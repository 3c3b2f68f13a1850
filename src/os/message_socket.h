#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "os/descriptor.h"

namespace backstay {

struct Datagram {
  std::string text;  // empty once the other end has closed
  Descriptor attached;
};

// One end of a local socket that keeps messages whole and can pass descriptors. No call waits.
class MessageSocket {
 public:
  static constexpr std::size_t kLongestMessage = 64 << 10;

  explicit MessageSocket(Descriptor descriptor = Descriptor()) : descriptor_(std::move(descriptor)) {}
  // The name is in no folder, and goes with the socket. Not open if the name is taken.
  static MessageSocket listen(std::string_view name);

  bool is_open() const { return descriptor_.is_open(); }
  // Not open if nobody is calling, or another user is.
  MessageSocket accept() const;
  // Thread-safe. The message is lost if the other end has closed or does not read.
  void send(std::string_view text, int attached = -1) const;
  // Nothing if none has come.
  std::optional<Datagram> receive() const;

  // Until one of those that are open has something to take.
  static void await(std::span<const MessageSocket* const> sockets, Duration limit);

 private:
  Descriptor descriptor_;
};

}  // namespace backstay
