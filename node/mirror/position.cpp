#include "node/mirror/position.hpp"

#include "common/base/log.hpp"
#include "node/feed/standby.hpp"
#include "node/txn/codec.hpp"

namespace picket::node::mirror {
namespace {

constexpr std::string_view kPositionHeading = "picket mirror 1\n";

}  // namespace

void Omissions::add(const Step& step, std::string_view cause) {
  constexpr uint64_t kLoggedOmissions = 100;
  const std::string_view subject = step.words.size() > 1 ? step.words[1] : std::string_view{};
  const std::string text =
      fmt::format("{} {} in database {}: {}", printable(step.words[0]),
                  quote(subject.substr(0, 100)), step.db, printable(cause.substr(0, 200)));
  if (++count == 1) first = text;
  if (count <= kLoggedOmissions) log::warning("the target cannot hold {}", text);
}

std::string Position::encode() const {
  Buffer bytes;
  bytes.append(kPositionHeading);
  FieldWriter out{bytes};
  txn::pack(out, *this);
  return std::string{bytes.view()};
}

Result<Position> Position::decode(std::string_view bytes) {
  Position position;
  if (bytes.starts_with(kPositionHeading)) {
    FieldReader in{bytes.substr(kPositionHeading.size())};
    txn::unpack(in, position);
    const auto is_command = [](const Step& step) { return step.words.size() > 1; };
    if (!in.truncated && in.rest.empty() && std::ranges::all_of(position.intent, is_command))
      return position;
  }
  return fail("the target's key {} is no position that this Picket can read", feed::kMirrorKey);
}

}  // namespace picket::node::mirror
