#pragma once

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
};
/// Reads the data as a node would, and fails at the first damage. It changes nothing.
Status check(const CheckOptions& options);

struct ImportOptions {
  /// Its path may also be redis://HOST:PORT, or rediss://HOST:PORT for TLS.
  DataPath source;
  Login source_login;
  std::string target = "127.0.0.1:6379";  ///< May start with either of those schemes.
  Login target_login;
  std::string tls_ca_cert_file;
  std::string tls_cert_file;
  std::string tls_key_file;
  /// Each is FROM:TO.
  std::vector<std::string> databases;
  std::vector<std::string> patterns;
  bool merge = false;
  /// Zero: follow a live source until a signal.
  double until_idle_seconds = 0;
};
Status import_data(const ImportOptions& options);

}  // namespace picket::cli
