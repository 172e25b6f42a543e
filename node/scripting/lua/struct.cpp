// The `struct` library: Lua values to and from C's binary layouts.

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <optional>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// Walks a format string, which is the first Lua argument.
class Format {
 public:
  struct Field {
    char code = 0;
    size_t size = 0;     ///< Zero if the data decides.
    size_t padding = 0;  ///< The bytes before it.
  };

  explicit Format(lua_State* state) : state_(state), rest_(luaL_checkstring(state, 1)) {}

  /// The next field, given the offset that has been reached.
  std::optional<Field> next(size_t offset) {
    while (!rest_.empty()) {
      const char code = rest_[0];
      rest_.remove_prefix(1);
      if (code == '<' || code == '>') {
        big_endian_ = code == '>';
      } else if (code == '!') {
        alignment_ = number_or(alignof(double));
        if (!std::has_single_bit(alignment_)) {
          luaL_error(state_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
        }
      } else if (code != ' ') {
        const size_t size = size_of(code);
        const size_t unit = size == 0 || code == 'c' ? 1 : std::min(size, alignment_);
        return Field{code, size, (unit - (offset & (unit - 1))) & (unit - 1)};
      }
    }
    return std::nullopt;
  }

  /// `fill` extends `bits` to sizes over eight bytes.
  void put(uint64_t bits, char fill, size_t size, std::string& out) const {
    for (size_t i = 0; i < size; ++i) {
      const size_t rank = big_endian_ ? size - 1 - i : i;
      out += rank < 8 ? static_cast<char>(bits >> (8 * rank)) : fill;
    }
  }

  [[nodiscard]] uint64_t get(std::string_view bytes) const {
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
      bits = bits << 8 | static_cast<uint8_t>(bytes[big_endian_ ? i : bytes.size() - 1 - i]);
    }
    return bits;
  }

 private:
  static constexpr size_t kMaxIntegerSize = 32;

  size_t number_or(size_t otherwise) {
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    if (digits == 0) return otherwise;
    int number = 0;
    if (std::from_chars(rest_.data(), rest_.data() + digits, number).ec != std::errc{}) {
      luaL_error(state_, "integral size overflow");
    }
    rest_.remove_prefix(digits);
    return number;
  }

  size_t size_of(char code) {
    const auto among = [code](std::string_view codes) {
      return codes.find(code) != std::string_view::npos;
    };
    if (among("bBx")) return 1;
    if (among("hH")) return 2;
    if (among("f")) return 4;
    if (among("lLTd")) return 8;
    if (among("s")) return 0;
    if (among("c")) return number_or(1);
    if (!among("iI"))
      luaL_argerror(state_, 1, lua_pushfstring(state_, "invalid format option '%c'", code));
    const size_t size = number_or(4);
    if (size > kMaxIntegerSize) {
      luaL_error(state_, "integral size %d is larger than limit of %d", static_cast<int>(size),
                 static_cast<int>(kMaxIntegerSize));
    }
    return size;
  }

  lua_State* state_;
  std::string_view rest_;
  bool big_endian_ = std::endian::native == std::endian::big;
  size_t alignment_ = 1;
};

uint64_t bits_of(double number, char code) {
  if (code == 'f') return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (code == 'd') return std::bit_cast<uint64_t>(number);
  if (number >= 0 && number < 0x1p64) return static_cast<uint64_t>(number);
  return number < 0 && number >= -0x1p63 ? static_cast<int64_t>(number) : 0;
}

double number_of(uint64_t bits, const Format::Field& field) {
  if (field.code == 'f') return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (field.code == 'd') return std::bit_cast<double>(bits);
  const bool is_signed = field.code == to_lower(field.code) && field.size != 0;
  if (!is_signed) return static_cast<double>(bits);
  const size_t unused = 64 - 8 * std::min<size_t>(field.size, 8);
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

int struct_pack(lua_State* state) {
  Format format{state};
  // A missing value is reported as nil.
  lua_pushnil(state);
  std::string out;
  int argument = 1;
  while (const auto field = format.next(out.size())) {
    if (out.size() > machine_of(state).budget / 2) luaL_error(state, "result is too large");
    out.append(field->padding, '\0');
    if (field->code == 'x') {
      out += '\0';
    } else if (field->code == 'c' || field->code == 's') {
      luaL_checkstring(state, ++argument);
      const std::string_view text = text_at(state, argument);
      luaL_argcheck(state, text.size() >= field->size, argument, "string too short");
      out += field->size == 0 ? text : text.substr(0, field->size);
      if (field->code == 's') out += '\0';
    } else {
      const double number = luaL_checknumber(state, ++argument);
      format.put(bits_of(number, field->code), number <= -1 ? '\xff' : '\0', field->size, out);
    }
  }
  push(state, out);
  return 1;
}

/// "c0" takes its length from the value before it, which it replaces.
size_t take_length(lua_State* state, int results) {
  if (results == 0 || lua_isnumber(state, -1) == 0) {
    luaL_error(state, "format 'c0' needs a previous size");
  }
  const double length = lua_tonumber(state, -1);
  lua_pop(state, 1);
  return length >= 0 && length <= INT_MAX ? static_cast<size_t>(length) : size_t{INT_MAX};
}

int struct_unpack(lua_State* state) {
  Format format{state};
  luaL_checkstring(state, 2);
  const std::string_view data = text_at(state, 2);
  const lua_Integer start = luaL_optinteger(state, 3, 1);
  luaL_argcheck(state, start >= 1, 3, "offset must be 1 or greater");

  size_t offset = start - 1;
  int results = 0;
  while (const auto field = format.next(offset)) {
    offset += field->padding;
    size_t size = field->size;
    if (field->code == 'c' && size == 0) size = take_length(state, results--);
    luaL_argcheck(state, offset <= data.size() && size <= data.size() - offset, 2,
                  "data string too short");
    luaL_checkstack(state, 2, "too many results");
    if (field->code == 's') {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) luaL_error(state, "unfinished string in data");
      push(state, data.substr(offset, end - offset));
      size = end - offset + 1;
    } else if (field->code == 'c') {
      push(state, data.substr(offset, size));
    } else if (field->code != 'x') {
      lua_pushnumber(state, number_of(format.get(data.substr(offset, size)), *field));
    }
    results += field->code == 'x' ? 0 : 1;
    offset += size;
  }
  lua_pushnumber(state, static_cast<double>(offset + 1));
  return results + 1;
}

int struct_size(lua_State* state) {
  Format format{state};
  size_t size = 0;
  while (const auto field = format.next(size)) {
    luaL_argcheck(state, field->code != 's', 1, "option 's' has no fixed size");
    luaL_argcheck(state, field->code != 'c' || field->size != 0, 1,
                  "option 'c0' has no fixed size");
    size += field->padding + field->size;
  }
  lua_pushnumber(state, static_cast<double>(size));
  return 1;
}

}  // namespace

void push_struct_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"pack", struct_pack}, {"unpack", struct_unpack}, {"size", struct_size}, {nullptr, nullptr}};
  lua_newtable(state);
  luaL_register(state, nullptr, kFunctions);
}

}  // namespace picket::node::lua
