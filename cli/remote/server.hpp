#pragma once

#include <map>
#include <memory>
#include <string>

#include "cli/remote/endpoint.hpp"
#include "node/server/blocking_client.hpp"

namespace picket::cli {

/// The fields of one section of INFO.
struct InfoFields {
  std::map<std::string, std::string, std::less<>> fields;

  static InfoFields parse(std::string_view text);
  /// Empty if there is none.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
};

/// A logged-in connection to one server, whose calls block. Every Error names the server.
/// One thread.
class RemoteServer {
 public:
  static Result<std::unique_ptr<RemoteServer>> open(const Endpoint& endpoint);

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] std::string name() const { return endpoint_.address.text(); }

  /// As BlockingClient's.
  [[nodiscard]] resp::Writer requests() const { return client_.requests(); }
  Result<resp::Value> read();
  Result<resp::Value> call(std::initializer_list<std::string_view> words);

  Result<InfoFields> info(std::string_view section);
  /// Returns whether the server has that database. No reply may be outstanding.
  Result<bool> select(int db);
  [[nodiscard]] Error refusal(std::string_view command, const resp::Value& reply) const;

 private:
  explicit RemoteServer(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  Endpoint endpoint_;
  node::BlockingClient client_{60s};
  int db_ = 0;
};

inline bool is_error(const resp::Value& reply) { return reply.type == resp::Value::Type::Error; }

}  // namespace picket::cli
