#pragma once

#include "common/frontend/commands.hpp"

/// The handlers that tell or change who a client is. Roles reach them through handler_for().
namespace picket::frontend {

/// Switches the protocol of both the client and the writer.
Status hello(const Call& call, Args args);
Status auth(const Call& call, Args args);
Status client_id(const Call& call, Args args);
Status client_capa(const Call& call, Args args);
Status client_getname(const Call& call, Args args);
Status client_setname(const Call& call, Args args);
Status client_setinfo(const Call& call, Args args);

}  // namespace picket::frontend
