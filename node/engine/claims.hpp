#pragma once

#include <string>
#include <string_view>

#include "node/engine/call.hpp"

namespace picket::node {

/// Something that a command may read or change. Claims decide which locks a request must wait for,
/// and whether it needs other shards.
struct Claim {
  enum class Kind : uint8_t {
    Key,
    Channel,   ///< A shard channel: it has an owner, but no lock.
    Pattern,   ///< Any key that SORT can make of `key`.
    Database,  ///< All of it, wherever it lives.
    Node,      ///< All that this node has.
    Census,    ///< The keys that this node has of it, as of some moment during the request.
  };

  Kind kind = Kind::Key;
  int db = 0;
  std::string_view key;
  bool exclusive = false;
};

/// One that outlives the words that it came from.
struct OwnedClaim {
  Claim::Kind kind = Claim::Kind::Key;
  int db = 0;
  std::string key;
  bool exclusive = false;

  static OwnedClaim of(const Claim& claim) {
    return {claim.kind, claim.db, std::string{claim.key}, claim.exclusive};
  }
  [[nodiscard]] Claim view() const { return {kind, db, key, exclusive}; }
};

using VisitClaim = FunctionRef<void(const Claim&)>;

/// Visits the claims of one command in database `db`; those of a script are its declared keys.
/// `nested` tells that it is part of a transaction or a script.
void for_each_claim(const catalog::Command& command, Args args, int db, bool nested,
                    VisitClaim visit);
/// The same for a call. Those of EXEC are what it watches, and then what it has queued.
void for_each_claim(const Call& call, VisitClaim visit);

/// Whether the call's only claim is the one key that it has hashed already, as is usual.
bool claims_one_key(const Call& call);
/// Whether it carries keys from one database to another. Those of EXEC are what it has queued.
bool crosses_databases(const catalog::Command& command, Args args);
bool crosses_databases(const Call& call);

/// The one slot of every key that SORT's `pattern` can stand for, if there is one.
std::optional<Slot> slot_of_pattern(std::string_view pattern);

}  // namespace picket::node
