#pragma once

#include <algorithm>
#include <vector>

#include "common/base/time.hpp"
#include "common/base/uncounted.hpp"

namespace picket::node {

/// The latest deadlines that keys have been removed for, in a fixed room. A transaction whose clock
/// stands before one of them must not meet that key. Keyspace thread only.
///
/// Invariant: latest() is never too early. It is too late only where two keys share a bucket.
class RecentExpiries {
 public:
  void add(uint64_t key_hash, UnixMillis deadline) {
    Bucket& bucket = buckets_[key_hash % kBuckets];
    if (std::exchange(bucket.key_hash, key_hash) != key_hash) {
      bucket.of_others = std::max(bucket.of_others, bucket.of_key);
    }
    bucket.of_key = std::max(deadline, bucket.of_key);
  }

  [[nodiscard]] UnixMillis latest(uint64_t key_hash) const {
    const Bucket& bucket = buckets_[key_hash % kBuckets];
    return bucket.key_hash == key_hash ? bucket.of_key : bucket.of_others;
  }

 private:
  static constexpr size_t kBuckets = 4096;

  struct Bucket {
    uint64_t key_hash = 0;
    UnixMillis of_key = 0;
    UnixMillis of_others = 0;
  };

  std::vector<Bucket, memory::Uncounted<Bucket>> buckets_{kBuckets};
};

}  // namespace picket::node
