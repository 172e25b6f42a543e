#include "common/io/disk.hpp"

#include <algorithm>

namespace picket::io {
namespace {

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

}  // namespace

Status Disk::rename_durably(const std::string& from, const std::string& to) {
  TRY(rename(from, to));
  return sync_folder(parent_of(to));
}

Status Disk::make_folder(const std::string& path) {
  return TRY(create_folder(path)) ? sync_folder(parent_of(path)) : Status{};
}

}  // namespace picket::io
