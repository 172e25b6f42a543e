#include "node/core/replication/peer_links.hpp"

#include "common/access/acl.hpp"
#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {

using repl::kUpstream;
using repl::LinkId;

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

class PeerLinks::Link final : public io::Socket::Handler {
 public:
  Link(PeerLinks& owner, LinkId id, io::Socket connected, int awaited_replies)
      : socket(std::move(connected)), owner_(owner), id_(id), awaited_replies_(awaited_replies) {
    socket.start(*this);
  }

  void on_input() override {
    if (awaited_replies_ > 0) return read_handshake();
    // The observer may close this link.
    PeerLinks& owner = owner_;
    const LinkId id = id_;
    const std::optional<size_t> used = owner.observer_.on_input(id, socket.input());
    if (!owner.links_.contains(id)) return;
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
    const LinkId id = id_;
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

  PeerLinks& owner_;
  const LinkId id_;
  int awaited_replies_;
  std::string login_error_;
};

PeerLinks::PeerLinks(io::Loop& loop, const Settings& settings, Observer& observer)
    : settings_(settings), observer_(observer), dialer_(loop) {}

PeerLinks::~PeerLinks() = default;

void PeerLinks::dial(const Address& address) {
  dialer_.dial(address, kPrimaryDialTimeout, [this](Result<io::Socket> socket) {
    socket.ok() ? greet(socket.take()) : observer_.on_closed(kUpstream, socket.message());
  });
}

void PeerLinks::greet(io::Socket socket) {
  const int replies = write_peer_login(settings_, socket.output()) ? 2 : 1;
  resp::Writer{socket.output()}.bulks({"PICKET", "FOLLOW", NumberText{repl::kWireVersion}});
  socket.flush();
  links_[kUpstream] = std::make_unique<Link>(*this, kUpstream, std::move(socket), replies);
}

LinkId PeerLinks::adopt(io::Socket socket) {
  const LinkId id = ++last_id_;
  (links_[id] = std::make_unique<Link>(*this, id, std::move(socket), 0))->socket.resume_reading();
  return id;
}

void PeerLinks::send(LinkId link, const repl::Message& message) {
  io::Socket& socket = links_.at(link)->socket;
  const uint64_t before = socket.output_end();
  repl::encode(message, socket.output());
  output_bytes += socket.output_end() - before;
  socket.flush();
}

void PeerLinks::close(LinkId link) {
  if (link == kUpstream) dialer_.cancel();
  links_.erase(link);
}

void PeerLinks::retry_input() {
  if (std::exchange(input_waits_, false) && links_.contains(kUpstream)) {
    links_[kUpstream]->on_input();
  }
}

bool PeerLinks::congested(LinkId link) const { return links_.at(link)->socket.backlog() > 0; }

std::string PeerLinks::remote_host(LinkId link) const {
  return links_.at(link)->socket.remote().host;
}

}  // namespace picket::node
