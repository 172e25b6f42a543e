#include "node/commands/json/common.hpp"

#include "node/commands/arguments.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {

Result<Path> optional_path(const Context& ctx, Args args, size_t index, size_t more) {
  if (args.size() > index + 1 + more) return wrong_arity(ctx);
  return Path::parse(index < args.size() ? args[index] : ".");
}

Error no_such_document() {
  return fail("ERR could not perform this operation on a key that doesn't exist");
}

Error no_such_path(const Path& path) { return fail("ERR Path '{}' does not exist", path.shown()); }

std::string_view name_of(Kind kind) {
  static constexpr std::string_view kNames[] = {"null",   "boolean", "integer", "number",
                                                "string", "array",   "object"};
  return kNames[static_cast<size_t>(kind)];
}

std::string text_of(const Value& value) {
  Buffer text;
  Printer{text}.print(value);
  return std::string{text.view()};
}

void write_number(resp::Writer& reply, const Value& number) {
  number.is(Kind::Integer) && number.integer() <= INT64_MAX
      ? reply.integer(static_cast<int64_t>(number.integer()))
      : reply.real(number.real());
}

size_t depth_of(const Matches& matches) {
  size_t depth = 0;
  for (const Match& match : matches) depth = std::max(depth, match.depth);
  return depth;
}

}  // namespace picket::node::json
