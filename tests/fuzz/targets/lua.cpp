// The parsers that scripts reach: MessagePack, struct's formats, and Lua values as replies. The
// scripts are fixed, since a mutated one would rarely end.
#include "node/scripting/scripting.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {

void lua(std::string_view input) {
  constexpr std::string_view kScripts[] = {
      "local value = {cmsgpack.unpack(ARGV[1])} return {value, cmsgpack.pack(unpack(value))}",
      "local format, data = ARGV[1]:match('([^\\n]*)(.*)') "
      "return struct.pack(format, struct.unpack(format, data))",
      "local value = cjson.decode(ARGV[1]) cmsgpack.pack(value) cjson.encode(value) return value",
      "redis.setresp(3) return cmsgpack.unpack_limit(ARGV[1], 2, #ARGV[1] % 3)",
  };
  static Rig rig;
  static node::Scripting scripting{rig.engine};
  static Client client{rig};
  shrink_limits(rig.settings);
  const unsigned choice = take_choice(input);
  client.session.reply.set_protocol(choice % 8 < 4 ? resp::Protocol::Resp2 : resp::Protocol::Resp3);
  run_checked(client, std::array<std::string_view, 4>{"EVAL", kScripts[choice % 4], "0", input});
}

}  // namespace picket::fuzz
