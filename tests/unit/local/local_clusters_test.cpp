#include "cli/admin/local_clusters.hpp"

#include <cstdlib>

#include "tests/support/catch.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

struct Scratch {
  Scratch() {
    std::string name = fs::temp_directory_path() / "picket-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  ~Scratch() { fs::remove_all(path); }

  fs::path path;
};

}  // namespace

TEST_CASE("a notice counts only while its owner holds it") {
  const Scratch scratch;
  const fs::path folder = scratch.path / "notices";
  CHECK(running_clusters(folder)->empty());
  {
    Notice notice;
    REQUIRE(notice.post(folder, 7000, {"h:7001", "/data"}).ok());
    CHECK_FALSE(Notice{}.post(folder, 7000, {"h:1", "/other"}).ok());
    REQUIRE(running_clusters(folder)->size() == 1);
    CHECK(running_clusters(folder)->front().sentinels == "h:7001");
    fs::copy(folder, scratch.path / "left-behind");
  }
  CHECK(fs::is_empty(folder));
  CHECK_FALSE(fs::is_empty(scratch.path / "left-behind"));
  CHECK(running_clusters(scratch.path / "left-behind")->empty());
}

TEST_CASE("a folder that others can write to, or a link, is not trusted") {
  const Scratch scratch;
  const fs::path folder = scratch.path / "notices";
  Notice notice;
  REQUIRE(notice.post(folder, 7000, {"h:7001", "/data"}).ok());
  fs::create_directory_symlink(folder, scratch.path / "link");
  CHECK_FALSE(running_clusters(scratch.path / "link").ok());

  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(running_clusters(folder).ok());
  CHECK_FALSE(Notice{}.post(folder, 8000, {"h:8001", "/data"}).ok());
}

TEST_CASE("among several clusters only the usual one is chosen unasked") {
  const RunningCluster usual{"usual", "/u"};
  const RunningCluster one{"one", "/1"};
  const RunningCluster two{"two", "/2"};
  CHECK(*choose_sentinels({}, "usual") == "usual");
  CHECK(*choose_sentinels({one}, "usual") == "one");
  CHECK(*choose_sentinels({one, usual}, "usual") == "usual");
  CHECK_FALSE(choose_sentinels({one, two}, "usual").ok());
}

}  // namespace picket::cli
