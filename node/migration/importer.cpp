#include "node/migration/importer.hpp"

namespace picket::node::migration {

Status Importer::apply(std::string_view frame) {
  session_.db = db_;
  requests_.rewind();
  if (engine_.stream().is_timed()) engine_.stream().append({"PICKET", "MOVED"});
  // As on a replica: only the source decides that a key has expired.
  const Expiry usual = std::exchange(engine_.keyspace().expiry, Expiry::Ignore);
  Status outcome = run_all(frame);
  engine_.keyspace().expiry = usual;
  return outcome;
}

Status Importer::run_all(std::string_view frame) {
  while (!frame.empty()) {
    TRY(requests_.read(frame, {.max_bulk = INT64_MAX / 2}, engine_.keyspace().db(db_).dataset()));
    if (requests_.requests().empty()) return fail("ERR the frame ends inside a command");
    for (const Request& request : requests_.requests()) {
      TRY(run(request));
      frame.remove_prefix(request.bytes.size());
    }
  }
  return {};
}

Status Importer::run(const Request& request) {
  const catalog::Command* command = request.command;
  bool acceptable = command != nullptr && !request.is_inline() && command->has_keys() &&
                    !command->has(catalog::Category::Scripting) &&
                    command->flags.any(catalog::Flag::Write | catalog::Flag::MayReplicate);
  if (acceptable) {
    catalog::for_each_key(*command, request.args, [&](size_t index, catalog::KeyAccess) {
      acceptable &= slots_[slot_of(request.args[index])];
    });
  }
  if (!acceptable) {
    return fail("ERR {} is no write to the batch", quote(request.bytes.substr(0, 60)));
  }
  discarded_replies_.clear();
  TRY(engine_.runner().run({session_, *command, request.args, Origin::Stream, request.keys},
                           session_.reply));
  engine_.stream().append_encoded(db_, request.bytes);
  return {};
}

}  // namespace picket::node::migration
