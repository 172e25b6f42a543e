#pragma once

#include "node/scripting/libraries.hpp"
#include "node/scripting/scripts.hpp"

namespace picket::node {

/// Lua on a node: adds the EVAL, SCRIPT, FUNCTION and FCALL commands to an engine.
struct Scripting {
  explicit Scripting(Engine& owner)
      : engine(owner), runner(engine), scripts(engine, runner), libraries(engine, runner) {
    engine.dispatcher().flags_of_script = [this](const Call& call) {
      const bool is_function = call.command.name.starts_with("fcall");
      return flags_of_run(call.command,
                          is_function ? libraries.flags_for(call) : scripts.flags_for(call));
    };
  }
  /// A suspended script's stack points into the interpreters.
  ~Scripting() { engine.dispatcher().abandon_script(); }

  Engine& engine;
  ScriptRunner runner;
  Scripts scripts;
  Libraries libraries;
};

}  // namespace picket::node
