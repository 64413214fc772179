#pragma once

// The runner's end of runner/python/proctor/_channel.py. A socket with a name, because launchers
// pass no descriptors on to their ranks.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/unique_fd.h"
#include "runner/framework/events.h"

namespace proctor {

// A kind, and fields written as NAME=VALUE. It points into its channel.
class Message {
 public:
  explicit Message(std::string_view bytes);

  std::string_view kind() const { return kind_; }
  // Empty if the field is absent.
  std::string operator[](std::string_view name) const;
  double Number(std::string_view name) const { return std::atof((*this)[name].c_str()); }
  bool Has(std::string_view name) const { return !(*this)[name].empty(); }
  // The cases of a list. Each begins with its `id`.
  std::vector<CaseName> Cases() const;

 private:
  std::string_view kind_;
  std::vector<std::pair<std::string_view, std::string_view>> fields_;
};

class Channel {
 public:
  Channel(UniqueFd socket, pid_t peer) : socket_(std::move(socket)), peer_(peer) {}

  // Takes in what is waiting. Returns false once the other end has closed.
  bool Receive();
  // The next whole message, which lasts until Receive is called again.
  std::optional<Message> Next();
  void Answer(std::string_view text);
  void SendOrder(const Environment& variables, int descriptor);
  void AnswerIndexes(const std::vector<size_t>& indexes);

  int fd() const { return socket_.get(); }
  pid_t peer() const { return peer_; }
  // Descriptors that the other end has sent.
  const std::vector<UniqueFd>& files() const { return files_; }

 private:
  UniqueFd socket_;
  pid_t peer_;
  std::string received_;
  size_t consumed_ = 0;
  size_t searched_ = 0;
  std::vector<UniqueFd> files_;
};

class ChannelListener {
 public:
  static absl::StatusOr<ChannelListener> Create();

  // Does not wait. Turns away other users' processes.
  std::optional<Channel> Accept();

  int fd() const { return socket_.get(); }
  const std::string& name() const { return name_; }

 private:
  UniqueFd socket_;
  std::string name_;
};

}  // namespace proctor
