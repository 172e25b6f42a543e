#pragma once

#include <algorithm>
#include <string>
#include <unordered_set>
#include <vector>

#include "node/commands/containers/common.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/skip_list.hpp"

/// Random elements of a hash, set or sorted set, each as likely as any other.
namespace picket::node {

inline std::string_view name_of(std::string_view member) { return member; }
inline std::string_view name_of(const Hash::Field& field) { return field.name; }
inline std::string_view name_of(const Scored& scored) { return scored.member; }

/// Visits `count` different elements; there must be as many.
template <class T>
void sample_distinct(const T& container, size_t count, Random& random, typename T::Visit visit) {
  size_t unseen = container.size();
  if (count > unseen / 8) {
    container.for_each([&](const auto& element) {
      if (random.below(unseen--) >= count) return;
      --count;
      visit(element);
    });
    return;
  }
  for (std::unordered_set<std::string> chosen; chosen.size() < count;) {
    container.pick(random, [&](const auto& element) {
      if (chosen.emplace(name_of(element)).second) visit(element);
    });
  }
}

/// The arguments of SRANDMEMBER, HRANDFIELD and ZRANDMEMBER after the key.
struct SampleRequest {
  /// If negative, elements may repeat.
  std::optional<int64_t> count;
  bool with_values = false;

  /// `option` is the word that asks for values too.
  static Result<SampleRequest> parse(Args words, std::string_view option) {
    if (words.empty()) return SampleRequest{};
    const int64_t count = TRY(parse_signed_count(words[0]));
    Options options{words.subspan(1)};
    const bool with_values = options.take(option);
    if (options.more()) return syntax_error();
    if (with_values && std::abs(count) > INT64_MAX / 2) return fail("ERR value is out of range");
    return SampleRequest{count, with_values};
  }
};

/// Writes `count` independent picks. Nothing but the count bounds this reply, so it is held to the
/// size of the longest string.
template <class T, class Write>
Status write_picks(Context& ctx, const T& container, size_t count, Write write) {
  constexpr size_t kSmallestElement = std::string_view{"$0\r\n\r\n"}.size();
  const size_t most_bytes = ctx.settings.proto_max_bulk_len;
  const auto too_long = [] {
    return fail("ERR value is out of range, the reply would exceed proto-max-bulk-len");
  };
  if (count > most_bytes / kSmallestElement) return too_long();

  // With more picks than elements, writing each element once saves finding it again and again.
  Buffer written;
  std::vector<size_t> bounds{0};
  if (count > container.size()) {
    resp::Writer scratch{written, ctx.reply.protocol()};
    container.for_each([&](const auto& element) {
      write(scratch, element);
      bounds.push_back(written.size());
    });
  }
  for (const size_t start = ctx.reply.mark(); count > 0; --count) {
    if (ctx.reply.mark() - start > most_bytes) return too_long();
    if (written.empty()) {
      container.pick(ctx.random(), [&](const auto& element) { write(ctx.reply, element); });
    } else {
      const size_t index = ctx.random().below(container.size());
      ctx.reply.raw(written.view().substr(bounds[index], bounds[index + 1] - bounds[index]));
    }
  }
  return {};
}

/// `container` may be null. `write_value(writer, element)` is called only if the request asks for
/// values.
template <class T, class WriteValue>
Status reply_sample(Context& ctx, const T* container, const SampleRequest& request,
                    WriteValue write_value) {
  if (container == nullptr) {
    request.count ? ctx.reply.array(0) : ctx.reply.null();
    return {};
  }
  const auto write = [&](resp::Writer& out, const auto& element) {
    if (request.with_values && out.resp3()) out.array(2);
    out.bulk(name_of(element));
    if (request.with_values) write_value(out, element);
  };
  const auto reply = [&](const auto& element) { write(ctx.reply, element); };
  if (!request.count) {
    container->pick(ctx.random(), reply);
    return {};
  }
  const bool repeats = *request.count < 0;
  const size_t count =
      repeats ? -*request.count : std::min<size_t>(*request.count, container->size());
  ctx.reply.array(request.with_values && !ctx.reply.resp3() ? 2 * count : count);
  if (repeats) return write_picks(ctx, *container, count, write);
  sample_distinct(*container, count, ctx.random(), reply);
  return {};
}

}  // namespace picket::node
