#pragma once

#include <map>
#include <set>

#include "common/io/disk.hpp"
#include "tests/sim/machine/world.hpp"

namespace picket::sim {

/// A disk that keeps no more than POSIX promises. Of what was not synced, a power cut keeps any
/// sectors, whole or torn, any size between the old and the new, and any of the changes to names.
class Disk final : public io::Disk {
 public:
  static constexpr size_t kSectorBytes = 512;

  /// It does nothing for an `owner` that is not up.
  Disk(World& world, const Process& owner) : world_(world), owner_(owner) { wipe(); }

  void lose_power();
  /// Leaves only the empty folder "/data".
  void wipe();
  /// Lets files grow by only `room` more bytes than are freed. If it `copies_on_write`, room that
  /// was reserved does not help.
  void fill_up(size_t room, bool copies_on_write);
  /// Calls `strike` instead of making the change after `changes` more.
  void set_trap(size_t changes, Task strike);
  /// Ends being full, slow and unable to sync, and removes the trap.
  void repair();

  /// How long a job on a worker takes.
  [[nodiscard]] Duration delay();
  [[nodiscard]] size_t used_bytes() const;

  bool slow = false;
  /// An fsync that fails also gives up some of the sectors that it should have written, as Linux
  /// does. They can be read until the power is cut.
  bool fails_to_sync = false;

  Result<io::FilePtr> open(const std::string& path) override;
  Result<io::FilePtr> open_for_writing(const std::string& path) override { return open(path); }
  Result<io::FilePtr> create(const std::string& path) override;
  Result<std::unique_ptr<io::MappedFile>> map(const std::string& path) override;
  bool exists(const std::string& path) override { return names_.contains(path); }
  Status remove(const std::string& path) override;
  Status rename(const std::string& from, const std::string& to) override;
  Result<bool> create_folder(const std::string& path) override;
  Status sync_folder(const std::string& path) override;
  Result<std::vector<std::string>> list_folder(const std::string& path) override;
  Result<io::FilePtr> lock_folder(const std::string& path) override { return open(path); }
  Result<uint64_t> free_bytes(const std::string& folder) override;

 private:
  struct Inode;
  class File;
  /// By path. Among changes, null stands for a removal.
  using Names = std::map<std::string, std::shared_ptr<Inode>>;

  Status begin_change(const std::string& path);
  Status change_names(const Names& change);
  /// How much a file may grow.
  [[nodiscard]] size_t room_for(const Inode& inode) const;

  World& world_;
  const Process& owner_;
  Names names_;
  Names synced_names_;
  std::vector<Names> unsynced_changes_;  ///< Each is atomic, and within one folder.
  size_t capacity_ = SIZE_MAX;
  bool copies_on_write_ = false;
  size_t changes_before_trap_ = 0;
  Task trap_;
};

}  // namespace picket::sim
