#pragma once

namespace picket::node {

class Engine;
class Persistence;

/// DEBUG, with the subcommands that test rigs use.
void add_debug_command(Engine& engine, Persistence& persistence);

}  // namespace picket::node
