#pragma once

#include <functional>
#include <string>

#include "cli/remote/endpoint.hpp"
#include "node/storage/psync_client.hpp"

namespace picket::cli {

/// A replica's connection to one server: first one snapshot, into a file, and then, once follow()
/// is called, every change. Where it cannot go on without a gap, it fails. Used on one event loop.
class SourceReader final : private node::PsyncClient::Listener {
 public:
  /// `offset` is where the unit starts.
  using OnUnit = std::function<Status(std::string_view unit, uint64_t offset)>;

  SourceReader(io::Loop& loop, const Endpoint& source, std::string snapshot_path);
  ~SourceReader();

  /// Fails once the reader has ended for good.
  [[nodiscard]] Status health() const;
  [[nodiscard]] bool has_snapshot() const { return has_snapshot_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] uint64_t snapshot_bytes() const { return client_.snapshot_bytes(); }

  /// Removes the snapshot.
  void follow(OnUnit on_unit);
  /// Keeps the snapshot.
  void stop() { client_.stop(); }
  [[nodiscard]] bool is_streaming() const;
  [[nodiscard]] uint64_t offset() const { return client_.offset(); }

 private:
  std::string snapshot_path() override { return path_; }
  void on_snapshot(const std::string& path) override;
  bool on_unit(std::string_view commands) override;
  void on_broken(std::string_view cause) override;
  void remove_snapshot() const;

  const std::string name_;
  const std::string path_;
  bool has_snapshot_ = false;
  OnUnit on_unit_;
  std::string failure_;
  node::PsyncClient client_;
};

}  // namespace picket::cli
