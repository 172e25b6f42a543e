#include "node/engine/registry.hpp"

#include "common/catalog/command.hpp"

namespace picket::node {

Registry::Registry() : handlers_(catalog::all().size()) {}

void Registry::add(std::initializer_list<Row> rows) {
  for (const Row& row : rows) add(row.name, row.handler);
}

void Registry::add(std::string_view name, Handler handler) {
  const catalog::Command* command = catalog::find(name);
  INVARIANT(command != nullptr && !handlers_[command->id]);
  handlers_[command->id] = std::move(handler);
}

}  // namespace picket::node
