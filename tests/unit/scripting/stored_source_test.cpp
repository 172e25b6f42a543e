#include "common/base/digest.hpp"
#include "node/engine/replayer.hpp"
#include "node/scripting/scripting.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("replayed source that does not compile is kept, and is no failed replay") {
  const std::string script = "goto last ::last::";
  const std::string library = "#!lua name=old\n" + script;
  Buffer stream;
  resp::Writer{stream}.bulks({"SCRIPT", "LOAD", script});
  resp::Writer{stream}.bulks({"FUNCTION", "LOAD", library});

  Rig rig;
  const Scripting scripting{rig.engine};
  Replayer replayer{rig.engine};
  CHECK(*replayer.apply(stream.view()) == stream.size());
  CHECK(replayer.failures() == 0);
  CHECK(scripting.libraries.save() == std::vector{library});
  CHECK(Client{rig}("EVALSHA " + sha1_hex(script) + " 0").starts_with("-ERR Error compiling"));
}

}  // namespace picket::node::test
