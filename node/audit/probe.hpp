#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/digest.hpp"

/// A primary describes a little of its data at one offset of the stream, and a replica compares
/// that with its own data when it reaches the same offset. Each does so in one step and keeps
/// nothing, so no write waits for an audit, and no write can confuse one.
namespace picket::node::audit {

/// The work of one probe, in the steps that a Digest counts: a few tenths of a millisecond.
inline constexpr uint64_t kProbeBudget = 1500;

/// A stretch of a value that is too large for one probe.
struct Part {
  DigestPlace from;
  /// 0 stands for the outline alone.
  uint64_t budget = 0;
  /// The members of a hash or a set, in place of the two above: no two processes order them alike.
  std::vector<std::string> members;
};

struct NamedKey {
  std::string name;
  uint64_t digest = 0;
  /// None if the digest is of the whole value; otherwise one, which it covers with the outline.
  std::vector<Part> part;
};

struct Probe {
  /// What the probe says of the keys in its slots that it does not name.
  enum Rest : uint64_t {
    Unknown,
    Summed,  ///< Their digests add up to `sum`.
    None,    ///< There are none, so a replica can name each key that differs.
  };

  uint64_t db = 0;
  /// The slots from `first_slot` to before `end_slot`, which hold `key_count` keys.
  uint64_t first_slot = 0;
  uint64_t end_slot = 0;
  uint64_t key_count = 0;
  uint64_t rest = Unknown;
  uint64_t sum = 0;
  std::vector<NamedKey> keys;
  /// The digest of the function libraries, in the last probe of each survey. That one also says
  /// that no later database has keys.
  std::vector<uint64_t> libraries;

  [[nodiscard]] std::string encode() const;
  static Result<Probe> decode(std::string_view bytes);
};

}  // namespace picket::node::audit
