#pragma once

struct lua_State;

namespace picket::node::lua {

/// A table is encoded as an array, even if it is empty, when its metatable has this field.
inline constexpr const char* kJsonArrayMark = "__is_cjson_array";

/// Pushes cjson.encode, for the cjson module on top of the stack, whose settings it follows. The
/// module's own encoder has no bound on its output or its time, and knows no marked arrays.
void push_json_encoder(lua_State* state);

}  // namespace picket::node::lua
