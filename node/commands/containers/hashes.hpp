#pragma once

#include <optional>
#include <vector>

#include "node/engine/context.hpp"
#include "node/engine/reply_limit.hpp"
#include "node/store/types/hash.hpp"

namespace picket::node {

/// A primary removes expired fields as it looks their key up. A replica keeps them until it is
/// told, and meanwhile shows them to no client.
inline bool is_hidden(const Context& ctx, const Hash::Field& field) {
  return field.deadline < ctx.now() && ctx.keyspace.expiry == Expiry::Hide;
}

/// `hash` may be null.
inline std::optional<Hash::Field> find_field(const Context& ctx, const Hash* hash,
                                             std::string_view name) {
  const auto field = hash != nullptr ? hash->find(name) : std::nullopt;
  return field && is_hidden(ctx, *field) ? std::nullopt : field;
}

/// Collects the names for Context::changed_fields(), if any event is to carry them.
class ChangedFields {
 public:
  explicit ChangedFields(const Context& ctx)
      : wanted_((ctx.settings.notify_keyspace_events & notify::kFields) != 0) {}

  void add(std::string_view name) {
    if (wanted_) names_.push_back(name);
  }
  [[nodiscard]] Args names() const { return names_; }

 private:
  bool wanted_;
  std::vector<std::string_view> names_;
};

inline void reply_value(Context& ctx, const std::optional<Hash::Field>& field) {
  if (is_too_long(ctx.reply)) return;
  field ? ctx.reply.bulk(field->value) : ctx.reply.null();
}

}  // namespace picket::node
