#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/access/client.hpp"
#include "common/base/address.hpp"

namespace picket::frontend {

/// What a filter can ask about a client.
struct ClientFacts {
  const access::ClientIdentity& identity;
  Address remote;
  Address local;
  std::string flags;  ///< The letters that CLIENT LIST shows.
  Duration age{};
  Duration idle{};
  int db = 0;
};

/// Which clients CLIENT LIST or CLIENT KILL means: those that fit every option. It owns its text,
/// so it can travel to other threads.
class ClientFilter {
 public:
  // Each takes the whole command.
  static Result<ClientFilter> for_list(Args args, const access::Acl& acl, uint64_t asker);
  /// Spares the client `asker`, unless the arguments say otherwise.
  static Result<ClientFilter> for_kill(Args args, const access::Acl& acl, uint64_t asker);

  [[nodiscard]] bool matches(const ClientFacts& client) const;
  /// The ids that were named, in their order. Empty if any will do.
  [[nodiscard]] const std::vector<uint64_t>& ids() const { return ids_; }

  /// The reply of CLIENT KILL.
  Status report_killed(int64_t count, resp::Writer& reply) const;

 private:
  Status add_options(Args words, const access::Acl& acl, uint64_t asker, bool kills);

  /// By option, so that a repeated one replaces the earlier.
  std::map<std::string, std::function<bool(const ClientFacts&)>> tests_;
  std::vector<uint64_t> ids_;
  bool by_address_alone_ = false;
};

}  // namespace picket::frontend
