#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/topology/patch.hpp"
#include "common/topology/requests.hpp"

/// Everything that crosses a control connection. The protocols allow any message to be lost,
/// delayed or repeated.
namespace picket::topology {

/// Orders the documents that sentinels hold, committed or not.
struct Stamp {
  uint64_t term = 0;
  uint64_t version = 0;

  auto operator<=>(const Stamp&) const = default;
};

/// What a sentinel keeps on disk.
struct SentinelState {
  std::string id;  ///< Drawn when the disk is blank.
  uint64_t term = 0;
  std::string voted_for;  ///< In `term`.
  TopologyPtr document;   ///< The latest it has, perhaps not committed. Null while blank.

  bool operator==(const SentinelState&) const = default;
};

/// A sentinel's greeting to a watcher, and then each commit unless the watcher takes patches.
struct Publish {
  TopologyPtr topology;  ///< Null while it has seen no commit.
};

/// Opens a client's connection.
struct Watch {
  /// After the first document, it wants each commit as a Patch to the one before on this
  /// connection.
  bool takes_patches = false;
};

struct Call {
  uint64_t id = 0;
  Request request;
};

struct Answer {
  uint64_t id = 0;
  Reply reply;
};

struct Ping {
  bool wants_topology = false;
};

struct Pong {
  Report report;
  TopologyPtr topology;
};

/// Says who the sender is, and whom it holds to be down.
struct Gossip {
  Addresses addresses;  ///< Empty until the sender has found itself among its peers.
  Address sent_to;      ///< A sentinel that receives its own gossip learns its address from this.
  std::vector<Address> peers;
  std::vector<Member> down;
  uint32_t max_feature_level = 0;  ///< Where its operator holds the cluster; 0 for nowhere.
  std::string zone;
  Adoption adoption;
};

struct VoteRequest {
  uint64_t term = 0;
  Stamp document;
  bool trial = false;  ///< Raft's pre-vote, which changes nobody's term.
};

struct Vote {
  uint64_t term = 0;
  bool granted = false;
  bool trial = false;
};

/// The leader's heartbeat.
struct Replicate {
  uint64_t term = 0;
  TopologyPtr document;  ///< Null if the receiver is known to have it.
  Stamp committed;
  Duration beat{};  ///< Until the next one.
  /// Takes the place of `document` above the first feature level. The first release then sees no
  /// document, rather than store one without the fields that it does not know.
  TopologyPtr raised_document;
};

struct Stored {
  uint64_t term = 0;
  Stamp document;  ///< The one on the sender's disk.
};

/// Call and Answer carry requests between a follower and the leader.
using PeerBody = std::variant<Gossip, VoteRequest, Vote, Replicate, Stored, Call, Answer>;

/// From one sentinel to another.
struct PeerMessage {
  std::string cluster_id;  ///< Empty from a blank sentinel.
  std::string from;
  std::string to;  ///< Only gossip may reach a disk that it was not meant for.
  PeerBody body;
  FeatureLevel supports = kTopFeatureLevel;
};

using Message = std::variant<Watch, Publish, Call, Answer, Ping, Pong, PeerMessage, Patch>;

}  // namespace picket::topology
