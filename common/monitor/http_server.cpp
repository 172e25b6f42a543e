#include "common/monitor/http_server.hpp"

#include <sstream>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>

#include "common/runtime/clock.hpp"
#include "common/runtime/tls/handshake.hpp"

namespace picket::monitor {
namespace {

namespace http = boost::beast::http;

/// Closing with input unread would reset the connection, and lose the answer that says why.
constexpr Duration kLingerAfterError = 1s;

std::string head_of(const HttpResponse& response, bool keep_alive) {
  http::response<http::empty_body> head{static_cast<http::status>(response.status), 11};
  head.set(http::field::content_type, std::string{response.type});
  head.set(http::field::cache_control, "no-store");
  head.set("X-Content-Type-Options", "nosniff");
  head.set("Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
           "connect-src 'self'; frame-ancestors 'none'");
  if (response.status == 401) head.set(http::field::www_authenticate, R"(Basic realm="Picket")");
  if (response.status == 405) head.set(http::field::allow, "GET, HEAD");
  head.content_length(response.body.size());
  head.keep_alive(keep_alive);
  std::ostringstream text;
  text << head.base();
  return text.str();
}

}  // namespace

/// Serves one request at a time, and reads nothing more until its answer has left.
class HttpServer::Connection final : runtime::Socket::Handler {
 public:
  Connection(HttpServer& server, uint64_t id, runtime::Socket socket)
      : server_(server), id_(id), socket_(std::move(socket)), timer_(server.loop_) {
    close_after(kPatience);
    socket_.start(*this);
  }

  Instant active_at = runtime::now();

 private:
  enum class Phase : uint8_t { Reading, Working, Sending, Closing };

  void on_input() override {
    if (phase_ == Phase::Closing) return socket_.consume(socket_.input().size());
    if (phase_ != Phase::Reading) return socket_.pause_reading();
    if (socket_.input().empty()) return socket_.resume_reading();
    http::request_parser<http::empty_body> parser;
    parser.header_limit(kMaxHeaderBytes);
    boost::system::error_code error;
    const std::string_view input = socket_.input();
    const size_t used = parser.put(boost::asio::buffer(input.data(), input.size()), error);
    if (error == http::error::need_more && input.size() <= kMaxHeaderBytes) {
      return socket_.resume_reading();
    }
    if (error == http::error::header_limit || error == http::error::need_more) {
      return refuse({431, "the header is too long\n"});
    }
    if (error) return refuse({400, "this is not HTTP\n"});
    const auto& request = parser.get();
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return refuse({405, "everything here is read-only\n"});
    }
    if (!parser.is_done()) return refuse({413, "a request has no body\n"});
    socket_.consume(used);
    handle(request);
  }

  void handle(const http::request<http::empty_body>& request) {
    phase_ = Phase::Working;
    active_at = runtime::now();
    close_after(kPatience);
    socket_.pause_reading();
    keep_alive_ = request.keep_alive() && request.version() >= 11;
    const std::string target{request.target()};
    server_.handler_(
        {target.substr(0, target.find('?')), std::string{request[http::field::authorization]},
         socket_.is_loopback()},
        [&all = server_.connections_, id = id_, turn = turn_,
         with_body = request.method() == http::verb::get](const HttpResponse& response) {
          const auto found = all.find(id);
          if (found != all.end() && found->second->turn_ == turn) {
            found->second->answer(response, with_body);
          }
        });
  }

  void answer(const HttpResponse& response, bool with_body) {
    ++turn_;
    phase_ = Phase::Sending;
    socket_.output().append(head_of(response, keep_alive_));
    if (with_body) socket_.output().append(response.body);
    socket_.flush();
    if (socket_.backlog() == 0) on_drained();
  }

  void on_drained() override {
    if (phase_ != Phase::Sending) return;
    if (!keep_alive_) return close_after({});
    phase_ = Phase::Reading;
    server_.loop_.post([&all = server_.connections_, id = id_] {
      if (const auto found = all.find(id); found != all.end()) found->second->on_input();
    });
  }

  void refuse(const HttpResponse& response) {
    phase_ = Phase::Closing;
    socket_.output().append(head_of(response, false) + response.body);
    socket_.flush();
    socket_.resume_reading();
    close_after(kLingerAfterError);
  }

  void on_closed(std::string_view) override { close_after({}); }

  void close_after(Duration delay) {
    timer_.after(delay, [&all = server_.connections_, id = id_] { all.erase(id); });
  }

  HttpServer& server_;
  const uint64_t id_;
  runtime::Socket socket_;
  runtime::Timer timer_;
  Phase phase_ = Phase::Reading;
  uint64_t turn_ = 0;  ///< Counts the answers.
  bool keep_alive_ = false;
};

HttpServer::HttpServer(runtime::EventLoop& loop, Handler handler)
    : loop_(loop), handler_(std::move(handler)) {}

HttpServer::~HttpServer() = default;

Status HttpServer::listen(const std::vector<std::string>& hosts, uint16_t port, bool with_tls) {
  runtime::Listener::OnAccept on_accept = [this](runtime::Socket socket) {
    accept(std::move(socket));
  };
  if (with_tls) on_accept = runtime::tls::after_handshake(loop_, false, on_accept);
  listener_.emplace(TRY(runtime::Listener::open(loop_, hosts, port, on_accept)));
  return {};
}

void HttpServer::accept(runtime::Socket socket) {
  if (connections_.size() == kMaxConnections) {
    connections_.erase(std::ranges::min_element(
        connections_, {}, [](const auto& entry) { return entry.second->active_at; }));
  }
  const uint64_t id = ++last_id_;
  connections_[id] = std::make_unique<Connection>(*this, id, std::move(socket));
}

}  // namespace picket::monitor
