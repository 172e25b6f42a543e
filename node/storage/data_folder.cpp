#include "node/storage/data_folder.hpp"

#include <fmt/format.h>

#include "node/rdb/format.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kTemporaryPrefix = "picket-temp-";

std::string state_heading(std::string_view state) {
  constexpr int kStateVersion = 1;
  return fmt::format("picket-state {} {:016x}\n", kStateVersion, rdb::checksum(0, state));
}

}  // namespace

FolderLayout::FolderLayout(const Settings& settings)
    : root(settings.dir),
      snapshot(root + "/" + settings.dbfilename),
      log(root + "/" + settings.appenddirname),
      incoming(root + "/incoming.rdb"),
      state(root + "/node.state"),
      holdings(root + "/node.slots"),
      configuration(root + "/node.config"),
      redis_manifest(log + "/" + settings.appendfilename + ".manifest"),
      redis_single_file(root + "/" + settings.appendfilename) {}

Result<DataFolder> DataFolder::lock(io::Disk& disk, const Settings& settings) {
  io::FilePtr held = TRY(disk.lock_folder(settings.dir));
  if (held) return DataFolder{disk, FolderLayout{settings}, std::move(held)};
  return fail("the data folder {} is in use by another node; give each its own --dir",
              settings.dir);
}

std::string DataFolder::temporary_path() {
  return fmt::format("{}/{}{}", paths_.root, kTemporaryPrefix, ++temporaries_);
}

Status DataFolder::remove_temporaries() const {
  for (const std::string& name : TRY(disk_.list_folder(paths_.root))) {
    if (name.starts_with(kTemporaryPrefix)) TRY(disk_.remove(paths_.root + "/" + name));
  }
  return {};
}

Result<std::string> load_record(io::Disk& disk, const std::string& path) {
  if (!disk.exists(path)) return std::string{};
  const auto file = TRY(disk.map(path));
  const std::string_view state = file->bytes().substr(file->bytes().find('\n') + 1);
  if (!file->bytes().starts_with(state_heading(state))) {
    return fail("{} is damaged, or from a newer Picket", path);
  }
  return std::string{state};
}

Status DataFolder::save_record(const std::string& path, std::string_view state) {
  const io::FilePtr file = TRY(disk_.create(temporary_path()));
  Status saved = file->write_at(0, state_heading(state) += state);
  if (saved) saved = file->sync();
  if (saved) saved = disk_.rename_durably(file->path(), path);
  if (!saved) (void)disk_.remove(file->path());
  return saved;
}

}  // namespace picket::node
