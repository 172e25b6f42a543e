#pragma once

#include "common/catalog/renames.hpp"
#include "common/resp/writer.hpp"

/// The replies that come from the table alone, for the node and the proxy alike.
namespace picket::catalog {

/// Answers COMMAND and each of its subcommands. resolve() must have accepted `args`.
Status describe_commands(Args args, const Renames& renames, resp::Writer& reply);

/// Answers the HELP of a container, such as CLIENT, with the names of its subcommands.
void write_help(const Command& container, resp::Writer& reply);

/// The error for a subcommand, args[1], that is unknown or has the wrong number of arguments.
Error wrong_usage(Args args);

/// The family that the manual files a command under, such as "sorted-set".
std::string_view group_of(const Command& command);

}  // namespace picket::catalog
