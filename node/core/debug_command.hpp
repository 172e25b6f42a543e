#pragma once

#include "common/io/process.hpp"

namespace picket::node {

class Engine;
class Persistence;

/// DEBUG, with the subcommands that test rigs use.
void add_debug_command(Engine& engine, Persistence& persistence, io::Process& process);

}  // namespace picket::node
