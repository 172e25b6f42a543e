#pragma once

#include "common/catalog/command.hpp"

/// The vocabulary that the command table is written in. Only table.cpp includes this folder.
namespace picket::catalog::table {

using enum Flag;
using enum Route;

/// A command as it is written down. A subcommand's row follows its container's. What follows from
/// these fields (@read, @write, @fast, first_key, movablekeys and so on) is left out.
struct Row {
  std::string_view name;
  int8_t arity = 0;
  Flags flags;
  Categories categories;
  std::array<KeySpec, 3> keys;
  Routing routing;
  std::string_view tips;
};

inline constexpr Flags kAnyState = Loading | Stale;
inline constexpr Flags kSession = kAnyState | NoScript;
inline constexpr Flags kOperator = kSession | Admin;
inline constexpr Flags kScript = NoScript | Stale | SkipMonitor | NoMandatoryKeys | UnnamedKeys;
inline constexpr Flags kSubscription = kSession | PubSub | WhileSubscribed;
inline constexpr Flags kEndsSession =
    kSession | Fast | NoAuth | AllowBusy | NeverQueued | WhileSubscribed;
inline constexpr Flags kUnseen = SkipMonitor | SkipSlowlog;
inline constexpr Flags kGrows = Write | DenyOom;

inline constexpr Categories kKeyspace = Category::Keyspace;
inline constexpr Categories kSet = Category::Set;
inline constexpr Categories kSortedSet = Category::SortedSet;
inline constexpr Categories kList = Category::List;
inline constexpr Categories kHash = Category::Hash;
inline constexpr Categories kString = Category::String;
inline constexpr Categories kArray = Category::Array;
inline constexpr Categories kBitmap = Category::Bitmap;
inline constexpr Categories kHyperLogLog = Category::HyperLogLog;
inline constexpr Categories kGeo = Category::Geo;
inline constexpr Categories kStream = Category::Stream;
inline constexpr Categories kBloom = Category::Bloom;
inline constexpr Categories kAdmin = Category::Admin;
inline constexpr Categories kDangerous = Category::Dangerous;
inline constexpr Categories kConnection = Category::Connection;
inline constexpr Categories kTransaction = Category::Transaction;
inline constexpr Categories kScripting = Category::Scripting;

// What a command does to a key.
inline constexpr KeyFlags kInspects = KeyFlag::ReadOnly;
inline constexpr KeyFlags kReads = KeyFlag::ReadOnly | KeyFlag::Access;
inline constexpr KeyFlags kCaches = KeyFlag::ReadWrite | KeyFlag::Access;
inline constexpr KeyFlags kInserts = KeyFlag::ReadWrite | KeyFlag::Insert;
inline constexpr KeyFlags kUpdates = KeyFlag::ReadWrite | KeyFlag::Update;
inline constexpr KeyFlags kDeletes = KeyFlag::ReadWrite | KeyFlag::Delete;
inline constexpr KeyFlags kMerges = kInserts | KeyFlag::Access;
inline constexpr KeyFlags kEdits = kUpdates | KeyFlag::Access;
inline constexpr KeyFlags kTakes = kDeletes | KeyFlag::Access;
inline constexpr KeyFlags kVaries = kEdits | KeyFlag::Variable;
inline constexpr KeyFlags kCreates = KeyFlag::Overwrite | KeyFlag::Insert;
inline constexpr KeyFlags kReplaces = KeyFlag::Overwrite | KeyFlag::Update;
inline constexpr KeyFlags kRemoves = KeyFlag::Remove | KeyFlag::Delete;
inline constexpr KeyFlags kChannel = KeyFlag::NotKey;

// Where its keys are.
constexpr KeySpec keys(int8_t begin, int8_t last, KeyFlags flags, int8_t step = 1) {
  return {.kind = KeySpec::Kind::Range, .begin = begin, .last = last, .step = step, .flags = flags};
}
constexpr KeySpec key(int8_t index, KeyFlags flags) { return keys(index, 0, flags); }
constexpr KeySpec counted(int8_t index, KeyFlags flags, int8_t step = 1) {
  return {.kind = KeySpec::Kind::Counted, .begin = index, .step = step, .flags = flags};
}
constexpr KeySpec after(const char* keyword, int8_t from, KeyFlags flags, int8_t last = 0) {
  KeySpec spec = keys(from, last, flags);
  spec.keyword = keyword;
  return spec;
}
constexpr KeySpec streams(int8_t from) {
  KeySpec spec = after("STREAMS", from, kReads, -1);
  spec.limit = 2;
  return spec;
}
constexpr KeySpec unknown(KeyFlags flags) {
  return {.kind = KeySpec::Kind::Unknown, .flags = flags};
}

// How the proxy serves it, where that is more than a Route.
constexpr Routing queued(Routing routing, InMulti in_multi) {
  routing.in_multi = in_multi;
  return routing;
}
constexpr Routing waits(Routing routing, Timeout timeout) {
  routing.timeout = timeout;
  return queued(routing, InMulti::Forwarded);
}
constexpr Routing without_topology(Routing routing) {
  routing.needs_topology = false;
  return routing;
}
constexpr Routing all_shards(Merge merge, InMulti in_multi = InMulti::Refused) {
  Routing routing = queued(AllShards, in_multi);
  routing.merge = merge;
  return routing;
}
constexpr Routing whole_database(Merge merge) {
  return all_shards(merge, InMulti::NeedsWholeDatabase);
}
constexpr Routing whole_cluster(Merge merge) {
  return all_shards(merge, InMulti::NeedsWholeCluster);
}

inline constexpr Routing kLocalOutsideMulti = queued(Local, InMulti::Refused);
/// The proxy answers it, and has the shards do their part.
inline constexpr Routing kLocalWithShards = [] {
  Routing routing = kLocalOutsideMulti;
  routing.alone = routing.needs_topology = true;
  return routing;
}();
/// It changes the link that the client's requests take, or visits every thread of the proxy.
inline constexpr Routing kLocalAlone = without_topology(kLocalWithShards);
inline constexpr Routing kSubscribes = queued(OwnConnection, InMulti::Refused);
inline constexpr Routing kUnsubscribes = without_topology(kSubscribes);
inline constexpr Routing kBlocks = waits(OwnConnection, Timeout::LastInSeconds);
/// A server without cluster support queues these, and refuses them when they run.
inline constexpr Routing kClusterOnly = queued(Refused, InMulti::Local);

// The tips that several commands share.
inline constexpr std::string_view kRandom = "nondeterministic_output";
inline constexpr std::string_view kUnordered = "nondeterministic_output_order";
inline constexpr std::string_view kEveryNode =
    "request_policy:all_nodes response_policy:all_succeeded";
inline constexpr std::string_view kEveryShard =
    "request_policy:all_shards response_policy:all_succeeded";
inline constexpr std::string_view kShardReports =
    "nondeterministic_output request_policy:all_shards response_policy:special";
inline constexpr std::string_view kNodeReports =
    "nondeterministic_output request_policy:all_nodes response_policy:special";
inline constexpr std::string_view kSplitSum = "request_policy:multi_shard response_policy:agg_sum";
inline constexpr std::string_view kSplitAll =
    "request_policy:multi_shard response_policy:all_succeeded";
inline constexpr std::string_view kSpecialRequest = "request_policy:special";
inline constexpr std::string_view kSpecialReports =
    "nondeterministic_output request_policy:special response_policy:special";
inline constexpr std::string_view kNodeLogs = "request_policy:all_nodes nondeterministic_output";
inline constexpr std::string_view kNodeLogLengths =
    "request_policy:all_nodes response_policy:agg_sum nondeterministic_output";
inline constexpr std::string_view kShardMinimum =
    "request_policy:all_shards response_policy:agg_min";
inline constexpr std::string_view kOneShard =
    "request_policy:all_shards response_policy:one_succeeded";

}  // namespace picket::catalog::table
