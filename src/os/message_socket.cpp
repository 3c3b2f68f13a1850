#include "os/message_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

namespace backstay {
namespace {

struct alignas(cmsghdr) Attachment {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

}  // namespace

MessageSocket MessageSocket::listen(std::string_view name) {
  Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  const bool listening = bind(listener.number(), reinterpret_cast<sockaddr*>(&address), length) == 0 &&
                         ::listen(listener.number(), SOMAXCONN) == 0;
  return listening ? MessageSocket(std::move(listener)) : MessageSocket();
}

MessageSocket MessageSocket::accept() const {
  Descriptor caller(accept4(descriptor_.number(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred who{};
  socklen_t size = sizeof who;
  const bool own =
      getsockopt(caller.number(), SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 && who.uid == geteuid();
  return own ? MessageSocket(std::move(caller)) : MessageSocket();
}

void MessageSocket::send(std::string_view text, int attached) const {
  iovec content{const_cast<char*>(text.data()), text.size()};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  Attachment attachment;
  if (attached >= 0) {
    message.msg_control = attachment.bytes.data();
    message.msg_controllen = attachment.bytes.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof attached);
    std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
  }
  sendmsg(descriptor_.number(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::optional<Datagram> MessageSocket::receive() const {
  Datagram received{std::string(kLongestMessage, '\0')};
  iovec content{received.text.data(), received.text.size()};
  Attachment attachment;
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = attachment.bytes.data(),
                 .msg_controllen = attachment.bytes.size()};
  const auto size = recvmsg(descriptor_.number(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  // A peer that closes with messages unread resets the connection, but what it sent before is still to come.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return std::nullopt;
  if (size <= 0) return Datagram();
  received.text.resize(size);
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof number);
    received.attached = Descriptor(number);
  }
  return received;
}

void MessageSocket::await(std::span<const MessageSocket* const> sockets, Duration limit) {
  std::vector<pollfd> watched;
  watched.reserve(sockets.size());
  for (const MessageSocket* socket : sockets) watched.push_back({socket->descriptor_.number(), POLLIN, 0});
  poll(watched.data(), watched.size(),
       static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(limit).count()));
}

}  // namespace backstay
