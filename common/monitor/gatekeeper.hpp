#pragma once

#include <optional>

#include "common/access/user.hpp"
#include "common/monitor/http_server.hpp"

namespace picket::monitor {

/// Decides who may see more of the HTTP port than its probes: whoever gives the password, as a
/// Bearer token or with any Basic user name. Without a password, protected mode admits loopback
/// only.
class Gatekeeper {
 public:
  explicit Gatekeeper(const std::string& password);

  /// The answer to a request that is not admitted.
  [[nodiscard]] std::optional<HttpResponse> refuse(const HttpRequest& request,
                                                   bool protected_mode) const;

 private:
  /// It keeps only a hash, and compares in constant time.
  std::optional<access::User> user_;
};

}  // namespace picket::monitor
