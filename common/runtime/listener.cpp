#include "common/runtime/listener.hpp"

#include <algorithm>
#include <filesystem>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "common/base/log.hpp"
#include "common/runtime/poller.hpp"
#include "common/runtime/tcp.hpp"

namespace picket::runtime {

struct Listener::Acceptor final : Watcher, std::enable_shared_from_this<Acceptor> {
  static constexpr Duration kAcceptRetry = 100ms;
  static constexpr int kAcceptsInRound = 16;

  Acceptor(EventLoop& on, OnAccept callback)
      : Watcher(on.poller(), -1), loop(on), retry(on), on_accept(std::move(callback)) {}

  using Watcher::reset;

  void start(int listening) {
    reset(listening);
    watch(false);
  }

  error_code listen(const std::string& host, uint16_t port, int backlog) {
    error_code error;
    const std::string name = host == "*" ? "0.0.0.0" : host == "::*" ? "::" : host;
    const auto ips = resolve(name);
    if (!ips) return asio::error::host_not_found;
    const Endpoints found = to_endpoints(*ips, port);
    const auto v4 = std::ranges::find(found, tcp::v4(), &tcp::endpoint::protocol);
    const tcp::endpoint& endpoint = v4 == found.end() ? found.front() : *v4;
    asio::io_context context;
    tcp::acceptor acceptor{context};
    if (acceptor.open(endpoint.protocol(), error)) return error;
    acceptor.non_blocking(true);
    acceptor.set_option(asio::socket_base::reuse_address{true});
    if (v4 == found.end()) acceptor.set_option(asio::ip::v6_only{true});
    if (acceptor.bind(endpoint, error) || acceptor.listen(backlog, error)) return error;
    start(acceptor.release());
    return {};
  }

  void on_news(News) override {
    const std::shared_ptr<Acceptor> alive = shared_from_this();
    for (int count = 0; file() >= 0; ++count) {
      if (count == kAcceptsInRound) return revisit();
      const int connected = accept4(file(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (connected >= 0) {
        failing = false;
        on_accept(to_socket(loop, connected, unix_path));
      } else if (errno != ECONNABORTED) {
        return errno == EAGAIN ? void() : try_later(error_in_errno());
      }
    }
  }

  /// Out of descriptors, most likely. Trying again at once would spin.
  void try_later(error_code error) {
    if (!std::exchange(failing, true))
      log::warning("cannot accept connections: {}", error.message());
    retry.after(kAcceptRetry, [this] { revisit(); });
  }

  EventLoop& loop;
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
    listener.acceptors_.push_back(std::move(acceptor));
  }
  if (listener.acceptors_.empty()) return fail("this machine has none of the addresses in `bind`");
  return listener;
}

Result<Listener> Listener::open(EventLoop& loop, const UnixSocketFile& file,
                                const OnAccept& on_accept, int backlog) {
  auto acceptor = std::make_shared<Acceptor>(loop, on_accept);
  acceptor->start(TRY(listen_on(file, backlog)));
  acceptor->unix_path = std::filesystem::absolute(file.path);
  Listener listener;
  listener.acceptors_.push_back(std::move(acceptor));
  return listener;
}

Listener::~Listener() {
  for (const auto& acceptor : acceptors_) {
    acceptor->retry.cancel();
    if (!acceptor->unix_path.empty()) ::unlink(acceptor->unix_path.c_str());
    acceptor->reset();
  }
}

}  // namespace picket::runtime
