#include "sentinel/server/chronicle.hpp"

namespace picket::sentinel {

void Chronicle::on_topology(const topology::TopologyPtr& topology, UnixMillis now) {
  if (!topology || topology == last_) return;
  const topology::TopologyPtr before = std::exchange(last_, topology);
  std::erase_if(counts_, [&](const auto& entry) { return !topology->shard(entry.first); });
  for (const topology::Shard& shard : topology->shards) {
    Counts& counts = counts_[shard.name];
    const topology::Shard* old = before ? before->shard(shard.name) : nullptr;
    if (!old || !old->primary || !shard.primary || old->epoch == shard.epoch) continue;
    ++(shard.handed_over ? counts.planned : counts.unplanned);
    if (failovers_.size() == kMaxFailovers) failovers_.pop_front();
    failovers_.push_back({now, shard.name, shard.epoch,
                          before->primary_of(*old)->addresses.peer.text(),
                          topology->primary_of(shard)->addresses.peer.text(), shard.handed_over});
  }
}

void Chronicle::sample(const topology::Topology& topology, const Detector& detector,
                       UnixMillis now) {
  if (samples_.size() == kMaxSamples) samples_.pop_front();
  Sample& sample = samples_.emplace_back(Sample{now});
  for (const topology::Shard& shard : topology.shards) {
    const Detector::Target* primary = shard.primary ? detector.find(shard.primary->id) : nullptr;
    if (primary != nullptr && primary->up() && !primary->agreed_down)
      sample.commands_per_second += primary->report->commands_per_second;
  }
}

}  // namespace picket::sentinel
