#pragma once

#include <optional>
#include <string_view>

#include "common/access/client.hpp"
#include "common/resp/request_parser.hpp"
#include "common/settings/settings.hpp"

/// What a node, a proxy and a sentinel all do for a RESP client. Nothing here does I/O: a role owns
/// the socket, hands over sizes and the time, and acts on the answer.
namespace picket::frontend {

Error too_many_clients();
// A role sends the Error of either check to the new connection, and closes it.
Status check_maxclients(const Settings& settings, size_t open_connections);
Status check_protected_mode(const Settings& settings, const access::Acl& acl,
                            std::string_view peer_ip);

/// What one connection may use. It follows the settings and the client's identity as they change.
/// After an Error, which is the cause for the log, the role closes the connection without a reply.
/// The connection's thread only.
class Limits {
 public:
  /// For the input, and again for the output, of a client that has not authenticated.
  static constexpr size_t kBufferBeforeAuth = 1 << 20;
  /// No sentinel command is long, and no reply.
  static constexpr size_t kSentinelInput = 1 << 20;
  static constexpr size_t kSentinelOutput = 32 << 20;
  /// Stands in for a client-output-buffer-limit of 0.
  static constexpr size_t kProxyOutput = size_t{1} << 30;

  Limits(ProcessRole role, const Settings& settings, const access::ClientIdentity& client)
      : role_(role), settings_(settings), client_(client) {}

  [[nodiscard]] resp::RequestLimits request() const {
    const size_t bulk =
        role_ == ProcessRole::Sentinel ? kSentinelInput : settings_.proto_max_bulk_len;
    return {.max_bulk = static_cast<int64_t>(bulk), .authenticated = client_.authenticated};
  }

  /// `bytes` have arrived and could not be run.
  Status check_input(size_t bytes) const {
    return bytes <= max_input() ? Status{} : fail("it passed client-query-buffer-limit");
  }
  /// `bytes` have yet to be sent.
  Status check_output(size_t bytes, bool subscribed) const;
  /// The soft limit, which a client may exceed for a while. To be called now and then.
  Status check_lasting_output(size_t bytes, bool subscribed, Instant now);
  [[nodiscard]] bool is_over_soft_limit() const { return over_soft_limit_since_.has_value(); }

  /// Whether a client that is owed no reply has been `silent` for too long.
  [[nodiscard]] bool has_timed_out(Duration silent, bool subscribed) const {
    return settings_.timeout != 0s && silent > settings_.timeout && !subscribed;
  }

 private:
  [[nodiscard]] size_t max_input() const {
    if (!client_.authenticated) return kBufferBeforeAuth;
    return role_ == ProcessRole::Sentinel ? kSentinelInput : settings_.client_query_buffer_limit;
  }
  [[nodiscard]] OutputLimit output_limit(bool subscribed) const;

  ProcessRole role_;
  const Settings& settings_;
  const access::ClientIdentity& client_;
  std::optional<Instant> over_soft_limit_since_;
};

}  // namespace picket::frontend
