#include "cli/verify/findings.hpp"

#include "common/base/plural.hpp"
#include "common/base/text.hpp"
#include "common/runtime/clock.hpp"

namespace picket::cli {
namespace {

constexpr size_t kLongestNameShown = 1000;

}  // namespace

node::Tolerance Findings::tolerance(bool exact_deadlines) {
  constexpr UnixMillis kClockSkew = 1000;
  return {.horizon = runtime::unix_millis() + kClockSkew,
          .slack = exact_deadlines ? 0 : kClockSkew};
}

void Findings::add(int db, std::string_view key, node::Difference difference) {
  ++keys_;
  if (progress_.due()) ProgressLine::print(fmt::format("comparing: {}", counted(keys_, "key")));
  switch (difference) {
    using enum node::Difference;
    case None:
      return;
    case OnlyFirst:
      return add_key_problem(db, key, "missing from " + second_);
    case OnlySecond:
      return add_key_problem(db, key, "missing from " + first_);
    case Type:
      return add_key_problem(db, key, "the types differ");
    case Value:
      return add_key_problem(db, key, "the values differ");
    case Deadline:
      return add_key_problem(db, key, "the deadlines differ");
    case Bookkeeping:
      return add_key_problem(db, key, "the consumers, delivery counts or totals differ");
  }
}

void Findings::add_key_problem(int db, std::string_view key, std::string_view problem) {
  report(fmt::format("db{} {}: {}", db, quote(key.substr(0, kLongestNameShown)), problem));
}

void Findings::add_library(std::string_view source, std::string_view problem) {
  const std::string_view heading = source.substr(0, std::min(source.find('\n'), kLongestNameShown));
  report(fmt::format("library {}: {}", quote(heading), problem));
}

void Findings::report(std::string line) {
  if (named_.contains(line)) return;
  ++differences_;
  if (named_.size() == kMostNamed) return;
  ProgressLine::print(line);
  named_.insert(std::move(line));
}

Status Findings::verdict() const {
  if (differences_ == 0) return {};
  return fail("{} and {} have {}{}", first_, second_, counted(differences_, "difference"),
              differences_ > kMostNamed ? fmt::format("; the first {} are named", kMostNamed) : "");
}

}  // namespace picket::cli
