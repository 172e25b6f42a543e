#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/runtime/tls/keys.hpp"

struct ssl_st;

namespace picket::runtime::tls {

/// One connection's TLS, from bytes to bytes: it touches no socket. One thread at a time.
class Session {
 public:
  /// `keys` must have a server's context. Without `checks_client`, no certificate is asked for.
  static std::unique_ptr<Session> as_server(const Keys& keys, bool checks_client);
  static std::unique_ptr<Session> as_client(const Keys& keys, const std::string& host);

  /// Takes bytes from the peer.
  void receive(std::string_view sealed);
  /// Goes on with the handshake, and returns whether it is complete. What is to be sent, which
  /// after an Error is an alert, is appended to `out`.
  Result<bool> shake_hands(Buffer& out);

  /// Whether received bytes wait for open().
  [[nodiscard]] bool has_unopened() const;
  /// Room that is enough for open(), once `more` bytes have been received.
  [[nodiscard]] size_t room_to_open(size_t more) const;
  /// Decrypts every whole record that has been received into the room that `plain` already has.
  /// The bytes in it do not move.
  void open(Buffer& plain);
  /// Why no more can be opened. Empty while the connection is sound.
  [[nodiscard]] const std::string& ending() const { return ending_; }

  /// Returns false if the connection has failed.
  [[nodiscard]] bool seal(std::string_view plain, Buffer& out);
  /// Tells the peer that the end is no accident.
  void say_goodbye(Buffer& out);

 private:
  explicit Session(ssl_ctx_st* context);
  void take_output(Buffer& out);
  [[nodiscard]] std::string describe_failure() const;

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string ending_;
};

}  // namespace picket::runtime::tls
