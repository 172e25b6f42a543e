#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "node/engine/engine.hpp"

namespace picket::node {

/// Client-side caching (CLIENT TRACKING): tells clients when keys that they may hold have changed.
///
/// Invariant: a client that read a key while tracking hears of the next change to it, or of its
/// being forgotten to keep within `tracking-table-max-keys`. Keys are known by name alone, whatever
/// their database.
class Tracking {
 public:
  struct Client {
    Session* session = nullptr;
    uint64_t redirect = 0;  ///< The session that gets its messages, or 0 for itself.
    bool redirect_broken = false;
    bool broadcast = false;
    bool opt_in = false;
    bool opt_out = false;
    bool no_loop = false;
    /// CLIENT CACHING has made an exception for the next command.
    bool exception = false;
    std::set<std::string, std::less<>> prefixes;
  };

  explicit Tracking(Engine& engine);

  [[nodiscard]] bool idle() const { return clients_.empty(); }
  /// Null unless the session tracks.
  [[nodiscard]] const Client* find(const Session& session) const;
  void stop(const Session& session);

  void on_finished(const Call& call);
  void on_key_changed(const Session* by, std::string_view key);
  void on_flushed();

 private:
  using Readers = std::unordered_map<std::string, std::set<uint64_t>, TextHash, std::equal_to<>>;

  Status tracking_command(Context& ctx, Args args);
  Status caching_command(Context& ctx, Args args);
  Status trackinginfo_command(Context& ctx, Args args);
  Result<Client> parse_options(Args words) const;
  Status start(Client wanted);

  void remember(uint64_t id, std::string_view key);
  void invalidate(Readers::iterator entry, const Session* by);
  /// No key means all keys.
  void send(Client& client, std::optional<std::string_view> key);

  Engine& engine_;
  std::unordered_map<uint64_t, Client> clients_;
  Readers readers_;
  std::map<std::string, std::set<uint64_t>, std::less<>> listeners_;  ///< By prefix.
};

}  // namespace picket::node
