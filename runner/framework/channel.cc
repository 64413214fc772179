#include "runner/framework/channel.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/framework/python_names.h"

namespace proctor {
namespace {

constexpr char kFieldEnd = '\x1f';
constexpr char kMessageEnd = '\x1e';

}  // namespace

Message::Message(std::string_view bytes) : kind_(bytes.substr(0, bytes.find(kFieldEnd))) {
  for (const std::string_view field : Split(bytes, kFieldEnd)) {
    if (const size_t equals = field.find('='); equals != field.npos)
      fields_.emplace_back(field.substr(0, equals), field.substr(equals + 1));
  }
}

std::string Message::operator[](std::string_view name) const {
  for (const auto& [key, value] : fields_) {
    if (key == name) return std::string(value);
  }
  return "";
}

std::vector<CaseName> Message::Cases() const {
  std::vector<CaseName> cases;
  for (const auto& [key, value] : fields_) {
    if (key == "id") cases.emplace_back().id = value;
    if (cases.empty()) continue;
    if (key == "alias") cases.back().alias = value;
    if (key == "fingerprint") cases.back().fingerprint = value;
    if (key == "group") cases.back().group = value;
    cases.back().has_dependencies |= key == "has_dependencies";
    cases.back().shares_parameters |= key == "shares_parameters";
  }
  for (CaseName& name : cases) AddJunitNames(name);
  return cases;
}

bool Channel::Receive() {
  received_.erase(0, consumed_);
  searched_ -= std::exchange(consumed_, 0);
  char bytes[64 << 10];
  // Bounded, so that a worker that never pauses cannot fill our memory.
  while (received_.size() - searched_ < (1 << 20)) {
    alignas(cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
    iovec space{bytes, sizeof bytes};
    msghdr message{.msg_iov = &space,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    received_.append(bytes, size);
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
      const int* fds = reinterpret_cast<const int*>(CMSG_DATA(header));
      for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; ++i)
        files_.emplace_back(fds[i]);
    }
  }
  return true;
}

std::optional<Message> Channel::Next() {
  const size_t end = received_.find(kMessageEnd, searched_);
  if (end == received_.npos) {
    searched_ = received_.size();
    return std::nullopt;
  }
  const size_t begin = std::exchange(consumed_, searched_ = end + 1);
  return Message(std::string_view{received_}.substr(begin, end - begin));
}

void Channel::Answer(std::string_view text) {
  // A worker that died meanwhile is noticed by Receive.
  WriteAll(fd(), std::string(text) + kMessageEnd).IgnoreError();
}

void Channel::SendOrder(const Environment& variables, int descriptor) {
  std::string text;
  for (const auto& [name, value] : variables) text += Cat(name, "=", value) + kFieldEnd;
  text.back() = kMessageEnd;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {};
  iovec bytes{text.data(), text.size()};
  const msghdr message{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  sendmsg(fd(), &message, MSG_NOSIGNAL);
}

void Channel::AnswerIndexes(const std::vector<size_t>& indexes) {
  std::string text;
  for (const size_t index : indexes) Append(text, index, " ");
  Answer(text);
}

absl::StatusOr<ChannelListener> ChannelListener::Create() {
  ChannelListener listener;
  listener.socket_ = UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // With no name given the kernel picks a free abstract one, which no long path can overflow.
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener.fd(), generic, sizeof(sa_family_t)) != 0 ||
      listen(listener.fd(), SOMAXCONN) != 0 || getsockname(listener.fd(), generic, &size) != 0) {
    return SystemError("cannot open a socket for the framework's events");
  }
  listener.name_ = address.sun_path + 1;
  return listener;
}

std::optional<Channel> ChannelListener::Accept() {
  while (UniqueFd accepted{accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        (peer.uid == geteuid() || peer.uid == 0)) {
      return Channel(std::move(accepted), peer.pid);
    }
  }
  return std::nullopt;
}

}  // namespace proctor
