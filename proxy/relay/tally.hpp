#pragma once

#include "common/base/figures.hpp"
#include "proxy/relay/relay.hpp"

namespace picket::proxy {

/// What one relay has counted, or several together. A plain value, which may cross threads.
struct Tally {
  static Tally of(Relay& relay);
  Tally& operator+=(const Tally& other);

  /// `clients` is the number that is connected now.
  void state_clients(size_t clients, Figures& figures) const;
  void state_requests(Figures& figures) const;
  void state_links(Figures& figures) const;

  RelayStats relay;
  BackendStats backend;
  size_t links = 0;
  size_t max_clients = 0;
  size_t client_bytes = 0;
  uint64_t evicted_clients = 0;
};

}  // namespace picket::proxy
