#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/text.hpp"
#include "common/base/time.hpp"
#include "node/store/types/stream_id.hpp"

namespace picket::node {

/// What a stream remembers of idempotent XADDs: the entry that each recent request of each producer
/// made. A request is as old as its entry's id says. No change depends on the clock, so copies stay
/// equal: an expired request is only passed over, until the primary has it forgotten.
///
/// Invariant: a producer has from one to `limits.requests` requests, unless that was just lowered.
class Producers {
 public:
  struct Limits {
    static constexpr uint64_t kMostSeconds = 86'400;
    static constexpr uint64_t kMostRequests = 10'000;

    [[nodiscard]] bool valid() const {
      return seconds >= 1 && seconds <= kMostSeconds && requests >= 1 && requests <= kMostRequests;
    }
    bool operator==(const Limits&) const = default;

    uint64_t seconds = 100;
    uint64_t requests = 100;  ///< Of each producer.
  };

  using ByAge = std::set<std::pair<StreamId, std::string>>;
  struct Producer {
    bool operator==(const Producer& other) const { return by_age == other.by_age; }

    std::map<std::string, StreamId, std::less<>> entries;  ///< By request.
    ByAge by_age;
  };
  using ByName = std::map<std::string, Producer, std::less<>>;

  /// The name that IDMPAUTO gives a request, which is Redis's. The order of the pairs is no part of
  /// it.
  static std::string name_for_content(Args fields);

  [[nodiscard]] const ByName& all() const { return producers_; }
  /// The number of requests.
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t memory_usage() const;
  /// Whether it is as in a stream that never used it.
  [[nodiscard]] bool is_unused() const {
    return size_ == 0 && limits == Limits{} && added == 0 && repeats == 0;
  }

  /// Requests with ids below this have expired.
  [[nodiscard]] StreamId horizon(UnixMillis now) const;
  /// Null if it is unknown, or below `horizon`.
  [[nodiscard]] std::optional<StreamId> find(std::string_view producer, std::string_view request,
                                             StreamId horizon = {}) const;
  /// Each producer, with the id of its oldest request.
  [[nodiscard]] const ByAge& by_oldest() const { return by_oldest_; }

  /// Replaces a request of that name. Beyond the limit, the producer's oldest goes.
  void record(std::string_view producer, std::string_view request, StreamId id);
  void forget_before(StreamId bound);
  void forget_all();

  Limits limits;
  /// How many requests were ever recorded, and how many XADDs repeated one.
  uint64_t added = 0;
  uint64_t repeats = 0;

 private:
  void drop(Producer& producer, ByAge::iterator request);

  ByName producers_;
  ByAge by_oldest_;
  size_t size_ = 0;
  size_t request_bytes_ = 0;
};

}  // namespace picket::node
