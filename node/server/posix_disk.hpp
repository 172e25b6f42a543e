#pragma once

#include "common/io/disk.hpp"

namespace picket::node {

/// The machine's own files.
io::Disk& posix_disk();

}  // namespace picket::node
