#include "node/rdb/module.hpp"

namespace picket::node::rdb {

std::string module_name(uint64_t id) {
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kModuleLetters[id >> shift & 63];
  return name;
}

void write_module_number(Output& out, uint64_t number) {
  out.fixed(ModuleField::Unsigned);
  out.length(number);
}

void write_module_real(Output& out, double number) {
  out.fixed(ModuleField::Double);
  out.fixed(number);
}

Result<uint64_t> ModuleReader::number() {
  TRY(expect(ModuleField::Unsigned));
  return in_.length();
}

Result<double> ModuleReader::real() {
  TRY(expect(ModuleField::Double));
  return in_.fixed<double>();
}

Result<std::string_view> ModuleReader::string(std::string& scratch) {
  TRY(expect(ModuleField::String));
  return in_.string(scratch);
}

Status ModuleReader::expect(ModuleField field) {
  if (TRY(in_.fixed<ModuleField>()) != field) return fail("{} has an unexpected field", what_);
  return {};
}

Result<std::string> skip_module_state(Input& in) {
  std::string scratch;
  const std::string name = module_name(TRY(in.length()));
  while (true) {
    switch (TRY(in.fixed<ModuleField>())) {
      case ModuleField::End:
        return name;
      case ModuleField::Signed:
      case ModuleField::Unsigned:
        TRY(in.length());
        break;
      case ModuleField::Float:
        TRY(in.fixed<float>());
        break;
      case ModuleField::Double:
        TRY(in.fixed<double>());
        break;
      case ModuleField::String:
        TRY(in.string(scratch));
        break;
      default:
        return fail("the state of the module {} has an unknown field", name);
    }
  }
}

}  // namespace picket::node::rdb
