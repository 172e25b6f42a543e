#pragma once

#include <optional>
#include <string_view>

#include "node/engine/context.hpp"

namespace picket::node {

/// The events "overwritten" and "type_changed", for a command that replaces a key's whole value.
/// Make it before the value goes. It costs no look-up unless one of the events is wanted.
class Overwrite {
 public:
  Overwrite(Context& ctx, Database& in, std::string_view key) : ctx_(ctx), in_(in), key_(key) {
    constexpr uint32_t kEither = notify::kOverwritten | notify::kTypeChanged;
    if ((ctx.settings.notify_keyspace_events & kEither) == 0) [[likely]]
      return;
    if (const Entry* old = in.peek(key)) old_type_ = old->type();
  }
  Overwrite(Context& ctx, std::string_view key) : Overwrite(ctx, ctx.db, key) {}

  void announce(Type new_type) const {
    if (!old_type_) return;
    ctx_.notify(in_, notify::kOverwritten, "overwritten", key_);
    if (*old_type_ != new_type) ctx_.notify(in_, notify::kTypeChanged, "type_changed", key_);
  }

 private:
  Context& ctx_;
  Database& in_;
  std::string_view key_;
  std::optional<Type> old_type_;
};

}  // namespace picket::node
