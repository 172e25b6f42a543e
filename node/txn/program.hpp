#pragma once

#include "node/txn/task.hpp"

namespace picket::node::txn {

/// Takes a request through one attempt: a command, a script, or EXEC. It runs on the attempt's
/// fiber, outside any unit.
class Program final : private Courier {
 public:
  Program(Engine& engine, Attempt& attempt, Session& session);
  ~Program();

  /// Writes the request's reply, which stands if the attempt commits. Returns false if a watched
  /// key has changed, and fails once the attempt has ended.
  Result<bool> run(const Call& request, resp::Writer& reply);
  /// Locks all of the session's database.
  Status take_database();

 private:
  Status call(const Call& call, resp::Writer& reply) override;
  Status yield() override { return attempt_.yield(); }
  void give_up(std::string_view error) override { (void)attempt_.refuse(error); }

  Result<bool> run_queue(resp::Writer& reply);
  /// The reply is written by the next flush() at the latest.
  Status add(const Call& call, resp::Writer& reply);
  /// Takes the rounds that have piled up in one step.
  Status flush(resp::Writer& reply);
  /// Makes the Error of `command` its reply.
  Status answer(resp::Writer& reply, FunctionRef<Status()> command);

  Engine& engine_;
  Attempt& attempt_;
  Session& session_;
  const int first_db_ = session_.db;
  std::vector<Round> rounds_;
  bool watched_key_changed_ = false;
};

}  // namespace picket::node::txn
