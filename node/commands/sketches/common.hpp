#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "common/catalog/command.hpp"
#include "node/engine/context.hpp"

/// What the commands of several sketches share.
namespace picket::node {

/// Turns a key's absence into the error `complaint`.
template <class T>
Result<T*> required(Result<T*> found, std::string_view complaint) {
  if (found && *found == nullptr) return fail(complaint);
  return found;
}

/// Stores what a command has made, and answers OK.
inline Status store_sketch(Context& ctx, std::string_view key, Object&& sketch) {
  ctx.db.put(key, std::move(sketch));
  ctx.reply.ok();
  return ctx.changed(ctx.command.name, key);
}

/// A map, in which the caller writes `more` pairs after these.
inline void write_facts(resp::Writer& reply,
                        std::initializer_list<std::pair<std::string_view, uint64_t>> facts,
                        size_t more = 0) {
  reply.map(facts.size() + more);
  for (const auto& [label, number] : facts) {
    reply.simple(label);
    reply.integer(static_cast<int64_t>(number));
  }
}

}  // namespace picket::node
