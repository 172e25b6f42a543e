#pragma once

#include "cli/remote/store.hpp"
#include "node/store/entry.hpp"

namespace picket::cli {

/// Null for an absent key. Fails for a type that Picket lacks.
Result<node::EntryPtr> decode_dumped(std::string_view key, const RemoteStore::Dumped& dumped);

/// Compares every key of every database, and the libraries, in one pass. It names what differs, and
/// then fails. It holds one value of each side at a time.
Status verify_against(const Endpoint& ours, const Endpoint& theirs);

}  // namespace picket::cli
