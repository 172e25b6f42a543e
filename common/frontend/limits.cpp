#include "common/frontend/limits.hpp"

namespace picket::frontend {

Error too_many_clients() { return fail("ERR max number of clients reached"); }

Status check_maxclients(const Settings& settings, size_t open_connections) {
  if (open_connections < settings.maxclients) return {};
  return too_many_clients();
}

Status check_protected_mode(const Settings& settings, const access::Acl& acl,
                            std::string_view peer_ip) {
  if (!settings.protected_mode || acl.requires_login() || access::is_loopback(peer_ip)) return {};
  return fail(
      "DENIED Picket is running in protected mode: the default user has no password, so only "
      "connections from the loopback interface are accepted. Set a password with `requirepass` or "
      "an ACL rule. On a network that only trusted hosts can reach, you may instead start Picket "
      "with `--protected-mode no`, or send CONFIG SET protected-mode no from its own host.");
}

OutputLimit Limits::output_limit(bool subscribed) const {
  const OutputLimits& configured = settings_.client_output_buffer_limit;
  OutputLimit limit = subscribed ? configured.pubsub : configured.normal;
  // A node needs no further bound, since it stops running the requests of a client that lags.
  if (role_ == ProcessRole::Node) return limit;
  if (role_ == ProcessRole::Sentinel) limit = {.hard = kSentinelOutput};
  if (limit.hard == 0) limit.hard = kProxyOutput;
  if (!client_.authenticated) limit.hard = kBufferBeforeAuth;
  return limit;
}

Status Limits::check_output(size_t bytes, bool subscribed) const {
  const size_t hard = output_limit(subscribed).hard;
  if (hard == 0 || bytes <= hard) return {};
  return fail("it passed client-output-buffer-limit");
}

Status Limits::check_lasting_output(size_t bytes, bool subscribed, Instant now) {
  const OutputLimit limit = output_limit(subscribed);
  if (limit.soft == 0 || bytes <= limit.soft) {
    over_soft_limit_since_.reset();
    return {};
  }
  if (!over_soft_limit_since_) over_soft_limit_since_ = now;
  if (now - *over_soft_limit_since_ <= limit.soft_period) return {};
  return fail("it passed client-output-buffer-limit: it stayed over the soft limit");
}

}  // namespace picket::frontend
