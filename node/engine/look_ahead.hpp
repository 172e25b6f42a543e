#pragma once

#include <span>

#include "node/engine/request_batch.hpp"

namespace picket::node {

/// Fetches what `requests` will read into the cache, so that their waits for memory overlap. `keys`
/// are those of all the requests. It changes nothing, so a wrong guess costs only a fetch.
void look_ahead(const Dataset& data, std::span<const Key> keys, std::span<const Request> requests);

/// The part of that which needs only the keys.
void fetch_keys(const Dataset& data, std::span<const Key> keys);

/// Guesses what several connections will ask for, so that clients that do not pipeline share their
/// waits for memory too.
class Forecast {
 public:
  /// A longer request takes so long that one wait does not matter.
  static constexpr size_t kLongestRequest = 1024;

  /// The first argument of each input's first request. An input may be any bytes. Valid until the
  /// next call.
  std::span<const Key> keys_in(std::span<const std::string_view> inputs);

 private:
  std::vector<std::string_view> words_;
  std::vector<Key> keys_;
};

}  // namespace picket::node
