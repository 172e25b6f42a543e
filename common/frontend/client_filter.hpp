#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/access/client.hpp"
#include "common/base/address.hpp"

namespace picket::frontend {

/// Which clients CLIENT LIST or CLIENT KILL means: those that fit every part that is set. It owns
/// its text, so it can travel to other threads.
class ClientFilter {
 public:
  // Each takes the whole command.
  static Result<ClientFilter> for_list(Args args);
  /// Spares the client `asker`, unless the arguments say otherwise.
  static Result<ClientFilter> for_kill(Args args, const access::Acl& acl, uint64_t asker);

  [[nodiscard]] bool matches(const access::ClientIdentity& client, bool subscribed,
                             const Address& remote, const Address& local) const;
  /// The ids that were named, in their order. Empty if any will do.
  [[nodiscard]] const std::vector<uint64_t>& ids() const { return ids_; }

  /// The reply of CLIENT KILL.
  Status report_killed(int64_t count, resp::Writer& reply) const;

 private:
  /// Replication links are not clients, so that kind matches none.
  enum class Kind : uint8_t { Normal, PubSub, Replication };

  static Result<Kind> parse_kind(std::string_view word);
  Status add_option(std::string_view option, std::string_view value, const access::Acl& acl,
                    uint64_t asker);

  std::vector<uint64_t> ids_;
  std::optional<Kind> kind_;
  std::optional<std::string> remote_;
  std::optional<std::string> local_;
  std::optional<std::string> user_;
  std::optional<uint64_t> spared_;
  bool by_address_alone_ = false;
};

}  // namespace picket::frontend
