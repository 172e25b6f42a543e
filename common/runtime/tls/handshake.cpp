#include "common/runtime/tls/handshake.hpp"

#include <map>

#include "common/base/log.hpp"
#include "common/runtime/clock.hpp"

namespace picket::runtime::tls {
namespace {

constexpr Duration kRefusalLogPeriod = 10s;

/// The handshakes of one Listener.
struct Lobby {
  void note_refusal(const Address& peer, std::string_view cause) {
    // A probe or a scanner must not fill the log.
    const bool loud = cause.starts_with("TLS") && now() >= next_complaint;
    if (!loud) return log::debug("refused {}: {}", peer.text(), cause);
    next_complaint = now() + kRefusalLogPeriod;
    log::warning("refused {}: {}", peer.text(), cause);
  }

  Listener::OnAccept on_accept;
  std::map<uint64_t, Handshake> waiting;
  uint64_t last_id = 0;
  Instant next_complaint;
};

}  // namespace

Handshake::Handshake(EventLoop& loop, Socket socket, std::unique_ptr<Session> session, Done done)
    : socket_(std::move(socket)),
      session_(std::move(session)),
      done_(std::move(done)),
      timer_(loop) {
  timer_.after(kPatience, [this] { end_soon("no TLS handshake in time"); });
  socket_.start(*this);
  on_input();
}

void Handshake::on_input() {
  if (ending_) return;
  received_ += socket_.input().size();
  if (received_ > kMaxBytes) return end_soon("TLS: the handshake is too long");
  session_->receive(socket_.input());
  socket_.consume(socket_.input().size());
  const Result<bool> complete = session_->shake_hands(socket_.output());
  socket_.flush();
  if (!complete) return end_soon(complete.message());
  if (!*complete) return;
  socket_.pause_reading();
  if (socket_.backlog() == 0) end_soon("");
}

void Handshake::on_closed(std::string_view cause) {
  end_soon(fmt::format("{}, during the TLS handshake", cause));
}

/// Not at once, because the socket must be out of its own handler when it changes hands.
void Handshake::end_soon(std::string problem) {
  ending_ = true;
  timer_.after({}, [this, problem = std::move(problem)] {
    const Done done = std::move(done_);
    if (!problem.empty()) return done(fail(problem));
    socket_.encrypt(std::move(session_));
    done(std::move(socket_));
  });
}

Listener::OnAccept after_handshake(EventLoop& loop, bool checks_client,
                                   Listener::OnAccept on_accept) {
  const auto lobby = std::make_shared<Lobby>(Lobby{std::move(on_accept)});
  return [&loop, checks_client, lobby](Socket socket) {
    if (lobby->waiting.size() == kMaxHandshakes) lobby->waiting.erase(lobby->waiting.begin());
    const uint64_t id = ++lobby->last_id;
    const auto done = [&room = *lobby, id, peer = socket.remote()](Result<Socket> secured) {
      room.waiting.erase(id);
      secured ? room.on_accept(secured.take()) : room.note_refusal(peer, secured.message());
    };
    lobby->waiting.try_emplace(id, loop, std::move(socket),
                               Session::as_server(*current(), checks_client), done);
  };
}

}  // namespace picket::runtime::tls
