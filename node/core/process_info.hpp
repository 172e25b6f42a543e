#pragma once

#include "common/io/process.hpp"
#include "node/commands/admin/admin.hpp"

namespace picket::node {

class Clients;

/// Gives Admin its view of this process, and adds INFO's server and cpu sections to `engine`.
/// `clients` is not used until the node runs.
Process attach_process(Engine& engine, io::Process& process, Clients& clients);

}  // namespace picket::node
