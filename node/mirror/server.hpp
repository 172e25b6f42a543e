#pragma once

#include "common/client/line.hpp"
#include "node/mirror/strand.hpp"

namespace picket::node::mirror {

using Words = std::vector<std::string>;

/// A connection to one server of the target, for a Strand. After an Error it is of no further use.
class Server {
 public:
  /// `patience` is the longest that the server may be silent.
  Server(Strand& strand, const Address& address, const client::Login& login, Duration patience)
      : strand_(strand),
        patience_(patience),
        line_(strand.loop(), address, login, patience, [&strand] { strand.wake(); }) {}

  void send(const Words& words);
  void flush() { line_.flush(); }
  /// The next reply, which lasts until the next call or wait of the strand.
  Result<resp::Value> read();
  /// The same, where an error reply is an Error too.
  Result<resp::Value> require(std::string_view what);
  Result<resp::Value> call(const Words& words);
  /// Sends SELECT unless `db` is selected, and waits for it.
  Status select(int db);
  /// A field of INFO; empty if there is none.
  Result<std::string> info(const std::string& section, std::string_view field);

  [[nodiscard]] const Address& address() const { return line_.address(); }
  [[nodiscard]] bool is_unwelcome() const { return line_.is_unwelcome(); }

 private:
  Strand& strand_;
  const Duration patience_;
  client::Line line_;
  int db_ = 0;
};

inline bool is_error(const resp::Value& reply) { return reply.type == resp::Value::Type::Error; }

}  // namespace picket::node::mirror
