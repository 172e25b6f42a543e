#pragma once

#include <type_traits>

#include "common/topology/messages.hpp"

/// Pairs each member of a message with its name in proto/. The codec walks these lists in both
/// directions, and checks that they cover the schema.
namespace picket::topology {

template <class Empty>
  requires std::is_empty_v<Empty>
void fields(auto& /*io*/, Empty& /*it*/) {}

void fields(auto& io, Address& it) {
  io("host", it.host);
  io("port", it.port);
}

void fields(auto& io, Addresses& it) {
  io("peer", it.peer);
  io("client", it.client);
}

void fields(auto& io, Member& it) {
  io("id", it.id);
  io("incarnation", it.incarnation);
}

void fields(auto& io, SlotRange& it) {
  io("first", it.first);
  io("last", it.last);
}

void fields(auto& io, Holdings& it) {
  io("slots", it.slots);
  io("databases", it.databases);
}

void fields(auto& io, NodeRecord& it) {
  io("member", it.member);
  io("shard", it.shard);
  io("addresses", it.addresses);
  io("priority", it.priority);
  io("leaving", it.leaving);
  io("lost", it.lost);
}

void fields(auto& io, ProxyRecord& it) {
  io("id", it.id);
  io("addresses", it.addresses);
}

void fields(auto& io, Voter& it) {
  io("id", it.id);
  io("addresses", it.addresses);
}

void fields(auto& io, Shard& it) {
  io("name", it.name);
  io("revision", it.revision);
  io("epoch", it.epoch);
  io("primary", it.primary);
  io("in_sync", it.in_sync);
  io("successor", it.successor);
  io("deposed", it.deposed);
  io("handed_over", it.handed_over);
  io("slots", it.slots);
  io("databases", it.databases);
  io("moved", it.moved);
}

void fields(auto& io, Attempt& it) {
  io("number", it.number);
  io("batch", it.batch);
  io("source_epoch", it.source_epoch);
  io("target_epoch", it.target_epoch);
  io("handed_off", it.handed_off);
}

void fields(auto& io, Move& it) {
  io("source", it.source);
  io("target", it.target);
  io("remaining", it.remaining);
  io("attempt", it.attempt);
}

void fields(auto& io, Topology& it) {
  io("cluster_id", it.cluster_id);
  io("version", it.version);
  io("term", it.term);
  io("slots_version", it.slots_version);
  io("voters", it.voters);
  io("shards", it.shards);
  io("nodes", it.nodes);
  io("proxies", it.proxies);
  io("moves", it.moves);
  io("last_attempt", it.last_attempt);
  io("move_orders", it.move_orders);
  io("move_failure", it.move_failure);
  io("feature_level", it.feature_level);
}

void fields(auto& io, Position& it) {
  io("epoch", it.epoch);
  io("offset", it.offset);
}

void fields(auto& io, Report& it) {
  io("cluster_id", it.cluster_id);
  io("member", it.member);
  io("loading", it.loading);
  io("position", it.position);
  io("durable", it.durable);
  io("clean_incarnation", it.clean_incarnation);
  io("link_up", it.link_up);
  io("lag_bytes", it.lag_bytes);
  io("keys", it.keys);
  io("used_memory", it.used_memory);
  io("stalled_ns", it.stalled);
  io("commands_per_second", it.commands_per_second);
  io("write_problem", it.write_problem);
  io("differences", it.differences);
  io("last_difference", it.last_difference);
  io("supports", it.supports);
}

void fields(auto& io, RegisterNode& it) {
  io("node", it.node);
  io("cluster_id", it.cluster_id);
  io("has_data", it.has_data);
  io("discard_data", it.discard_data);
  io("supports", it.supports);
}

void fields(auto& io, RegisterProxy& it) {
  io("proxy", it.proxy);
  io("supports", it.supports);
}

void fields(auto& io, SetInSync& it) {
  io("shard", it.shard);
  io("revision", it.revision);
  io("primary", it.primary);
  io("in_sync", it.in_sync);
}

void fields(auto& io, HandOver& it) {
  io("shard", it.shard);
  io("revision", it.revision);
  io("primary", it.primary);
  io("successor", it.successor);
}

void fields(auto& io, Leave& it) { io("member", it.member); }

void fields(auto& io, Failover& it) {
  io("shard", it.shard);
  io("epoch", it.epoch);
  io("target", it.target);
  io("accept_data_loss", it.accept_data_loss);
}

void fields(auto& io, Forget& it) { io("name", it.name); }

void fields(auto& io, Transfer& it) {
  io("holdings", it.holdings);
  io("target", it.target);
}

void fields(auto& io, StartMoves& it) {
  io("order", it.order);
  io("transfers", it.transfers);
}

void fields(auto& io, CancelMoves& it) { io("order", it.order); }

void fields(auto& io, HandOff& it) {
  io("attempt", it.attempt);
  io("source_epoch", it.source_epoch);
  io("target_epoch", it.target_epoch);
}

void fields(auto& io, EndAttempt& it) {
  io("attempt", it.attempt);
  io("failure", it.failure);
}

void fields(auto& io, ProcessHealth& it) {
  io("id", it.id);
  io("up", it.up);
  io("agreed_down", it.agreed_down);
  io("silence_ns", it.silence);
  io("report", it.report);
}

void fields(auto& io, ShardProblem& it) {
  io("shard", it.shard);
  io("text", it.text);
}

void fields(auto& io, Remark& it) {
  io("process", it.process);
  io("text", it.text);
}

void fields(auto& io, Health& it) {
  io("sentinel", it.sentinel);
  io("leader", it.leader);
  io("processes", it.processes);
  io("problems", it.problems);
  io("supports", it.supports);
  io("holding_back", it.holding_back);
  io("refused", it.refused);
}

void fields(auto& io, Reply& it) {
  io("outcome", it.outcome);
  io("text", it.text);
  io("topology", it.topology);
  io("health", it.health);
}

void fields(auto& io, Call& it) {
  io("id", it.id);
  io("request", it.request);
}

void fields(auto& io, Answer& it) {
  io("id", it.id);
  io("reply", it.reply);
}

void fields(auto& io, Stamp& it) {
  io("term", it.term);
  io("version", it.version);
}

void fields(auto& io, SentinelState& it) {
  io("id", it.id);
  io("term", it.term);
  io("voted_for", it.voted_for);
  io("document", it.document);
}

void fields(auto& io, Gossip& it) {
  io("addresses", it.addresses);
  io("sent_to", it.sent_to);
  io("peers", it.peers);
  io("down", it.down);
  io("max_feature_level", it.max_feature_level);
}

void fields(auto& io, VoteRequest& it) {
  io("term", it.term);
  io("document", it.document);
  io("trial", it.trial);
}

void fields(auto& io, Vote& it) {
  io("term", it.term);
  io("granted", it.granted);
  io("trial", it.trial);
}

void fields(auto& io, Replicate& it) {
  io("term", it.term);
  io("document", it.document);
  io("committed", it.committed);
  io("beat_ns", it.beat);
}

void fields(auto& io, Stored& it) {
  io("term", it.term);
  io("document", it.document);
}

void fields(auto& io, PeerMessage& it) {
  io("cluster_id", it.cluster_id);
  io("from", it.from);
  io("to", it.to);
  io("body", it.body);
  io("supports", it.supports);
}

void fields(auto& io, Watch& it) { io("takes_patches", it.takes_patches); }

void fields(auto& io, Publish& it) { io("topology", it.topology); }

void fields(auto& io, Edit& it) {
  io("drop", it.drop);
  io("keep", it.keep);
  io("add", it.add);
}

void fields(auto& io, Patch& it) {
  io("base_version", it.base_version);
  io("news", it.news);
  io("voters", it.voters);
  io("shards", it.shards);
  io("nodes", it.nodes);
  io("proxies", it.proxies);
  io("moves", it.moves);
}

void fields(auto& io, Ping& it) { io("wants_topology", it.wants_topology); }

void fields(auto& io, Pong& it) {
  io("report", it.report);
  io("topology", it.topology);
}

}  // namespace picket::topology
