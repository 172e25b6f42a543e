#include "node/scripting/lua/json_encoder.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// The module's functions that report its settings. They are the encoder's upvalues.
enum JsonSetting : uint8_t { MaxDepth = 1, Precision, InvalidNumbers, SparseArrays };
constexpr const char* kJsonSettings[] = {"encode_max_depth", "encode_number_precision",
                                         "encode_invalid_numbers", "encode_sparse_array"};

/// Writes one value. Each function leaves Lua's stack as it found it.
class JsonEncoder {
 public:
  explicit JsonEncoder(lua_State* state)
      : state_(state), limit_(std::min(kMaxBytes, machine_of(state).budget / 2)) {}

  [[nodiscard]] std::string_view text() const { return out_.view(); }

  void write(int index, int depth) {
    spend(state_, 1);
    const int type = lua_type(state_, index);
    if (type == LUA_TSTRING) return write_string(text_at(state_, index));
    if (type == LUA_TNUMBER) return write_number(lua_tonumber(state_, index));
    if (type == LUA_TBOOLEAN) return append(lua_toboolean(state_, index) != 0 ? "true" : "false");
    if (type == LUA_TTABLE) return write_table(index, depth + 1);
    // The only light userdata that a script can have is cjson.null.
    if (type == LUA_TNIL || type == LUA_TLIGHTUSERDATA) return append("null");
    refuse(type, "type not supported");
  }

 private:
  static constexpr size_t kMaxBytes = 512 << 20;
  /// Whatever a script has set, since each level takes native stack.
  static constexpr int kMaxDepth = 2000;

  void refuse(int type, const char* reason) const {
    luaL_error(state_, "Cannot serialise %s: %s", lua_typename(state_, type), reason);
  }

  void push_setting(JsonSetting setting, int values) const {
    lua_pushvalue(state_, lua_upvalueindex(setting));
    lua_call(state_, 0, values);
  }

  int number_setting(JsonSetting setting, std::optional<int>& known) const {
    if (known) return *known;
    push_setting(setting, 1);
    known = static_cast<int>(lua_tointeger(state_, -1));
    lua_pop(state_, 1);
    return *known;
  }

  void append(std::string_view text) {
    if (out_.size() + text.size() > limit_) {
      luaL_error(state_, "Cannot serialise, the value is too large");
    }
    out_.append(text);
  }

  void write_string(std::string_view text) {
    static constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
    static constexpr std::string_view kEscapes = R"(\"\\\/\b\f\n\r\t)";
    const auto is_plain = [](unsigned char c) {
      return c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f;
    };
    spend(state_, text.size() / 8);
    append("\"");
    while (true) {
      const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
      append(text.substr(0, plain));
      if (plain == text.size()) return append("\"");
      const size_t escape = kEscaped.find(text[plain]);
      escape != std::string_view::npos ? append(kEscapes.substr(2 * escape, 2))
                                       : append(fmt::format("\\u{:04x}", int{text[plain]}));
      text.remove_prefix(plain + 1);
    }
  }

  void write_number(double number) {
    if (!std::isfinite(number)) {
      push_setting(InvalidNumbers, 1);
      if (lua_toboolean(state_, -1) == 0) refuse(LUA_TNUMBER, "must not be NaN or Inf");
      const bool as_null = text_at(state_, -1) == "null";
      lua_pop(state_, 1);
      if (as_null) return append("null");
      if (std::isnan(number)) return append("nan");
    }
    char digits[32];
    const auto written = std::to_chars(digits, std::end(digits), number, std::chars_format::general,
                                       number_setting(Precision, precision_));
    append({digits, written.ptr});
  }

  void write_table(int index, int depth) {
    if (lua_checkstack(state_, 8) == 0 ||
        depth > std::min(kMaxDepth, number_setting(MaxDepth, max_depth_))) {
      luaL_error(state_, "Cannot serialise, excessive nesting (%d)", depth);
    }
    const int top = lua_gettop(state_);
    const bool marked =
        luaL_getmetafield(state_, index, kJsonArrayMark) != 0 && lua_toboolean(state_, -1) != 0;
    const int table = contents_of(state_, index);
    const int length = marked ? static_cast<int>(lua_objlen(state_, table)) : array_length(table);
    marked || length > 0 ? write_array(table, length, depth) : write_object(table, depth);
    lua_settop(state_, top);
  }

  /// The highest key if all are positive integers, and otherwise 0.
  int array_length(int table) {
    int64_t count = 0;
    int highest = 0;
    for (lua_pushnil(state_); lua_next(state_, table) != 0; lua_pop(state_, 1), ++count) {
      const double key = lua_type(state_, -2) == LUA_TNUMBER ? lua_tonumber(state_, -2) : 0;
      if (key < 1 || key > INT_MAX || key != std::trunc(key)) {
        lua_pop(state_, 2);
        return 0;
      }
      highest = std::max(highest, static_cast<int>(key));
    }
    if (highest == count) return highest;
    push_setting(SparseArrays, 3);
    const bool becomes_object = lua_toboolean(state_, -3) != 0;
    const int64_t ratio = lua_tointeger(state_, -2);
    const bool sparse = ratio > 0 && highest > count * ratio && highest > lua_tointeger(state_, -1);
    lua_pop(state_, 3);
    if (sparse && !becomes_object) refuse(LUA_TTABLE, "excessively sparse array");
    return sparse ? 0 : highest;
  }

  void write_array(int table, int length, int depth) {
    append("[");
    for (int i = 0; i < length; ++i) {
      if (i > 0) append(",");
      lua_rawgeti(state_, table, i + 1);
      write(lua_gettop(state_), depth);
      lua_pop(state_, 1);
    }
    append("]");
  }

  void write_object(int table, int depth) {
    append("{");
    const int key = lua_gettop(state_) + 1;
    bool first = true;
    for (lua_pushnil(state_); lua_next(state_, table) != 0; lua_pop(state_, 1)) {
      const int type = lua_type(state_, key);
      if (type != LUA_TSTRING && type != LUA_TNUMBER) {
        refuse(type, "table key must be a number or string");
      }
      if (!std::exchange(first, false)) append(",");
      if (type == LUA_TNUMBER) append("\"");
      write(key, depth);
      append(type == LUA_TNUMBER ? "\":" : ":");
      write(key + 1, depth);
    }
    append("}");
  }

  lua_State* state_;
  size_t limit_;
  Buffer out_;
  std::optional<int> max_depth_;
  std::optional<int> precision_;
};

int encode_json(lua_State* state) {
  luaL_argcheck(state, lua_gettop(state) == 1, 1, "expected 1 argument");
  JsonEncoder encoder{state};
  encoder.write(1, 0);
  push(state, encoder.text());
  return 1;
}

}  // namespace

void push_json_encoder(lua_State* state) {
  const int module = lua_gettop(state);
  for (const char* name : kJsonSettings) lua_getfield(state, module, name);
  lua_pushcclosure(state, encode_json, std::size(kJsonSettings));
}

}  // namespace picket::node::lua
