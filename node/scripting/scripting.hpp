#pragma once

#include "node/scripting/libraries.hpp"
#include "node/scripting/scripts.hpp"

namespace picket::node {

/// Lua on a node: adds the EVAL, SCRIPT, FUNCTION and FCALL commands to an engine.
struct Scripting {
  explicit Scripting(Engine& engine)
      : runner(engine), scripts(engine, runner), libraries(engine, runner) {}

  ScriptRunner runner;
  Scripts scripts;
  Libraries libraries;
};

}  // namespace picket::node
