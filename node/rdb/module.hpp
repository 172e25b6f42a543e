#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "node/rdb/input.hpp"
#include "node/rdb/output.hpp"

/// A type that Redis lacks is stored as a module's value, so that a peer names what it cannot load:
/// Tag::Module, the module's id as a length, fields, and ModuleField::End.
namespace picket::node::rdb {

/// What precedes each field.
enum class ModuleField : uint8_t { End, Signed, Unsigned, Float, Double, String };

/// A module's id is nine of these letters and a version of ten bits.
inline constexpr std::string_view kModuleLetters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

constexpr uint64_t module_id(std::string_view name, uint64_t version) {
  uint64_t id = 0;
  for (const char letter : name) id = id << 6 | kModuleLetters.find(letter);
  return id << 10 | version;
}

std::string module_name(uint64_t id);

void write_module_number(Output& out, uint64_t number);
void write_module_real(Output& out, double number);

/// Reads the fields of one value, which its errors call `what`.
class ModuleReader {
 public:
  ModuleReader(Input& in, std::string_view what) : in_(in), what_(what) {}

  Result<uint64_t> number();
  Result<double> real();
  /// As Input::string().
  Result<std::string_view> string(std::string& scratch);
  Status end() { return expect(ModuleField::End); }

 private:
  Status expect(ModuleField field);

  Input& in_;
  std::string_view what_;
};

/// Passes over a module's own state, and returns the module's name.
Result<std::string> skip_module_state(Input& in);

}  // namespace picket::node::rdb
