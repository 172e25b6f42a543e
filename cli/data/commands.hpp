#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/remote/endpoint.hpp"
#include "common/base/result.hpp"

/// The commands that work on data files, and on a Redis that is being left.
namespace picket::cli {

/// A file, or a data folder and the names inside it.
struct DataPath {
  std::string path;
  std::string dbfilename = "dump.rdb";
  std::string appenddirname = "appendonlydir";
  std::string appendfilename = "appendonly.aof";
};

struct CheckOptions {
  DataPath data;
  bool resp = false;
  /// In an archive, the writes to list.
  std::optional<std::string> key;
  std::string command;
};
/// Reads the data as a node would, and fails at the first damage. It changes nothing.
Status check(const CheckOptions& options);

/// The server that an import or a restore writes to.
struct TargetOptions {
  std::string address = "127.0.0.1:6379";  ///< May start with redis://, or rediss:// for TLS.
  Login login;
  std::string tls_ca_cert_file;
  std::string tls_cert_file;
  std::string tls_key_file;

  /// Loads the certificates if the address asks for TLS.
  [[nodiscard]] Result<Endpoint> prepare() const { return prepare(address, login); }
  [[nodiscard]] Result<Endpoint> prepare(std::string_view url, const Login& as) const;
};

struct ImportOptions {
  /// Its path may also be redis://HOST:PORT, or rediss://HOST:PORT for TLS.
  DataPath source;
  Login source_login;
  TargetOptions target;
  /// Each is FROM:TO.
  std::vector<std::string> databases;
  std::vector<std::string> patterns;
  bool merge = false;
  /// Zero: follow a live source until a signal.
  double until_idle_seconds = 0;
};
Status import_data(const ImportOptions& options);

}  // namespace picket::cli
