#pragma once

#include <cstdint>

/// How the proxy serves a command. The command's row states it, and the proxy has no list of its
/// own.
namespace picket::catalog {

enum class Route : uint8_t {
  ByKey,          ///< At the owner of its keys, which share a slot; without keys, at any shard.
  Split,          ///< As one command for each slot, with the replies merged: MGET, DEL.
  Gather,         ///< Read-only; keys of several slots are fetched and combined: SUNION.
  AllShards,      ///< At every shard: DBSIZE, SCAN, SCRIPT LOAD.
  AnyShard,       ///< At any one shard: PUBLISH, TIME.
  Local,          ///< By the proxy itself: PING, HELLO, MULTI.
  OwnConnection,  ///< On a connection that is the client's alone: BLPOP, WATCH, SUBSCRIBE.
  Refused,        ///< Meaningful only at one particular node: PSYNC, REPLICAOF.
};

/// How the replies of all shards become one.
enum class Merge : uint8_t {
  Special,     ///< By a function that the proxy has for this command.
  AllSucceed,  ///< The first error, or else the first reply.
  OneSucceeds,
  Sum,
  Minimum,
  Elements,
};

/// What becomes of a command that is queued by MULTI.
enum class InMulti : uint8_t {
  Forwarded,
  NeedsWholeDatabase,  ///< Forwarded if one shard has all of the database.
  NeedsWholeCluster,   ///< Forwarded if there is only one shard.
  Local,               ///< The proxy runs it after EXEC, and splices in its reply.
  Refused,
};

/// Where a command that can wait has its timeout.
enum class Timeout : uint8_t { None, FirstInSeconds, LastInSeconds, LastInMillis, BlockOption };

struct Routing {
  /// What is usual for `route`.
  constexpr Routing(Route route = Route::ByKey)
      : route(route),
        in_multi(route == Route::Local                                  ? InMulti::Local
                 : route == Route::AllShards || route == Route::Refused ? InMulti::Refused
                                                                        : InMulti::Forwarded),
        alone(route == Route::Gather || route == Route::AllShards || route == Route::OwnConnection),
        needs_topology(route != Route::Local && route != Route::Refused) {}

  Route route;
  InMulti in_multi;
  /// Unless it is simply forwarded, it starts when the client's earlier requests are done, and
  /// later ones wait for it.
  bool alone;
  bool needs_topology;
  Merge merge = Merge::Special;
  Timeout timeout = Timeout::None;
};

}  // namespace picket::catalog
