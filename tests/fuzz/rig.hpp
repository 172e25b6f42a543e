#pragma once

#include <map>
#include <string>

#include "tests/unit/engine/rig.hpp"

/// What the targets that run commands share.
namespace picket::fuzz {

using node::test::Client;
using node::test::Rig;

/// Makes the limits so small that a short input reaches them and the large forms of containers, and
/// silences the log.
void shrink_limits(Settings& settings);

/// Runs a command, and requires that its output is whole RESP.
void run_checked(Client& client, Args words);
void run_checked(Client& client, std::string_view line);

/// A description of each key's value, by database and name.
std::map<std::pair<int, std::string>, std::string> contents(Rig& rig);

/// A replay may make a value of gigabytes. A number with more digits than these is refused.
bool may_make_large_value(std::string_view bytes);

}  // namespace picket::fuzz
