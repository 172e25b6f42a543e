#include "common/resp/error_code.hpp"

#include "tests/support/catch.hpp"

namespace picket::resp {

TEST_CASE("an error's code is its whole first word, as a message or as a reply") {
  CHECK(ErrorCode::of("MOVED 1 a:1") == codes::kMoved);
  CHECK(ErrorCode::of("-MOVED 1 a:1\r\n") == codes::kMoved);
  CHECK(ErrorCode::of("-LOADING\r\n") == codes::kLoading);
  for (const char* other : {"BUSYKEY it exists", "ERR MOVED 1 a:1", "+MOVED 1", "moved 1", ""}) {
    CHECK_FALSE(ErrorCode::of(other).did_not_run);
  }
}

TEST_CASE("a write that may have been applied never gets a code that clients repeat it after") {
  CHECK(unanswered(codes::kClusterDown, false, "silence").message() == "CLUSTERDOWN silence");
  const Error doubt = unanswered(codes::kClusterDown, true, "silence");
  CHECK(doubt.message() == "ERR outcome unknown: silence");
  CHECK_FALSE(ErrorCode::of(doubt.message()).did_not_run);
}

TEST_CASE("the code that refused an EXEC can be had back") {
  CHECK(ErrorCode::of(exec_aborted("READONLY no")) == codes::kExecAbort);
  CHECK(cause_of_abort(exec_aborted("READONLY no")) == "READONLY no");
  CHECK(exec_aborted("ERR no") == "EXECABORT Transaction discarded because of: no");
  CHECK(cause_of_abort("OOM no") == "OOM no");
}

}  // namespace picket::resp
