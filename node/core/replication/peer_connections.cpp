#include "node/core/replication/peer_connections.hpp"

#include "common/access/acl.hpp"
#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {

using repl::ConnectionId;
using repl::kUpstream;

namespace {

constexpr Duration kPrimaryDialTimeout = 10s;
constexpr size_t kMaxHandshakeLine = 4096;

}  // namespace

bool write_peer_login(const Settings& settings, Buffer& out) {
  const auto [user, password] = access::peer_login(settings);
  if (password.empty()) return false;
  resp::Writer writer{out};
  user.empty() ? writer.bulks({"AUTH", password}) : writer.bulks({"AUTH", user, password});
  return true;
}

class PeerConnections::Peer final : public io::Socket::Handler {
 public:
  Peer(PeerConnections& owner, ConnectionId id, io::Socket connected, int awaited_replies)
      : socket(std::move(connected)), owner_(owner), id_(id), awaited_replies_(awaited_replies) {
    socket.start(*this);
  }

  void on_input() override {
    if (awaited_replies_ > 0) return read_handshake();
    // The observer may close this connection.
    PeerConnections& owner = owner_;
    const ConnectionId id = id_;
    const std::optional<size_t> used = owner.observer_.on_input(id, socket.input());
    if (!owner.connections_.contains(id)) return;
    if (!used) {
      owner.input_waits_ = true;
      return socket.pause_reading();
    }
    owner.input_bytes += *used;
    socket.consume(*used);
    socket.resume_reading();
  }

  io::Socket socket;

 private:
  void on_drained() override { owner_.observer_.on_drained(); }

  void on_closed(std::string_view cause) override {
    Observer& observer = owner_.observer_;
    const ConnectionId id = id_;
    const std::string kept{cause};
    owner_.close(id);
    observer.on_closed(id, kept);
  }

  /// A refused AUTH matters only if PICKET FOLLOW is then refused too.
  void read_handshake() {
    std::string reply;
    for (; awaited_replies_ > 0; --awaited_replies_) {
      const size_t end = socket.input().find("\r\n");
      if (end == std::string_view::npos) {
        if (socket.input().size() > kMaxHandshakeLine) on_closed("it does not speak RESP");
        return;
      }
      reply = socket.input().substr(0, std::min(end, kMaxHandshakeLine));
      socket.consume(end + 2);
      if (resp::ErrorCode::of(reply) == resp::codes::kWrongPass) login_error_ = reply;
    }
    if (reply == "+OK") return owner_.observer_.on_connected();
    if (reply.starts_with("-ERR unknown command")) owner_.observer_.on_foreign_primary();
    on_closed("it answered " + (login_error_.empty() ? reply : login_error_));
  }

  PeerConnections& owner_;
  const ConnectionId id_;
  int awaited_replies_;
  std::string login_error_;
};

PeerConnections::PeerConnections(io::Loop& loop, const Settings& settings, Observer& observer)
    : settings_(settings), observer_(observer), dialer_(loop) {}

PeerConnections::~PeerConnections() = default;

void PeerConnections::dial(const Address& address) {
  dialer_.dial(address, kPrimaryDialTimeout, [this](Result<io::Socket> socket) {
    socket.ok() ? greet(socket.take()) : observer_.on_closed(kUpstream, socket.message());
  });
}

void PeerConnections::greet(io::Socket socket) {
  const int replies = write_peer_login(settings_, socket.output()) ? 2 : 1;
  resp::Writer{socket.output()}.bulks({"PICKET", "FOLLOW", NumberText{repl::kWireVersion}});
  socket.flush();
  connections_[kUpstream] = std::make_unique<Peer>(*this, kUpstream, std::move(socket), replies);
}

ConnectionId PeerConnections::adopt(io::Socket socket) {
  const ConnectionId id = ++last_id_;
  (connections_[id] = std::make_unique<Peer>(*this, id, std::move(socket), 0))
      ->socket.resume_reading();
  return id;
}

void PeerConnections::send(ConnectionId connection, const repl::Message& message) {
  io::Socket& socket = connections_.at(connection)->socket;
  const uint64_t before = socket.output_end();
  repl::encode(message, socket.output());
  output_bytes += socket.output_end() - before;
  socket.flush();
}

void PeerConnections::close(ConnectionId connection) {
  if (connection == kUpstream) dialer_.cancel();
  connections_.erase(connection);
}

void PeerConnections::retry_input() {
  if (std::exchange(input_waits_, false) && connections_.contains(kUpstream)) {
    connections_[kUpstream]->on_input();
  }
}

bool PeerConnections::congested(ConnectionId connection) const {
  return connections_.at(connection)->socket.backlog() > 0;
}

std::string PeerConnections::remote_host(ConnectionId connection) const {
  return connections_.at(connection)->socket.remote().host;
}

}  // namespace picket::node
