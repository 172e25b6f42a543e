#include "node/engine/replayer.hpp"

#include "common/base/log.hpp"

namespace picket::node {
namespace {

constexpr size_t kShownBytes = 100;
/// A log that went wrong once may hold millions of commands that fail for the same reason.
constexpr uint64_t kLoggedFailures = 100;

/// Any other command, such as QUIT or SUBSCRIBE, would act on a connection that a replay lacks.
bool can_be_replayed(const catalog::Command& command) {
  return command.flags.any(catalog::Flag::Write | catalog::Flag::MayReplicate) ||
         command.name == "select" || command.name == "ping" || command.root().name == "picket";
}

}  // namespace

Result<size_t> Replayer::apply(std::string_view bytes) {
  if (engine_.busy()) return 0;
  engine_.units().refresh_time();
  size_t applied = 0;
  while (true) {
    TRY(read(batch_, bytes.substr(applied + open_bytes_)));
    const std::span<const Request> requests = batch_.requests();
    if (requests.empty()) break;
    const Request* multi = nullptr;
    for (const Request& request : requests) {
      if (request.command == nullptr || request.is_inline()) {
        return fail("the stream holds an unknown command: {}", quote(request.bytes.substr(0, 60)));
      }
      if (open_bytes_ == 0 && request.command->name != "multi") {
        engine_.dispatcher().replay_unit(session_, request.bytes, [&] { run(request); });
        applied += request.bytes.size();
        continue;
      }
      if (open_bytes_ == 0) multi = &request;
      open_bytes_ += request.bytes.size();
      if (request.command->name != "exec") continue;
      const std::string_view unit = bytes.substr(applied, std::exchange(open_bytes_, 0));
      engine_.dispatcher().replay_unit(session_, unit, [&] {
        run_transaction(unit, {multi ? multi : &request, &request});
      });
      applied += unit.size();
    }
  }
  if (applied > 0) engine_.host().request_turn();
  return applied;
}

Result<size_t> Replayer::apply_faithfully(std::string_view bytes) {
  const uint64_t before = failures_;
  const size_t applied = TRY(apply(bytes));
  if (failures_ != before) return fail(last_failure_);
  return applied;
}

void Replayer::rewind() {
  open_bytes_ = 0;
  batch_.rewind();
}

Status Replayer::read(RequestBatch& batch, std::string_view bytes) {
  const Dataset* data = engine_.keyspace().db(engine_.stream().position().db).dataset();
  return batch.read(bytes, {.max_bulk = INT64_MAX / 2}, data);
}

void Replayer::run(const Request& request) {
  if (request.command->has(catalog::Category::Transaction)) return;
  const Call call{session_, *request.command, request.args, Origin::Stream, request.keys};
  const Status outcome = can_be_replayed(call.command) ? engine_.runner().run(call, session_.reply)
                                                       : fail("it is no write");
  if (!outcome) {
    const std::string_view subject = request.args.size() > 1 ? request.args[1] : "";
    last_failure_ = fmt::format("a replayed {} of {} failed: {}", request.command->name,
                                quote(subject.substr(0, kShownBytes)),
                                outcome.message().substr(0, 2 * kShownBytes));
    if (++failures_ <= kLoggedFailures) log::error("{}", last_failure_);
  }
  discarded_replies_.clear();
}

/// `parsed` is the unit's requests if they are all in the present batch, and empty otherwise.
void Replayer::run_transaction(std::string_view unit, std::span<const Request> parsed) {
  for (const Request& request : parsed) run(request);
  while (parsed.empty() && !unit.empty()) {
    INVARIANT(read(long_unit_batch_, unit).ok());
    for (const Request& request : long_unit_batch_.requests()) {
      run(request);
      unit.remove_prefix(request.bytes.size());
    }
  }
}

}  // namespace picket::node
