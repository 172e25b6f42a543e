#pragma once

#include <utility>

#include "common/base/figures.hpp"
#include "common/settings/settings.hpp"

namespace picket::frontend {

inline constexpr Figure kClientMemory{
    "mem_clients_normal",
    {"client_memory_bytes", "Clients' unprocessed input, transactions and unsent output."}};
inline constexpr Figure kEvictedClients{
    "evicted_clients", {"evicted_clients_total", "Clients closed because of maxmemory-clients."}};

/// `maxmemory-clients` in bytes; 0 if there is no limit.
inline size_t client_budget(const Settings& settings) {
  const MemoryShare share = settings.maxmemory_clients;
  return share.is_percentage ? settings.maxmemory / 100 * share.amount : share.amount;
}

/// What the clients of one thread hold together, kept up to date by their accounts.
class ClientMemory {
 public:
  /// What one client holds.
  class Account {
   public:
    explicit Account(ClientMemory& all) : all_(all) {}
    Account(const Account&) = delete;
    ~Account() { set(0); }

    void set(size_t bytes) { all_.total_ += bytes - std::exchange(bytes_, bytes); }
    [[nodiscard]] size_t bytes() const { return bytes_; }

   private:
    ClientMemory& all_;
    size_t bytes_ = 0;
  };

  [[nodiscard]] size_t total() const { return total_; }
  [[nodiscard]] uint64_t evictions() const { return evictions_; }
  [[nodiscard]] bool exceeds(size_t budget) const { return budget != 0 && total_ > budget; }

  /// Closes the largest of `clients`, a map to pointers, until the rest fit. A client has
  /// account(), and an enforce() that empties the account.
  template <class Map>
  void shed(size_t budget, const Map& clients) {
    for (; exceeds(budget); ++evictions_) {
      auto* largest = clients.begin()->second.get();
      for (const auto& [id, client] : clients) {
        if (client->account().bytes() > largest->account().bytes()) largest = client.get();
      }
      largest->enforce(fail("it holds the most of maxmemory-clients"));
    }
  }

 private:
  size_t total_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace picket::frontend
