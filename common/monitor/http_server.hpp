#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/runtime/listener.hpp"

namespace picket::monitor {

struct HttpRequest {
  std::string path;  ///< Without the query.
  std::string authorization;
  bool from_loopback = false;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
};

/// A read-only HTTP/1.1 server: GET and HEAD, without bodies. One loop's thread.
class HttpServer {
 public:
  static constexpr size_t kMaxHeaderBytes = 8 * 1024;
  /// One more closes the connection that has been quiet for longest, so probes always get in.
  static constexpr size_t kMaxConnections = 128;
  /// For a request to arrive and for its answer to be taken, counted from the previous request.
  static constexpr Duration kPatience = 10s;

  /// To be called later or at once. It does nothing the second time, or once the client has gone.
  using Respond = std::function<void(HttpResponse)>;
  using Handler = std::function<void(const HttpRequest&, const Respond&)>;

  HttpServer(runtime::EventLoop& loop, Handler handler);
  ~HttpServer();

  Status listen(const std::vector<std::string>& hosts, uint16_t port, bool with_tls);

 private:
  class Connection;
  void accept(runtime::Socket socket);

  runtime::EventLoop& loop_;
  Handler handler_;
  std::map<uint64_t, std::unique_ptr<Connection>> connections_;
  uint64_t last_id_ = 0;
  std::optional<runtime::Listener> listener_;
};

}  // namespace picket::monitor
