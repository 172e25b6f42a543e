#include "cli/data/commands.hpp"
#include "cli/data/live_import.hpp"
#include "cli/data/offline_node.hpp"
#include "common/runtime/tls/keys.hpp"

namespace picket::cli {
namespace {

/// A log is replayed here first, because its commands may span the target's shards.
Status import_through_memory(const DataPath& source, ImportTarget& target) {
  OfflineNode offline;
  const node::Recovery::Outcome found = TRY(offline.read(source));
  if (found.failed_commands > 0) return fail("{} logged commands failed", found.failed_commands);
  if (!found.log.torn_tail.empty()) ProgressLine::print("leaving out " + found.log.torn_tail);

  ProgressLine progress;
  for (int db = 0; db < kDatabaseCount; ++db) {
    const node::Dataset& data = offline.keyspace().db(db).all();
    node::Cursor cursor = 0;
    do {
      std::vector<const node::Entry*> entries;
      cursor = data.scan(cursor, [&](const node::Entry& entry) { entries.push_back(&entry); });
      for (const node::Entry* entry : entries) TRY(target.copy(db, *entry));
      if (progress.due())
        ProgressLine::print(fmt::format("copying: {} keys", target.keys_copied()));
    } while (cursor != 0);
  }
  for (const OwnedArgs& command : offline.function_commands()) {
    TRY(target.require(0, command.args(), "a function library"));
  }
  return target.settle();
}

constexpr std::string_view kPlainScheme = "redis://";
constexpr std::string_view kTlsScheme = "rediss://";

/// Reads an address with or without a scheme, and arranges for it to be dialled as that says.
Result<Address> prepare_to_dial(std::string_view url, const ImportOptions& options) {
  // Any other complaint would quote the password.
  if (url.find('@') != std::string_view::npos) {
    return fail("an address takes no login: use --password or --source-password");
  }
  if (url.starts_with(kTlsScheme)) {
    TRY(runtime::tls::configure({.tls_cluster = true,
                                 .tls_cert_file = options.tls_cert_file,
                                 .tls_key_file = options.tls_key_file,
                                 .tls_ca_cert_file = options.tls_ca_cert_file}));
    return Address::parse(url.substr(kTlsScheme.size()));
  }
  Address address =
      TRY(Address::parse(url.substr(url.starts_with(kPlainScheme) ? kPlainScheme.size() : 0)));
  runtime::tls::dial_plainly(address);
  return address;
}

}  // namespace

Status import_data(const ImportOptions& options) {
  const std::string& path = options.source.path;
  ImportTarget target;
  TRY(target.open(TRY(prepare_to_dial(options.target, options)), options));
  if (path.starts_with(kPlainScheme) || path.starts_with(kTlsScheme)) {
    return import_live(TRY(prepare_to_dial(path, options)), options, target);
  }

  if (path.ends_with(".rdb")) {
    TRY(copy_snapshot(path, target, [](int, const node::Entry&) { return Status{}; }));
  } else {
    TRY(import_through_memory(options.source, target));
  }
  ProgressLine::print(fmt::format("done: copied {} keys", target.keys_copied()));
  return {};
}

}  // namespace picket::cli
