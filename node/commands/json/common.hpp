#pragma once

#include "common/catalog/command.hpp"
#include "node/commands/json/select.hpp"
#include "node/engine/context.hpp"

/// What the JSON commands share.
namespace picket::node::json {

/// The path at `index`, or the dotted root if the arguments end before it. Up to `more` may follow.
Result<Path> optional_path(const Context& ctx, Args args, size_t index, size_t more = 0);

Error no_such_document();
Error no_such_path(const Path& path);

/// As JSON.TYPE says it.
std::string_view name_of(Kind kind);

/// Without a style.
std::string text_of(const Value& value);

/// As RESP's own integer or double.
void write_number(resp::Writer& reply, const Value& number);

/// How many containers enclose the deepest of them.
size_t depth_of(const Matches& matches);

}  // namespace picket::node::json
