#pragma once

#include <string>
#include <string_view>

#include "common/base/address.hpp"

namespace picket::cli {

struct Login {
  std::string user;
  std::string password;
  /// A node may have no password although its sentinels do.
  bool may_be_needless = false;
};

/// A Redis, a Valkey or a Picket, and how to get in.
struct Endpoint {
  Address address;
  Login login;
  /// With the process's certificates, which must have been loaded.
  bool tls = false;

  /// Reads HOST:PORT, alone or after redis:// or rediss://. `login_flags` names the way to give a
  /// password instead.
  static Result<Endpoint> parse(std::string_view url, Login login, std::string_view login_flags);
  static bool has_scheme(std::string_view text);

  /// Another server of the same cluster.
  [[nodiscard]] Endpoint at(Address other) const { return {std::move(other), login, tls}; }
};

}  // namespace picket::cli
