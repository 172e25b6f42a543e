#pragma once

#include <string>

#include "common/base/result.hpp"

namespace picket::cli {

/// Sends standard output to `path`, unless that is empty. From then on SIGHUP does not end the
/// process, but opens the path again, so that the file can be rotated. Call it once, in `dir`.
Status open_logfile(const std::string& path);

}  // namespace picket::cli
