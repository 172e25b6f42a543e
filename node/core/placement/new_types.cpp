#include "node/core/placement/new_types.hpp"

#include "node/rdb/module.hpp"

namespace picket::node {
namespace {

/// The first release knows one module's type: its own Bloom filter.
bool holds_newer_module_type(std::string_view payload) {
  rdb::Input in{payload};
  const Result<rdb::Tag> tag = in.fixed<rdb::Tag>();
  if (!tag || *tag != rdb::Tag::Module) return false;
  const Result<uint64_t> id = in.length();
  return id && rdb::module_name(*id) != "picket-bf";
}

}  // namespace

Status check_new_types(const Call& call, const ClusterView& view) {
  constexpr auto kNeeded = topology::FeatureLevel::JsonAndSketches;
  if (view.topology && view.topology->feature_level >= kNeeded) [[likely]]
    return {};
  const catalog::Command& command = call.command;
  const bool is_new = command.name.starts_with("restore")
                          ? holds_newer_module_type(call.args[3])
                          : command.categories.any(catalog::kJsonAndSketches);
  if (!is_new || !command.has(catalog::Flag::Write)) return {};
  return fail("ERR this type needs feature level {}; picket status says what holds it back",
              format_as(kNeeded));
}

}  // namespace picket::node
