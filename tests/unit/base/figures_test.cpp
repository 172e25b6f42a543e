#include "common/base/figures.hpp"

#include "tests/support/catch.hpp"

namespace picket {

TEST_CASE("a figure that is stated once is in INFO and among the samples") {
  Figures figures;
  figures.begin_section("Clients");
  figures.add(figure::kMaxClients, 7);
  figures.add("mode", "standalone");
  figures.begin_section("Persistence");
  figures.add_state({"status", {"failing", "Whether it fails."}}, true, "err", "ok");
  figures.measure({"keys", "Keys."}, 3, {{"db", "0"}});

  CHECK(figures.text() ==
        "# Clients\r\nmaxclients:7\r\nmode:standalone\r\n\r\n# Persistence\r\nstatus:err\r\n");
  std::string samples;
  for (const auto& [metric, value, labels, buckets] : figures.samples()) {
    samples += fmt::format("{}/{}={} ", metric.name, labels.size(), value);
  }
  CHECK(samples == "max_clients/0=7 failing/0=1 keys/1=3 ");
}

}  // namespace picket
