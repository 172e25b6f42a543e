#pragma once

#include <string_view>
#include <vector>

namespace picket::node {

/// Redis and Valkey log and replicate some commands with words that Picket does not take from a
/// client, and that make no difference once the command has succeeded. This takes them out, and
/// returns whether there were any. No word is left of a command that changes nothing Picket keeps.
bool drop_foreign_words(std::vector<std::string_view>& words);

}  // namespace picket::node
