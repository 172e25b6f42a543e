// LCS: the longest common subsequence of two strings.
#include <algorithm>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// A stretch that both strings have.
struct CommonRun {
  int64_t in_a;
  int64_t in_b;
  int64_t length;
};

/// The runs that make up a longest common subsequence, the last one first.
std::vector<CommonRun> common_runs(std::string_view a, std::string_view b) {
  // longest(i, j) is the answer's length for the first i bytes of a and the first j of b.
  std::vector<uint32_t> table((a.size() + 1) * (b.size() + 1));
  const auto longest = [&](size_t i, size_t j) -> uint32_t& {
    return table[i * (b.size() + 1) + j];
  };
  for (size_t i = 1; i <= a.size(); ++i) {
    for (size_t j = 1; j <= b.size(); ++j) {
      longest(i, j) = a[i - 1] == b[j - 1] ? longest(i - 1, j - 1) + 1
                                           : std::max(longest(i - 1, j), longest(i, j - 1));
    }
  }

  std::vector<CommonRun> runs;
  for (int64_t i = std::ssize(a), j = std::ssize(b); i > 0 && j > 0;) {
    if (a[i - 1] != b[j - 1]) {
      --(longest(i - 1, j) > longest(i, j - 1) ? i : j);
      continue;
    }
    if (runs.empty() || runs.back().in_a != i || runs.back().in_b != j) runs.emplace_back();
    runs.back() = {--i, --j, runs.back().length + 1};
  }
  return runs;
}

void reply_runs(resp::Writer& reply, const std::vector<CommonRun>& runs, bool with_length) {
  reply.array(runs.size());
  for (const CommonRun& run : runs) {
    reply.array(with_length ? 3 : 2);
    for (const int64_t start : {run.in_a, run.in_b}) {
      reply.array(2);
      reply.integer(start);
      reply.integer(start + run.length - 1);
    }
    if (with_length) reply.integer(run.length);
  }
}

Result<std::string_view> lcs_operand(Context& ctx, std::string_view key) {
  const auto entry = ctx.db.find_string(key);
  if (!entry) return fail("ERR The specified keys must contain string values");
  return *entry != nullptr ? (*entry)->string() : std::string_view{};
}

Status lcs(Context& ctx, Args args) {
  const std::string_view a = TRY(lcs_operand(ctx, args[1]));
  const std::string_view b = TRY(lcs_operand(ctx, args[2]));
  bool only_length = false;
  bool indexes = false;
  bool with_run_length = false;
  int64_t shortest_run = 0;
  for (Options options{args.subspan(3)}; options.more();) {
    if (options.take("len")) {
      only_length = true;
    } else if (options.take("idx")) {
      indexes = true;
    } else if (options.take("withmatchlen")) {
      with_run_length = true;
    } else if (const auto text = options.take_value("minmatchlen")) {
      shortest_run = TRY(parse_integer(*text));
    } else {
      return syntax_error();
    }
  }
  if (only_length && indexes) {
    return fail("ERR If you want both the length and indexes, please just use IDX.");
  }
  if (a.size() + 1 > ctx.settings.proto_max_bulk_len / sizeof(uint32_t) / (b.size() + 1)) {
    return fail("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }

  std::vector<CommonRun> runs = common_runs(a, b);
  std::string common;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run)
    common += a.substr(run->in_a, run->length);
  if (!indexes) {
    only_length ? ctx.reply.integer(std::ssize(common)) : ctx.reply.bulk(common);
    return {};
  }
  std::erase_if(runs, [&](const CommonRun& run) { return run.length < shortest_run; });
  ctx.reply.map(2);
  ctx.reply.bulk("matches");
  reply_runs(ctx.reply, runs, with_run_length);
  ctx.reply.bulk("len");
  ctx.reply.integer(std::ssize(common));
  return {};
}

}  // namespace

void add_lcs_command(Registry& registry) { registry.add({{"lcs", lcs}}); }

}  // namespace picket::node
