#pragma once

#include <functional>

#include "common/configuration/adopter.hpp"
#include "common/io/loop.hpp"
#include "common/settings/secrets.hpp"
#include "common/topology/topology.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/storage/data_folder.hpp"

namespace picket::node {

/// A node's share in the cluster's settings and users. It keeps them in `node.config`, so that it
/// starts right with every sentinel down. Keyspace thread only.
///
/// Invariant: it reports a version without a failure only once that is in force and on disk.
class NodeConfiguration {
 public:
  NodeConfiguration(io::Loop& loop, Engine& engine, Admin& admin);

  /// Puts the stored ones in force. Call it before anything reads the data folder: they may say
  /// whether there is a log.
  Status recall(io::Disk& disk);
  /// `on_adopted` is called whenever adoption() has news.
  void start(DataFolder& folder, std::function<void()> on_adopted);
  void follow(topology::TopologyPtr topology);
  void follow(const settings::SecretFiles& files);

  [[nodiscard]] topology::Adoption adoption();

 private:
  void adopt();

  Engine& engine_;
  Admin& admin_;
  configuration::Adopter adopter_;
  DataFolder* folder_ = nullptr;
  std::function<void()> on_adopted_;
  topology::TopologyPtr latest_;
  std::string stored_;
  std::string store_failure_;
  bool needs_review_ = false;
  io::Timer retry_;
};

}  // namespace picket::node
