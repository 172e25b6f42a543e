#pragma once

#include <memory>
#include <string>

#include "common/base/address.hpp"
#include "common/base/result.hpp"

struct ssl_ctx_st;

namespace picket {
struct Settings;
}

/// The certificates of this process. Like the log there is one set, which any thread may use.
namespace picket::runtime::tls {

/// What the files held at one moment, checked. Never changed: a connection keeps the set that it
/// began with.
struct Keys {
  /// As PEM, for gRPC. The key is not encrypted.
  struct Identity {
    std::string chain;
    std::string key;
  };
  using Context = std::shared_ptr<ssl_ctx_st>;

  Identity as_server;
  Identity as_client;
  std::string authorities;  ///< Empty: the system's.
  bool dials = false;       ///< Connections to other processes use TLS.
  bool verifies_hosts = false;
  bool asks_for_certificates = false;
  bool needs_certificates = false;
  int64_t expires_at = 0;  ///< Unix seconds, of the earlier certificate. Zero without one.

  Context server;  ///< Null without a certificate.
  Context client;
};

/// Reads the files that `settings` name, if TLS is in use. After an Error the old keys stay.
Status configure(const Settings& settings);

/// Null if this process has no use for TLS. At most once a second it looks whether the files have
/// changed; if they do not fit together, as in the middle of a rotation, the old keys stay.
std::shared_ptr<const Keys> current();

/// The current keys, or null if `peer` is dialled without TLS. A blank one stands for any other.
std::shared_ptr<const Keys> for_dialling(const Address& peer);
/// Exempts one peer, for a tool that speaks TLS to another.
void dial_plainly(const Address& peer);
/// The other way round: exempts all peers but those given to dial_with_tls().
void dial_plainly_by_default(bool plainly);
void dial_with_tls(const Address& peer);

/// OpenSSL's reason for the last failure on this thread.
std::string last_error();

}  // namespace picket::runtime::tls
