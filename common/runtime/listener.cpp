#include "common/runtime/listener.hpp"

#include <algorithm>
#include <filesystem>

#include <boost/asio/ip/v6_only.hpp>

#include "common/base/log.hpp"
#include "common/runtime/tcp.hpp"

namespace picket::runtime {

struct Listener::Acceptor : std::enable_shared_from_this<Acceptor> {
  static constexpr Duration kAcceptRetry = 100ms;

  Acceptor(EventLoop& loop, OnAccept callback)
      : acceptor(loop.context().get_executor()), retry(loop), on_accept(std::move(callback)) {}

  error_code listen(const std::string& host, uint16_t port, int backlog) {
    error_code error;
    const std::string name = host == "*" ? "0.0.0.0" : host == "::*" ? "::" : host;
    const auto ips = resolve(name);
    if (!ips) return asio::error::host_not_found;
    const Endpoints found = to_endpoints(*ips, port);
    const auto v4 = std::ranges::find(found, tcp::v4(), &tcp::endpoint::protocol);
    const tcp::endpoint& endpoint = v4 == found.end() ? found.front() : *v4;
    if (acceptor.open(endpoint.protocol(), error)) return error;
    acceptor.set_option(asio::socket_base::reuse_address{true});
    if (v4 == found.end()) acceptor.set_option(asio::ip::v6_only{true});
    if (acceptor.bind(endpoint, error)) return error;
    return acceptor.listen(backlog, error);
  }

  void accept() {
    acceptor.async_accept([self = shared_from_this()](error_code error, TcpSocket socket) {
      if (!self->acceptor.is_open()) return;
      if (error) {
        // Out of descriptors, most likely. Trying again at once would spin.
        if (!std::exchange(self->failing, true))
          log::warning("cannot accept connections: {}", error.message());
        return self->retry.after(kAcceptRetry, [waiting = self.get()] { waiting->accept(); });
      }
      self->failing = false;
      self->accept();
      self->on_accept(to_socket(std::move(socket), self->unix_path));
    });
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor;
  Timer retry;
  OnAccept on_accept;
  std::string unix_path;
  bool failing = false;
};

Result<Listener> Listener::open(EventLoop& loop, const std::vector<std::string>& hosts,
                                uint16_t port, const OnAccept& on_accept, int backlog) {
  Listener listener;
  for (const std::string& entry : hosts) {
    const bool optional = entry.starts_with('-');
    const std::string host = entry.substr(optional ? 1 : 0);
    auto acceptor = std::make_shared<Acceptor>(loop, on_accept);
    if (const error_code error = acceptor->listen(host, port, backlog)) {
      if (optional && error != asio::error::address_in_use) continue;
      return fail("cannot listen on {}: {}", Address{host, port}.text(), error.message());
    }
    acceptor->accept();
    listener.acceptors_.push_back(std::move(acceptor));
  }
  if (listener.acceptors_.empty()) return fail("this machine has none of the addresses in `bind`");
  return listener;
}

Result<Listener> Listener::open(EventLoop& loop, const UnixSocketFile& file,
                                const OnAccept& on_accept, int backlog) {
  auto acceptor = std::make_shared<Acceptor>(loop, on_accept);
  acceptor->acceptor.assign(tcp::v4(), TRY(listen_on(file, backlog)));
  acceptor->unix_path = std::filesystem::absolute(file.path);
  acceptor->accept();
  Listener listener;
  listener.acceptors_.push_back(std::move(acceptor));
  return listener;
}

Listener::~Listener() {
  for (const auto& acceptor : acceptors_) {
    acceptor->retry.cancel();
    if (!acceptor->unix_path.empty()) unlink(acceptor->unix_path.c_str());
    acceptor->acceptor.close();
    // It may own connections in mid-handshake, which must end now and not with the loop.
    acceptor->on_accept = nullptr;
  }
}

}  // namespace picket::runtime
