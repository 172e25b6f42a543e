#pragma once

#include <span>
#include <string_view>

namespace picket::sentinel {

/// One of the status page's files in this folder, which the build puts into the program.
struct PageFile {
  std::string_view path;
  std::string_view type;
  std::string_view text;
};

std::span<const PageFile> page_files();

}  // namespace picket::sentinel
