#include "tests/sim/machine/disk.hpp"

#include <algorithm>

namespace picket::sim {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

Error no_such_file(const std::string& path) { return fail("{}: No such file or directory", path); }
Error no_space(const std::string& path) { return fail("{}: No space left on device", path); }

template <class Names>
void apply_to(Names& names, const Names& change) {
  for (const auto& [path, inode] : change) {
    names.erase(path);
    if (inode) names[path] = inode;
  }
}

class Mapping final : public io::MappedFile {
 public:
  explicit Mapping(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] std::string_view bytes() const override { return bytes_; }
  void release(size_t /*bytes*/) const override {}

 private:
  std::string bytes_;
};

}  // namespace

struct Disk::Inode {
  [[nodiscard]] size_t footprint() const { return std::max(cached.size(), reserved); }

  void write(size_t position, std::string_view bytes) {
    if (bytes.empty()) return;
    const size_t end = position + bytes.size();
    cached.resize(std::max(cached.size(), end));
    cached.replace(position, bytes.size(), bytes);
    for (size_t sector = position / kSectorBytes; sector * kSectorBytes < end; ++sector) {
      dirty.insert(sector);
    }
  }

  void truncate(size_t size) {
    cached.resize(size);
    reserved = 0;
    shortest = std::min(shortest, size);
  }

  /// Brings `size` to the medium, and of each dirty sector as many bytes as `reach` says. A sector
  /// is written in one step, but perhaps before all of it was appended.
  void write_back(size_t size, FunctionRef<size_t()> reach) {
    stored.resize(shortest);
    stored.resize(size);
    for (const size_t sector : std::exchange(dirty, {})) {
      const size_t start = sector * kSectorBytes;
      const size_t bytes = start < size ? reach() : 0;
      if (bytes == 0) continue;
      const size_t end = std::clamp(start + bytes, shortest, size);
      cached.copy(&stored[start], std::min(end - start, kSectorBytes), start);
    }
    shortest = size;
  }

  void lose_power(World& world) {
    if (!world.chance(0.2)) {
      const size_t grown = cached.size() - shortest;
      const double share = world.chance(0.3) ? 1 : world.random.fraction();
      write_back(shortest + (world.chance(0.6) ? grown : world.random.below(grown + 1)), [&] {
        if (world.chance(share)) return kSectorBytes;
        return world.chance(0.3) ? world.random.below(kSectorBytes) : 0;
      });
    }
    cached = stored;
    shortest = stored.size();
    reserved = 0;
    dirty.clear();
  }

  std::string cached;  ///< What readers see.
  std::string stored;  ///< What is on the medium.
  std::set<size_t> dirty;
  size_t shortest = 0;  ///< The lowest size since the last write-back.
  size_t reserved = 0;
};

class Disk::File final : public io::File {
 public:
  File(Disk& disk, const std::string& path)
      : io::File(path), disk_(disk), inode_(disk.names_.at(path)) {}

  Result<uint64_t> size() const override { return inode_->cached.size(); }

  Result<std::string> read_at(uint64_t position, size_t limit) const override {
    return inode_->cached.substr(std::min(position, inode_->cached.size()), limit);
  }

  Status write_at(uint64_t position, std::string_view bytes) const override {
    TRY(disk_.begin_change(path()));
    const size_t limit = inode_->cached.size() + disk_.room_for(*inode_);
    const std::string_view fitting = bytes.substr(0, limit - std::min(limit, position));
    inode_->write(position, fitting);
    return fitting.size() == bytes.size() ? Status{} : no_space(path());
  }

  Status truncate(uint64_t size) const override {
    TRY(disk_.begin_change(path()));
    inode_->truncate(size);
    return {};
  }

  Status reserve(uint64_t position, uint64_t bytes) const override {
    TRY(disk_.begin_change(path()));
    if (position + bytes > inode_->cached.size() + disk_.room_for(*inode_)) return no_space(path());
    inode_->reserved = std::max(inode_->reserved, position + bytes);
    return {};
  }

  void discard_front(uint64_t bytes) const override {
    if (disk_.begin_change(path())) inode_->write(0, std::string(std::min(bytes, *size()), '\0'));
  }

  void start_writeback(uint64_t /*position*/, uint64_t /*bytes*/) const override {}

  Status sync() const override {
    TRY(disk_.begin_change(path()));
    const bool fails = disk_.fails_to_sync && !inode_->dirty.empty();
    inode_->write_back(inode_->cached.size(),
                       [&] { return fails && disk_.world_.chance(0.5) ? 0 : kSectorBytes; });
    return fails ? fail("{}: Input/output error", path()) : Status{};
  }

 private:
  Disk& disk_;
  const std::shared_ptr<Inode> inode_;
};

void Disk::lose_power() {
  const double share = world_.random.fraction();
  for (const Names& change : std::exchange(unsynced_changes_, {})) {
    if (world_.chance(share)) apply_to(synced_names_, change);
  }
  names_.clear();
  for (const auto& [path, inode] : synced_names_) {
    if (!folder_of(path).empty() && !exists(folder_of(path))) continue;
    names_[path] = inode;
    inode->lose_power(world_);
  }
  synced_names_ = names_;
}

void Disk::wipe() {
  synced_names_ = names_ = {{"/data", std::make_shared<Inode>()}};
  unsynced_changes_.clear();
}

void Disk::fill_up(size_t room, bool copies_on_write) {
  copies_on_write_ = copies_on_write;
  capacity_ = used_bytes() + room;
}

void Disk::set_trap(size_t changes, Task strike) {
  changes_before_trap_ = changes;
  trap_ = std::move(strike);
}

void Disk::repair() {
  capacity_ = SIZE_MAX;
  slow = fails_to_sync = false;
  trap_ = nullptr;
}

Duration Disk::delay() {
  if (slow) return world_.between(10ms, 200ms);
  return world_.between(50us, world_.chance(0.1) ? 50ms : 2ms);
}

size_t Disk::used_bytes() const {
  size_t bytes = 0;
  for (const auto& [path, inode] : names_) {
    bytes += copies_on_write_ ? inode->cached.size() : inode->footprint();
  }
  return bytes;
}

Result<uint64_t> Disk::free_bytes(const std::string& /*folder*/) { return room_for({}); }

size_t Disk::room_for(const Inode& inode) const {
  if (capacity_ == SIZE_MAX) return size_t{1} << 40;
  const size_t reserved = copies_on_write_ ? 0 : inode.footprint() - inode.cached.size();
  return reserved + capacity_ - std::min(capacity_, used_bytes());
}

Status Disk::begin_change(const std::string& path) {
  if (trap_ && owner_.up && changes_before_trap_-- == 0) std::exchange(trap_, nullptr)();
  return owner_.up ? Status{} : fail("{}: the process has died", path);
}

Status Disk::change_names(const Names& change) {
  const std::string& path = change.begin()->first;
  TRY(begin_change(path));
  if (!exists(folder_of(path))) return no_such_file(path);
  apply_to(names_, unsynced_changes_.emplace_back(change));
  return {};
}

Result<io::FilePtr> Disk::open(const std::string& path) {
  if (!exists(path)) return no_such_file(path);
  return std::make_shared<File>(*this, path);
}

Result<io::FilePtr> Disk::create(const std::string& path) {
  if (!exists(path)) TRY(change_names({{path, std::make_shared<Inode>()}}));
  io::FilePtr file = TRY(open(path));
  TRY(file->truncate(0));
  return file;
}

Result<std::unique_ptr<io::MappedFile>> Disk::map(const std::string& path) {
  if (!exists(path)) return no_such_file(path);
  return std::make_unique<Mapping>(names_[path]->cached);
}

Status Disk::remove(const std::string& path) {
  return exists(path) ? change_names({{path, nullptr}}) : Status{};
}

Status Disk::rename(const std::string& from, const std::string& to) {
  if (!exists(from)) return no_such_file(from);
  return change_names({{to, names_[from]}, {from, nullptr}});
}

Result<bool> Disk::create_folder(const std::string& path) {
  if (exists(path)) return false;
  TRY(change_names({{path, std::make_shared<Inode>()}}));
  return true;
}

Status Disk::sync_folder(const std::string& path) {
  TRY(begin_change(path));
  if (!exists(path)) return no_such_file(path);
  std::erase_if(unsynced_changes_, [&](const Names& change) {
    if (folder_of(change.begin()->first) != path) return false;
    apply_to(synced_names_, change);
    return true;
  });
  return {};
}

Result<std::vector<std::string>> Disk::list_folder(const std::string& path) {
  std::vector<std::string> names;
  for (const auto& [name, inode] : names_) {
    if (folder_of(name) == path) names.push_back(name.substr(path.size() + 1));
  }
  return names;
}

}  // namespace picket::sim
