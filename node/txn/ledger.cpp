#include "node/txn/ledger.hpp"

#include <algorithm>

#include "node/txn/codec.hpp"

namespace picket::node::txn {
namespace {

constexpr uint8_t kLedgerVersion = 1;

bool makes_sense(const Prepared& prepared) {
  const auto is_database = [](int db) { return db >= 0 && db < kDatabaseCount; };
  return is_database(prepared.last_db) &&
         std::ranges::all_of(prepared.claims, is_database, &OwnedClaim::db);
}

}  // namespace

Result<std::vector<Record>> parse_records(std::string_view bytes) {
  std::vector<Record> records;
  if (bytes.empty()) return records;
  FieldReader in{bytes};
  if (const auto version = in.number<uint8_t>(); version != kLedgerVersion) {
    return fail("the record of transactions has the unknown version {}", version);
  }
  while (!in.rest.empty()) {
    unpack(in, records.emplace_back());
    const auto* prepared = std::get_if<Prepared>(&records.back());
    if (in.truncated || (prepared != nullptr && !makes_sense(*prepared))) {
      return fail("the record of transactions is damaged");
    }
  }
  return records;
}

Ledger::Ledger(Engine& engine) : engine_(engine) {
  engine.registry().add("picket|txn", [this](Context& ctx, Args args) -> Status {
    if (!ctx.is_replayed()) return fail("ERR only a primary's stream may hold this");
    return apply_all(args[2]);
  });
}

void Ledger::write(Record record) {
  Buffer bytes;
  FieldWriter out{bytes};
  out.number(kLedgerVersion);
  pack(out, record);
  engine_.stream().append({"PICKET", "TXN", bytes.view()});
  apply(std::move(record));
}

std::string Ledger::save() const {
  if (prepared_.empty() && decided_.empty()) return {};
  Buffer bytes;
  FieldWriter out{bytes};
  out.number(kLedgerVersion);
  for (const auto& [id, record] : prepared_) pack(out, Record{record});
  for (const auto& [id, record] : decided_) pack(out, Record{record});
  return std::string{bytes.view()};
}

Status Ledger::load(std::string_view saved) {
  clear();
  return apply_all(saved);
}

void Ledger::clear() {
  prepared_.clear();
  decided_.clear();
}

Status Ledger::apply_all(std::string_view bytes) {
  for (Record& record : TRY(parse_records(bytes))) apply(std::move(record));
  return {};
}

void Ledger::apply(Record record) {
  if (auto* prepared = std::get_if<Prepared>(&record)) {
    prepared_.insert_or_assign(Id{prepared->id}, std::move(*prepared));
  } else if (auto* decided = std::get_if<Decided>(&record)) {
    decided_.insert_or_assign(Id{decided->id}, std::move(*decided));
  } else if (const auto* finished = std::get_if<Finished>(&record)) {
    prepared_.erase(finished->id);
  } else {
    for (const Id& id : std::get<Forgotten>(record).ids) decided_.erase(id);
  }
}

}  // namespace picket::node::txn
